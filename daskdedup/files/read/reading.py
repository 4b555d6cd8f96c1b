"""From the user's inputs to a corpus: one schema, and partitions of even size."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import reduce
from operator import and_
from typing import Any, Literal, NamedTuple

import pyarrow as pa
from xxhash import xxh3_128_hexdigest

from daskdedup.errors import DataError, OptionError, OptionTypeError, did_you_mean
from daskdedup.files import formats
from daskdedup.files.batch import Origin
from daskdedup.files.concurrency import concurrently
from daskdedup.files.errors import AccessError, NeedsOptionError
from daskdedup.files.formats import FileType, Format, Layout
from daskdedup.files.formats.options import TextOptions
from daskdedup.files.hive import with_folder_columns
from daskdedup.files.read import saved_datasets
from daskdedup.files.read.blank_columns import without_blank_types
from daskdedup.files.read.corpus import Contents, Corpus, UnreadableFile, require_despite_doubt
from daskdedup.files.read.listing import Listing, list_files
from daskdedup.files.read.options import ReadOptions
from daskdedup.files.read.partitions import make_partitions
from daskdedup.files.read.splits import labels_of, series_of
from daskdedup.files.schemas import renamed, unify
from daskdedup.files.sizes import DEFAULT_SIZES, FileSizes
from daskdedup.files.storage.file import File, ignore
from daskdedup.files.storage.location import Location, StorageOptions, Url, locate_all
from daskdedup.files.tables import paths
from daskdedup.options import build

ADVICE = "To set aside what cannot be read and go on, pass --rejected FOLDER (rejected= in a Job)."


def open_corpus(
    inputs: Url | Location | Iterable[Url | Location],
    *,
    format: str | None = None,
    fallback_format: str | None = None,
    columns: Sequence[str] | None = None,
    rename: Mapping[str, str] | None = None,
    options: TextOptions | None = None,
    storage_options: StorageOptions = None,
    records: Sequence[str] | None = None,
    untyped: Collection[str] = (),
    test_first: bool = True,
    unreadable: Literal["raise", "advise", "skip"] = "raise",
    sizes: FileSizes = DEFAULT_SIZES,
) -> Corpus:
    """List files, folders, globs or URLs, merge their schemas, and cut them into partitions.

    `format` is the one that the files must have. Without it, `fallback_format` is for the files
    whose names and first bytes tell none. `rename` gives top-level columns other names, in the
    files that have them, and `columns` keeps only those of these new names.

    With `records`, the result is that of `Corpus.with_records` for those fields and `untyped`. That
    saves reading all records to infer the types of the other fields.

    `test_first` is as in `list_files`.

    `unreadable` says what happens at a record or a file that cannot be read: an error, an error
    that advises `--rejected`, or it is skipped. With "skip", the caller must screen the corpus,
    since opening it reads only a part.
    """
    wanted = None if format is None else formats.named(format)
    fallback = None if fallback_format is None else formats.named(fallback_format)
    columns = [columns] if isinstance(columns, str) else columns
    rename, options = _validated(rename), options or TextOptions()
    urls = inputs if isinstance(inputs, Iterable) and not isinstance(inputs, str) else [inputs]
    listing = list_files(locate_all(urls, storage_options), wanted, test_first)
    advice = ADVICE if unreadable == "advise" else ""
    handling: Any = {"advice": advice, "rejects": ignore if unreadable == "skip" else None}
    listing, opened, left_out = _open_all(
        listing,
        lambda file, format: _open(
            replace(file, sizes=sizes, **handling), format, wanted, fallback, options, rename
        ),
        skip=unreadable == "skip",
    )
    names = list(listing.files)
    for key in {key for each in listing.folders for key in each} & rename.keys():
        raise OptionError(f"{key!r} is in the names of the input's folders, and cannot be renamed.")
    files, layouts = [each.file for each in opened], [each.layout for each in opened]
    schemas = [renamed(each.layout.schema, rename, str(each.file)) for each in opened]
    for file, layout, stored, keys in zip(files, layouts, schemas, listing.folders, strict=True):
        require_despite_doubt(file, layout.doubt, [*stored.names, *keys], columns or ())
    by_format = _by_format(opened)
    apart = records is not None and columns is None  # each group of files keeps its own columns
    inferred: dict[str, pa.Schema] = {}
    for each, numbers in by_format.items():
        if not apart and (own := each.infer_schemas([files[n] for n in numbers], columns)):
            for number, schema in zip(numbers, own, strict=True):
                schemas[number] = schema
            inferred[each.name] = each.storable(
                unify(zip((str(files[n]) for n in numbers), own, strict=True))
            )
    if inferred and columns is None and not any(schema.names for schema in schemas):
        raise DataError(
            f"No input has a record with fields, {files[0]} included. Check the path. A job writes "
            "such an empty file if it has no rows for a folder."
        )
    origins = _origins(listing, opened, schemas, rename, selected=columns is not None)
    schemas = without_blank_types(files, layouts, origins, schemas, records or ())
    schema = pa.schema([])
    contents = dict(zip(files, _contents(listing, opened, schemas, rename), strict=True))
    if len({each.group for each in contents.values()}) == 1 or not apart:
        schema = _schema(listing, schemas, columns)
    for each in by_format:
        schema = each.storable(schema)
    identity = (
        [(str(file), file.token) for file in files],
        names,
        listing.folders,
        listing.splits,
        {path: card.text for path, card in listing.cards.items()},
        rename,
        listing.inputs,
        options,
        sizes,
        [each.file.token for each in left_out],
    )
    spans = [layout.spans for layout in layouts]
    corpus = Corpus(
        schema,
        tuple(make_partitions(files, spans, origins, schema, inferred, sizes)),
        formats=tuple(by_format),
        contents=contents,
        metadata={} if rename else _shared_metadata(schemas),
        descriptions=listing.descriptions,
        cards=listing.cards,
        skipped=listing.skipped,
        sources=listing.sources,
        checksum=xxh3_128_hexdigest(ascii(identity).encode()),
        sizes=sizes,
        options=build(ReadOptions, vars(options) | {"input_format": format, "rename": rename}),
        unreadable=left_out,
        columns=None if columns is None else tuple(columns),
    )
    return corpus if records is None else corpus.with_records(records, untyped)


class _Opened(NamedTuple):
    file: File
    format: Format
    layout: Layout


def _validated(rename: Mapping[str, str] | None) -> dict[str, str]:
    rename = {} if rename is None else rename
    if not isinstance(rename, Mapping) or not all(
        isinstance(name, str) for name in (*rename, *rename.values())
    ):
        raise OptionTypeError(f"rename must be a dict from old names to new ones, not {rename!r}.")
    return {old: new for old, new in rename.items() if old != new}


def _open_all(
    listing: Listing, open: Callable[[File, Format | None], _Opened], skip: bool
) -> tuple[Listing, list[_Opened], tuple[UnreadableFile, ...]]:
    """The listing of the files that `open` takes, what it gives for each, and the others.

    Raises at any other file unless they are to be skipped, and then only if no file is left.
    """

    def attempt(pair: tuple[File, Format | None]) -> _Opened | DataError:
        try:
            return open(*pair)
        except DataError as error:
            if skip and not isinstance(error, AccessError):
                return error
            raise

    results = concurrently(attempt, zip(listing.files.values(), listing.documents, strict=True))
    opened = {at: each for at, each in enumerate(results) if isinstance(each, _Opened)}
    left_out = tuple(
        UnreadableFile(file, name, str(each))
        for (name, file), each in zip(listing.files.items(), results, strict=True)
        if isinstance(each, DataError)
    )
    if not opened:
        raise DataError(left_out[0].reason)
    return listing.take(list(opened)), list(opened.values()), left_out


def _open(
    file: File,
    format: Format | None,
    wanted: Format | None,
    fallback: Format | None,
    options: TextOptions,
    rename: Mapping[str, str],
) -> _Opened:
    """Inspect one file. Its `format` is detected unless given, and must equal any `wanted`."""
    if format is None:
        file = file.fetched()
        format = formats.detect(file, options, wanted, fallback)
    if wanted and wanted.name != format.name:
        raise NeedsOptionError(
            f"{file} is {format.title}, not {wanted.title}. Choose the files with a glob, or read "
            "every format: leave out --input-format, or in Python call read without a format."
        )
    if rename:
        format = format.renaming(rename)
    with file.explained():
        format = format.configured(file, options)
        layout = format.inspect(file)
        list(paths(layout.schema))  # fails here on a name that is not UTF-8
    if len(set(layout.schema.names)) < len(layout.schema.names):
        raise DataError(f"{file} has two columns of the same name. Rename one of them.")
    return _Opened(replace(file, content=None), format, layout)


def _by_format(opened: Sequence[_Opened]) -> dict[Format, list[int]]:
    """The positions of each format's files. The key is the format's object for the first."""
    numbers: dict[str, list[int]] = {}
    for number, each in enumerate(opened):
        numbers.setdefault(each.format.name, []).append(number)
    return {opened[each[0]].format: each for each in numbers.values()}


def _contents(
    listing: Listing,
    opened: Sequence[_Opened],
    schemas: Sequence[pa.Schema],
    rename: Mapping[str, str],
) -> Iterator[Contents]:
    shared: dict[frozenset[str], frozenset[str]] = {}  # most files have the same
    every = zip(listing.files, listing.folders, listing.splits, opened, schemas, strict=True)
    for name, folders, split, (_, format, layout), schema in every:
        fields = layout.fields.union(paths(schema), folders)
        yield Contents(
            name,
            format.name,
            schema,
            shared.setdefault(fields, fields),
            {rename.get(name, name): type for name, type in layout.unwritable.items()},
            split=split,
            doubt=layout.doubt,
            empty=all(span.start == span.stop for span in layout.spans),
        )


def _shared_metadata(schemas: Sequence[pa.Schema]) -> dict[bytes, bytes]:
    return dict(sorted(reduce(and_, ((schema.metadata or {}).items() for schema in schemas))))


def _schema(
    listing: Listing,
    schemas: Sequence[pa.Schema],
    columns: Sequence[str] | None,
) -> pa.Schema:
    """The merged columns of the files, followed by those of their key=value folders."""
    files = list(map(str, listing.files.values()))
    schema = unify(
        (file, [field for field in schema if columns is None or field.name in columns])
        for file, schema in zip(files, schemas, strict=True)
    )
    schema = with_folder_columns(schema, dict(zip(files, listing.folders, strict=True)))
    if columns is None:
        return schema
    for name in columns:
        if name not in schema.names:
            known = dict.fromkeys(name for each in (*schemas, schema) for name in each.names)
            raise DataError(
                f"The input has no column {name!r}.{did_you_mean(name, known)} "
                f"Its columns are {', '.join(map(repr, known))}."
            )
    return pa.schema(map(schema.field, dict.fromkeys(columns)))


def _origins(
    listing: Listing,
    opened: Sequence[_Opened],
    schemas: Sequence[pa.Schema],
    rename: Mapping[str, str],
    selected: bool,
) -> list[Origin]:
    """The `Origin` of each file, which has the name and the suffix of its output file."""
    names, saved = list(listing.files), saved_datasets.folders_in(listing.descriptions)
    kinds = [FileType.of(name, each.format) for name, each in zip(names, opened, strict=True)]
    stems = [name.removesuffix(kind.suffix) for name, kind in zip(names, kinds, strict=True)]
    uses, series = Counter(stems), series_of(names, listing.splits)
    origins, labels = [], labels_of(listing.splits)
    for number, (file, format, layout) in enumerate(opened):
        name, stem, kind = names[number], stems[number], kinds[number]
        suffix, compression = kind.suffix, file.compression if format.compressible else None
        if not kind.formats:  # give it a suffix, or other readers would pass over the output
            suffix = format.suffixes[0] + (suffix if compression else "")
        if uses[stem] > 1:  # a.jsonl and a.jsonl.gz must stay apart when they are converted
            stem, suffix = name, "" if kind.formats else suffix
        if format.one_document:
            stem, suffix = name, ""
        folder = saved_datasets.folder_of(name)
        origins.append(
            Origin(
                str(file),
                stem,
                suffix,
                format,
                compression,
                number=number,
                series=folder if folder in saved else series[number],
                folders=listing.folders[number],
                folder_columns=tuple(
                    k for k in listing.folders[number] if k not in schemas[number].names
                ),
                rename=tuple(pair for pair in rename.items() if pair[0] in layout.schema.names),
                input=listing.inputs[number],
                split="" if format.one_document else labels[number],
                selected=selected,
            )
        )
    return origins
