"""From the user's inputs to a corpus: one schema, and partitions of even size."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar, get_args

import pyarrow as pa
from xxhash import xxh3_128_hexdigest

from daskdedup.errors import DataError, OptionError, did_you_mean
from daskdedup.files import jsonl, parquet
from daskdedup.files.corpus import RECORD, Batch, Corpus, Format, Origin, Partition, Span
from daskdedup.files.file import File
from daskdedup.files.hive import folder_type, folder_values
from daskdedup.files.listing import list_files
from daskdedup.files.location import Location, StorageOptions, Url, concurrently, locate
from daskdedup.files.schemas import conform, unify

PARTITION_BYTES = 64 * 2**20
PARTITION_ROWS = 100_000
# A small corpus is cut finer, to give several cores work. Never by the count of cores, since the
# output's names follow the partitions.
MIN_PARTITIONS = 16
MIN_PARTITION_BYTES = 8 * 2**20
FILE_BYTES = 2**15  # opening a file takes about as long as working through this much text

TITLES = {"parquet": "Parquet", "jsonl": "JSON Lines"}

T = TypeVar("T")


@dataclass(frozen=True)
class Piece:
    """The part of one input file that becomes one output file."""

    file: File
    span: Span
    origin: Origin


@dataclass(frozen=True)
class Pieces(Partition):
    pieces: tuple[Piece, ...]
    schema: pa.Schema
    rows: int
    bytes: int

    def read(self, columns: Sequence[str] | None = None) -> Iterator[Batch]:
        schema = self.schema if columns is None else pa.schema(map(self.schema.field, columns))
        for piece in self.pieces:
            constants = folder_values(piece.origin.name)
            read = parquet.read if piece.origin.format == "parquet" else jsonl.read
            for batch in read(piece.file, piece.span, schema, piece.origin):
                with piece.file.explained():
                    table = conform(batch.table, schema, constants)
                yield replace(batch, table=table)


def open_corpus(
    inputs: Url | Location | Iterable[Url | Location],
    *,
    format: Format | None = None,
    columns: Sequence[str] | None = None,
    storage_options: StorageOptions = None,
    records: Sequence[str] | None = None,
) -> Corpus:
    """List files, folders, globs or URLs, and plan how to read them.

    `columns` keeps only these top-level columns. `records` is for JSON Lines that will be written
    as JSON Lines, and Parquet ignores it: only these fields are parsed, and each record's bytes
    come along in the column `RECORD`. Name a nested field by its dotted path, which leaves the
    rest of its parent unparsed too.
    """
    check_format(format)
    columns = [columns] if isinstance(columns, str) else columns
    urls = inputs if isinstance(inputs, Iterable) and not isinstance(inputs, str) else [inputs]
    listing = list_files([locate(url, storage_options) for url in urls])
    names, files = list(listing.files), list(listing.files.values())
    format = _shared_format(files, format)
    if format == "parquet":
        schemas, spans = map(list, zip(*concurrently(parquet.survey, files), strict=True))
        schema = _schema(names, files, schemas, columns)
        origins = _origins(names, files, schemas, format)
    else:
        spans = concurrently(jsonl.survey, files)
        if records is None:
            schemas = jsonl.infer_schemas(files, columns)
        else:
            keys = {key for name in names for key in folder_values(name)}
            schemas = [jsonl.record_schema(files, records, optional=keys)] * len(files)
        schema = jsonl.storable(_schema(names, files, schemas, columns))
        if records is not None:
            schema = schema.append(pa.field(RECORD, pa.large_binary()))
        origins = [replace(each, schema=schema) for each in _origins(names, files, schemas, format)]
    partitions = tuple(_partitions(files, spans, origins, schema))
    identity = [(str(file), file.size, file.version) for file in files], names, columns, records
    return Corpus(
        schema,
        partitions,
        token=xxh3_128_hexdigest(ascii(identity).encode()),
        files=len(files),
        skipped_files=listing.skipped,
        format=format,
        sources=listing.sources,
        suffixes=frozenset(origin.suffix for origin in origins),
    )


def check_format(format: str | None) -> None:
    if format is not None and format not in get_args(Format):
        raise OptionError(f"format is {format!r}. Choose 'parquet' or 'jsonl'.")


def _shared_format(files: Sequence[File], wanted: Format | None) -> Format:
    examples = dict(zip(concurrently(_format, files), files, strict=True))
    if len(examples) > 1:
        raise DataError(
            f"{examples['parquet']} is Parquet but {examples['jsonl']} is JSON Lines. "
            "Choose the files of one format with a glob, such as '*.parquet'."
        )
    [(format, file)] = examples.items()
    if wanted not in (None, format):
        raise DataError(f"{file} is {TITLES[format]}. Read it with read_{format}.")
    return format


def _format(file: File) -> Format:
    if file.kind.format:
        return file.kind.format
    with file.explained():
        if file.fetch(0, len(parquet.MAGIC)) == parquet.MAGIC:
            return "parquet"
        if jsonl.recognises(file):
            return "jsonl"
    raise DataError(
        f"{file} is in none of the formats that can be read: Parquet, and JSON Lines (plain, gzip "
        "or zstd). Convert it, or choose the other files with a glob."
    )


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
    folders = [folder_values(name) for name in names]
    for key in dict.fromkeys(key for values in folders for key in values):
        if key not in schema.names:
            schema = schema.append(pa.field(key, folder_type(each.get(key) for each in folders)))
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
    stems = [name.removesuffix(file.kind.suffix) for name, file in zip(names, files, strict=True)]
    uses = Counter(stems)
    origins = []
    for name, stem, file, schema in zip(names, stems, files, schemas, strict=True):
        kind = file.kind
        suffix = kind.suffix
        if not kind.format:  # readers that go by the suffix would pass over the file
            suffix = ".parquet" if format == "parquet" else f".jsonl{suffix}"
        if uses[stem] > 1:  # a.jsonl and a.jsonl.gz must stay apart when they are converted
            stem, suffix = name, "" if kind.format else suffix
        implied = tuple(key for key in folder_values(name) if key not in schema.names)
        origins.append(Origin(str(file), stem, suffix, format, kind.compression, implied))
    return origins


def _partitions(
    files: Sequence[File],
    spans: Sequence[Sequence[Span]],
    origins: Sequence[Origin],
    schema: pa.Schema,
) -> Iterator[Pieces]:
    total = sum(span.bytes for each in spans for span in each)
    limit = min(max(total // MIN_PARTITIONS, MIN_PARTITION_BYTES), PARTITION_BYTES)

    def load(span: Span) -> float:
        return max(span.bytes / limit, span.rows / PARTITION_ROWS)

    pieces = []
    for file, each, origin in zip(files, spans, origins, strict=True):
        units = parquet.divide(each, total) if origin.format == "parquet" else each
        parts = [_join(run) for run in _runs(units, load)]
        digits = max(5, len(str(len(parts))))
        for number, span in enumerate(parts):
            part = replace(origin, name=f"{origin.name}.part-{number:0{digits}}")
            if not origin.suffix:
                part = replace(part, suffix=file.kind.suffix)
            pieces.append(Piece(file, span, part if len(parts) > 1 else origin))
    for run in _runs(pieces, lambda piece: load(piece.span) + FILE_BYTES / limit):
        whole = _join([piece.span for piece in run])
        yield Pieces(tuple(run), schema, whole.rows, whole.bytes)


def _runs(items: Iterable[T], load: Callable[[T], float]) -> Iterator[list[T]]:
    """Cut `items` into runs whose loads add up to about 1."""
    run: list[T] = []
    total = 0.0
    for item in items:
        weight = load(item)
        if total and weight and total + weight / 2 > 1:
            yield run
            run, total = [], 0.0
        run.append(item)
        total += weight
    yield run


def _join(spans: Sequence[Span]) -> Span:
    rows, size = sum(span.rows for span in spans), sum(span.bytes for span in spans)
    return Span(spans[0].start, spans[-1].stop, rows, size)
