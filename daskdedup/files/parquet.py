"""Parquet files, read and written a batch at a time however large their row groups are."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import IO

import pyarrow as pa
import pyarrow.parquet as pq

from daskdedup.files.corpus import BATCH_BYTES, BATCH_ROWS, Batch, Origin, Span
from daskdedup.files.file import File, RemoteStream
from daskdedup.files.tables import decoded_bytes, no_columns

MAGIC = b"PAR1"

FIRST_STEP_ROWS = 16
STEP_BYTES = BATCH_BYTES // 4
PREFETCH_BYTES = 96 * 2**20  # a remote span up to this size is fetched with one request
LOCAL_BUFFER_BYTES = 2**16  # for each column
REMOTE_BUFFER_BYTES = 16 * 2**20

ROW_GROUP_BYTES = 32 * 2**20
ROW_GROUP_ROWS = 100_000
LONG_VALUE_BYTES = 256


def survey(file: File) -> tuple[pa.Schema, list[Span]]:
    """A file's schema and its row groups."""
    with file.explained(), file.open() as stream:
        parquet = _open(stream)
        schema = parquet.schema_arrow.remove_metadata()
        if len(set(schema.names)) < len(schema.names):
            raise ValueError("two of its columns have the same name")
        spans, width = [], 0
        for index in range(parquet.num_row_groups):
            group = parquet.metadata.row_group(index)
            size = _stored_bytes(group, range(group.num_columns))
            # The footer counts a repeated text once. Where that may matter, a sample is cheap.
            if group.num_rows >= 256 and size < min(512 * group.num_rows, STEP_BYTES):
                width = width or _width(next(parquet.iter_batches(64, [index], use_threads=False)))
                size = max(size, width * group.num_rows)
            spans.append(Span(index, index + 1, group.num_rows, size))
        return schema, spans or [Span(0, 0, 0, 0)]


def read(file: File, span: Span, schema: pa.Schema, origin: Origin) -> Iterator[Batch]:
    """Stream those columns of `schema` that the file has, with the file's types."""
    with file.unchanged() as stream:
        parquet = _open(stream)
        groups = [parquet.metadata.row_group(index) for index in range(span.stop)]
        first = sum(group.num_rows for group in groups[: span.start])
        origin = replace(origin, schema=parquet.schema_arrow, compression=_codec(groups))
        # By number, because a name with a dot in it would also select a nested field.
        names = set(schema.names)
        leaves = [i for i, path in enumerate(parquet.reader.column_paths) if path[0] in names]
        tables: Iterable[pa.Table]
        if not leaves or not span.rows:
            starts = range(0, span.rows or 1, BATCH_ROWS)
            tables = (no_columns(min(BATCH_ROWS, span.rows - start)) for start in starts)
        else:
            if isinstance(stream, RemoteStream):
                _prefetch(stream, groups[span.start :], leaves)
            tables = _batches(_steps(parquet, span, leaves))
        last = first + span.rows
        for table in tables:
            yield Batch(table, origin, partial(_place, first))
            first += len(table)
        if first != last:
            raise ValueError("it does not hold as many rows as its footer says")


def _open(stream: pa.NativeFile | RemoteStream) -> pq.ParquetFile:
    # With a buffer, Arrow holds a page of each column and not the whole row group.
    size = REMOTE_BUFFER_BYTES if isinstance(stream, RemoteStream) else LOCAL_BUFFER_BYTES
    return pq.ParquetFile(
        stream, buffer_size=size, pre_buffer=False, page_checksum_verification=True
    )


def _place(first: int, row: int) -> str:
    return f"row {first + row + 1:,}"


def _codec(groups: Sequence[pq.RowGroupMetaData]) -> str | None:
    return groups[0].column(0).compression.lower() if groups and groups[0].num_columns else None


def _stored_bytes(group: pq.RowGroupMetaData, leaves: Iterable[int]) -> int:
    return sum(group.column(leaf).total_uncompressed_size for leaf in leaves)


def _width(batch: pa.RecordBatch) -> int:
    return sum(map(decoded_bytes, batch.columns)) // max(len(batch), 1) + 1


