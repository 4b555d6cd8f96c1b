"""From the user's inputs to a corpus: one schema, and partitions of even size."""

from collections import Counter
from collections.abc import Iterable, Sequence

import pyarrow as pa
from xxhash import xxh3_128_hexdigest

from daskdedup.errors import DataError, did_you_mean
from daskdedup.files import formats
from daskdedup.files.batch import Origin
from daskdedup.files.corpus import Corpus
from daskdedup.files.file import File
from daskdedup.files.formats import Format, Kind, Layout, RecordFormat
from daskdedup.files.hive import folder_values, with_folder_columns
from daskdedup.files.listing import list_files
from daskdedup.files.location import Location, StorageOptions, Url, concurrently, locate
from daskdedup.files.partitions import plan
from daskdedup.files.schemas import unify


def open_corpus(
    inputs: Url | Location | Iterable[Url | Location],
    *,
    format: str | None = None,
    columns: Sequence[str] | None = None,
    storage_options: StorageOptions = None,
    records: Sequence[str] | None = None,
) -> Corpus:
    """List files, folders, globs or URLs, and plan how to read them.

    `format` is the one that the files must have. `columns` keeps only these top-level columns.
    `records` gives what `Corpus.with_records` does, without a first pass over all the records.
    """
    wanted = None if format is None else formats.named(format)
    columns = [columns] if isinstance(columns, str) else columns
    urls = inputs if isinstance(inputs, Iterable) and not isinstance(inputs, str) else [inputs]
    listing = list_files([locate(url, storage_options) for url in urls])
    names, files = list(listing.files), list(listing.files.values())
    found = _shared_format(files, wanted)
    layouts = concurrently(lambda file: _inspect(found, file), files)
    schemas = [layout.schema for layout in layouts]
    if isinstance(found, RecordFormat) and (records is None or columns is not None):
        schemas = found.infer_schemas(files, columns)
    schema = _schema(names, files, schemas, columns)
    if isinstance(found, RecordFormat):
        schema = found.storable(schema)
    origins = _origins(names, files, schemas, found)
    identity = [(str(file), file.size, file.version) for file in files], names
    corpus = Corpus(
        schema,
        tuple(plan(files, [layout.spans for layout in layouts], origins, schema)),
        format=found,
        files=len(files),
        skipped=listing.skipped,
        sources=listing.sources,
        checksum=xxh3_128_hexdigest(ascii(identity).encode()),
        columns=None if columns is None else tuple(columns),
    )
    return corpus if records is None else corpus.with_records(records)


def _shared_format(files: Sequence[File], wanted: Format | None) -> Format:
    examples = dict(zip(concurrently(formats.detect, files), files, strict=True))
    (format, file), *others = examples.items()
    if others:
        other, other_file = others[0]
        raise DataError(
            f"{file} is {format.title} but {other_file} is {other.title}. "
            f"Choose the files of one format with a glob, such as '*{format.suffixes[0]}'."
        )
    if wanted not in (None, format):
        raise DataError(f"{file} is {format.title}. Read it with read_{format.name}.")
    return format


def _inspect(format: Format, file: File) -> Layout:
    with file.explained():
        return format.inspect(file)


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
