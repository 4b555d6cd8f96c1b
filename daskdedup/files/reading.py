"""From the user's inputs to a corpus: one schema, and partitions of even size."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial, reduce
from operator import and_
from typing import NamedTuple

import pyarrow as pa
from xxhash import xxh3_128_hexdigest

from daskdedup.errors import DataError, OptionError, OptionTypeError, did_you_mean
from daskdedup.files import formats
from daskdedup.files.batch import Origin
from daskdedup.files.corpus import Contents, Corpus
from daskdedup.files.file import File
from daskdedup.files.formats import Format, Kind, Layout, RecordFormat
from daskdedup.files.hive import folder_values, with_folder_columns
from daskdedup.files.listing import list_files
from daskdedup.files.location import Location, StorageOptions, Url, concurrently, locate_all
from daskdedup.files.partitions import plan
from daskdedup.files.schemas import renamed, unify
from daskdedup.files.tables import paths


def open_corpus(
    inputs: Url | Location | Iterable[Url | Location],
    *,
    format: str | None = None,
    columns: Sequence[str] | None = None,
    rename: Mapping[str, str] | None = None,
    storage_options: StorageOptions = None,
    records: Sequence[str] | None = None,
) -> Corpus:
    """List files, folders, globs or URLs, and plan how to read them.

    `format` is the one that the files must have. `rename` gives top-level columns other names,
    in the files that have them, and `columns` keeps only those of these new names.
    `records` gives what `Corpus.with_records` does, without a first pass over all the records.
    """
    wanted = None if format is None else formats.named(format)
    columns = [columns] if isinstance(columns, str) else columns
    rename = _checked(rename)
    urls = inputs if isinstance(inputs, Iterable) and not isinstance(inputs, str) else [inputs]
    listing = list_files(locate_all(urls, storage_options))
    names = list(listing.files)
    opened = concurrently(partial(_open, rename), listing.files.values())
    files, layouts = [each.file for each in opened], [each.layout for each in opened]
    found = _shared_format(opened, wanted)
    for key in {key for name in names for key in folder_values(name)} & rename.keys():
        raise OptionError(f"{key!r} is in the names of the input's folders, and cannot be renamed.")
    schemas = [renamed(each.layout.schema, rename, str(each.file)) for each in opened]
    if isinstance(found, RecordFormat) and (records is None or columns is not None):
        schemas = found.infer_schemas(files, columns)
    schema = _schema(names, files, schemas, columns)
    if isinstance(found, RecordFormat):
        schema = found.storable(schema)
    origins = [
        replace(
            origin,
            input=input,
            rename=tuple(pair for pair in rename.items() if pair[0] in layout.schema.names),
        )
        for origin, input, layout in zip(
            _origins(names, files, schemas, found), listing.inputs, layouts, strict=True
        )
    ]
    identity = (
        [(str(file), file.size, file.version) for file in files],
        names,
        rename,
        listing.inputs,
    )
    corpus = Corpus(
        schema,
        tuple(plan(files, [layout.spans for layout in layouts], origins, schema)),
        format=found,
        contents=dict(zip(files, _contents(names, layouts, schemas, rename), strict=True)),
        metadata={} if rename else _shared_metadata(schemas),
        skipped=listing.skipped,
        sources=listing.sources,
        checksum=xxh3_128_hexdigest(ascii(identity).encode()),
        columns=None if columns is None else tuple(columns),
    )
    return corpus if records is None else corpus.with_records(records)


class _Opened(NamedTuple):
    file: File
    format: Format
    layout: Layout


def _checked(rename: Mapping[str, str] | None) -> dict[str, str]:
    rename = {} if rename is None else rename
    if not isinstance(rename, Mapping) or not all(
        isinstance(name, str) for name in (*rename, *rename.values())
    ):
        raise OptionTypeError(f"rename must be a dict from old names to new ones, not {rename!r}.")
    return {old: new for old, new in rename.items() if old != new}


def _open(rename: Mapping[str, str], file: File) -> _Opened:
    file = file.fetched()
    format = formats.detect(file)
    if isinstance(format, RecordFormat) and rename:
        format = format.renaming(rename)
    with file.explained():
        return _Opened(replace(file, content=None), format, format.inspect(file))


def _shared_format(opened: Sequence[_Opened], wanted: Format | None) -> Format:
    examples = {each.format: each.file for each in opened}
    (format, file), *others = examples.items()
    if others:
        other, other_file = others[0]
        raise DataError(
            f"{file} is {format.title} but {other_file} is {other.title}. "
            f"Choose the files of one format with a glob, such as '*{format.suffixes[0]}'."
        )
    if wanted and wanted.name != format.name:
        raise DataError(f"{file} is {format.title}. Read it with read_{format.name}.")
    return format


def _contents(
    names: Sequence[str],
    layouts: Sequence[Layout],
    schemas: Sequence[pa.Schema],
    rename: Mapping[str, str],
) -> Iterator[Contents]:
    shared: dict[frozenset[str], frozenset[str]] = {}  # most files have the same
    for name, layout, schema in zip(names, layouts, schemas, strict=True):
        fields = layout.fields.union(paths(schema), folder_values(name))
        yield Contents(
            shared.setdefault(fields, fields),
            {rename.get(name, name): type for name, type in layout.unwritable.items()},
            empty=all(span.start == span.stop for span in layout.spans),
        )


def _shared_metadata(schemas: Sequence[pa.Schema]) -> dict[bytes, bytes]:
    return dict(sorted(reduce(and_, ((schema.metadata or {}).items() for schema in schemas))))


def _schema(
    names: Sequence[str],
    files: Sequence[File],
    schemas: Sequence[pa.Schema],
    columns: Sequence[str] | None,
) -> pa.Schema:
    """The files' columns, then those of the folders."""
    schema = unify(
        (str(file), [field for field in schema if columns is None or field.name in columns])
        for file, schema in zip(files, schemas, strict=True)
    )
    schema = with_folder_columns(schema, names)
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
    names: Sequence[str], files: Sequence[File], schemas: Sequence[pa.Schema], format: Format
) -> list[Origin]:
    kinds = [Kind.of(name) for name in names]
    stems = [name.removesuffix(kind.suffix) for name, kind in zip(names, kinds, strict=True)]
    uses = Counter(stems)
    origins = []
    for name, stem, kind, file, schema in zip(names, stems, kinds, files, schemas, strict=True):
        suffix, compression = kind.suffix, file.compression if format.compressible else None
        if not kind.formats:  # readers that go by the suffix would pass over the file
            suffix = format.suffixes[0] + (suffix if compression else "")
        if uses[stem] > 1:  # a.jsonl and a.jsonl.gz must stay apart when they are converted
            stem, suffix = name, "" if kind.formats else suffix
        implied = tuple(key for key in folder_values(name) if key not in schema.names)
        origins.append(Origin(str(file), stem, suffix, format, compression, implied))
    return origins