def _prefetch(stream: RemoteStream, groups: list[pq.RowGroupMetaData], leaves: list[int]) -> None:
    chunks = [group.column(leaf) for group in groups if group.num_rows for leaf in leaves]
    starts = [chunk.dictionary_page_offset or chunk.data_page_offset for chunk in chunks]
    stop = max(at + chunk.total_compressed_size for at, chunk in zip(starts, chunks, strict=True))
    if stop - min(starts) <= PREFETCH_BYTES:
        stream.prefetch(min(starts), stop)


def _steps(parquet: pq.ParquetFile, span: Span, leaves: list[int]) -> Iterator[pa.RecordBatch]:
    """Decode a few MB at a time. Arrow counts in rows, so each step sizes the next."""
    for index in range(span.start, span.stop):
        group = parquet.metadata.row_group(index)
        stored = _stored_bytes(group, leaves) // max(group.num_rows, 1) + 1
        rows = min(FIRST_STEP_ROWS, STEP_BYTES // stored + 1)
        for step in parquet.reader.iter_batches(rows, [index], leaves, use_threads=False):
            width = _width(step)
            fitting = BATCH_BYTES // width + 1
            yield from (step.slice(start, fitting) for start in range(0, len(step), fitting))
            # Every step copies a column's whole dictionary, so a large one calls for large steps.
            copied = sum(c.nbytes for c in step.columns if isinstance(c, pa.DictionaryArray))
            rows = min(max(STEP_BYTES, copied) // max(stored, width) + 1, 16 * rows, BATCH_ROWS)
            parquet.reader.set_batch_size(rows)


def _batches(steps: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
    held: list[pa.RecordBatch] = []
    rows = size = 0
    for step in steps:
        weight = _width(step) * len(step)
        if held and (rows + len(step) > BATCH_ROWS or size + weight > BATCH_BYTES):
            yield pa.Table.from_batches(held)
            held, rows, size = [], 0, 0
        held.append(step)
        rows, size = rows + len(step), size + weight
    if held:
        yield pa.Table.from_batches(held)


class ParquetSink:
    """Gathers tables into row groups."""

    def __init__(self, stream: IO[bytes], origin: Origin) -> None:
        self._stream = stream
        self._origin = origin
        self._writer: pq.ParquetWriter | None = None
        self._held: list[pa.Table] = []
        self._rows = self._bytes = 0

    def write(self, table: pa.Table) -> None:
        self._held.append(table)
        self._rows += len(table)
        self._bytes += table.nbytes
        if self._rows >= ROW_GROUP_ROWS or self._bytes >= ROW_GROUP_BYTES:
            self._flush()

    def close(self) -> None:
        if self._held:
            self._flush()
        if self._writer:
            self._writer.close()

    def _flush(self) -> None:
        table = pa.concat_tables(self._held)
        self._held, self._rows, self._bytes = [], 0, 0
        self._writer = self._writer or self._start(table)
        if len(table):
            self._writer.write_table(table)

    def _start(self, table: pa.Table) -> pq.ParquetWriter:
        # A dictionary and statistics of whole documents cost time, and serve no reader.
        short = [name for name in table.column_names if _short(table[name])]
        # The origin's choice between size and speed, made with the fastest codec of that kind.
        compact = self._origin.compression in ("zstd", "gzip", "brotli")
        return pq.ParquetWriter(
            self._stream,
            _with_metadata(table.schema, self._origin.schema),
            compression="zstd" if compact else "snappy",
            use_dictionary=short,
            write_statistics=short,
        )


def _short(column: pa.ChunkedArray) -> bool:
    return sum(map(decoded_bytes, column.chunks)) <= LONG_VALUE_BYTES * len(column)


def _with_metadata(schema: pa.Schema, original: pa.Schema | None) -> pa.Schema:
    """Restore as much of the input file's metadata as is still true."""
    if original is None or not original.metadata:
        return schema
    ours, theirs = ({(field.name, field.type) for field in each} for each in (schema, original))
    if not theirs <= ours:
        return schema
    metadata = dict(original.metadata)
    if theirs != ours:  # Spark and Avro would hide a column that their own schema lacks
        metadata = {key: metadata[key] for key in (b"pandas", b"huggingface") if key in metadata}
    if b"pandas" in metadata:  # an index that is a range, and no column, counts the old rows
        pandas = json.loads(metadata[b"pandas"])
        pandas["index_columns"] = [name for name in pandas["index_columns"] if type(name) is str]
        metadata[b"pandas"] = json.dumps(pandas).encode()
    return schema.with_metadata(metadata)
