"""Parquet files, read and written a batch at a time however large their row groups are."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import accumulate, pairwise
from typing import IO

import pyarrow as pa
import pyarrow.parquet as pq

from daskdedup.errors import DataError
from daskdedup.files.batch import BATCH_BYTES, BATCH_ROWS, Batch, Origin
from daskdedup.files.file import File, RemoteStream
from daskdedup.files.formats.base import Format, Layout, Span
from daskdedup.files.tables import decoded_bytes, map_leaves, no_columns

MAX_GROUP_PARTS = 4
LONG_ROW_BYTES = 2**15

FIRST_STEP_ROWS = 16
STEP_BYTES = BATCH_BYTES // 4
PREFETCH_BYTES = 96 * 2**20  # a remote span up to this size is fetched with one request
LOCAL_BUFFER_BYTES = 2**16  # for each column
REMOTE_BUFFER_BYTES = 16 * 2**20

ROW_GROUP_BYTES = 32 * 2**20
ROW_GROUP_ROWS = 100_000
LONG_VALUE_BYTES = 256


class Parquet(Format):
    name = "parquet"
    title = "Parquet"
    suffixes = (".parquet", ".parq", ".pq")
    counts_rows = True

    def recognises(self, head: bytes) -> bool:
        return head.startswith(b"PAR1")

    def inspect(self, file: File) -> Layout:
        """A file's schema and its row groups."""
        with file.open() as stream:
            parquet = _open(stream)
            schema = parquet.schema_arrow.remove_metadata()
            if len(set(schema.names)) < len(schema.names):
                raise ValueError("two of its columns have the same name")
            _check_int96(file, stream, parquet)
            spans, start, width = [], 0, 0
            for index in range(parquet.num_row_groups):
                group = parquet.metadata.row_group(index)
                size = _stored_bytes(group, range(group.num_columns))
                # The footer counts a repeated text once. Where that may matter, a sample is cheap.
                if group.num_rows >= 256 and size < min(512 * group.num_rows, STEP_BYTES):
                    width = width or _width(
                        next(parquet.iter_batches(64, [index], use_threads=False))
                    )
                    size = max(size, width * group.num_rows)
                spans.append(Span(start, start + group.num_rows, group.num_rows, size))
                start += group.num_rows
            return Layout(spans or [Span(0, 0, 0, 0)], schema)

    def divide(self, spans: Iterable[Span], total: int) -> Iterator[Span]:
        """Cut a row group that is most of the corpus, so that several cores share it.

        Each part must decode the rows before it, and holds a page at least. So there are few
        parts, and none where rows are so long that pages are huge.
        """
        for span in spans:
            parts = round(span.bytes / max(total / MAX_GROUP_PARTS, ROW_GROUP_BYTES))
            if parts < 2 or span.bytes > LONG_ROW_BYTES * span.rows:
                yield span
                continue
            cuts = [span.start + span.rows * part // parts for part in range(parts + 1)]
            for start, stop in pairwise(cuts):
                yield Span(start, stop, stop - start, span.bytes // parts)

    def read(self, file: File, span: Span, schema: pa.Schema, origin: Origin) -> Iterator[Batch]:
        with file.unchanged() as stream:
            parquet = _open(stream)
            origin = replace(
                origin, schema=parquet.schema_arrow, compression=_codec(parquet.metadata)
            )
            # By number, because a name with a dot in it would also select a nested field.
            names = set(schema.names)
            leaves = [i for i, path in enumerate(parquet.reader.column_paths) if path[0] in names]
            tables: Iterable[pa.Table]
            if leaves and span.rows:
                tables = _batches(_rows(parquet, stream, span, leaves))
            else:
                starts = range(0, span.rows or 1, BATCH_ROWS)
                tables = (no_columns(min(BATCH_ROWS, span.rows - start)) for start in starts)
            first = span.start
            for table in tables:
                yield Batch(table, origin, partial(_place, first))
                first += len(table)
            if first != span.stop:
                raise ValueError("it does not hold as many rows as its footer says")

    def sink(self, stream: IO[bytes], origin: Origin) -> "ParquetSink":
        return ParquetSink(stream, origin)


def _open(stream: pa.NativeFile | RemoteStream, **options: str) -> pq.ParquetFile:
    # With a buffer, Arrow holds a page of each column and not the whole row group.
    size = REMOTE_BUFFER_BYTES if isinstance(stream, RemoteStream) else LOCAL_BUFFER_BYTES
    return pq.ParquetFile(
        stream, buffer_size=size, pre_buffer=False, page_checksum_verification=True, **options
    )


def _check_int96(file: File, stream: pa.NativeFile | RemoteStream, parquet: pq.ParquetFile) -> None:
    """Arrow reads Spark's old timestamps as nanoseconds, and a far date wraps around in silence."""
    for leaf, column in enumerate(parquet.schema):
        if column.physical_type == "INT96":
            reader = _open(stream, coerce_int96_timestamp_unit="ms").reader
            groups = range(parquet.num_row_groups)
            for batch in reader.iter_batches(ROW_GROUP_ROWS, groups, [leaf], use_threads=False):
                exact = map_leaves(batch.schema.types[0], lambda _: pa.timestamp("ns"))
                try:
                    batch.column(0).cast(exact)
                except pa.ArrowInvalid:
                    raise DataError(
                        f"{file} has INT96 dates outside 1677 to 2262 in {column.path!r}. Write it "
                        "with spark.sql.parquet.outputTimestampType=TIMESTAMP_MICROS."
                    ) from None


def _place(first: int, row: int) -> str:
    return f"row {first + row + 1:,}"


def _codec(footer: pq.FileMetaData) -> str | None:
    if not footer.num_row_groups or not footer.num_columns:
        return None
    return str(footer.row_group(0).column(0).compression).lower()


def _stored_bytes(group: pq.RowGroupMetaData, leaves: Iterable[int]) -> int:
    return sum(group.column(leaf).total_uncompressed_size for leaf in leaves)


def _width(batch: pa.RecordBatch) -> int:
    return sum(map(decoded_bytes, batch.columns)) // max(len(batch), 1) + 1


def _prefetch(stream: RemoteStream, groups: list[pq.RowGroupMetaData], leaves: list[int]) -> None:
    chunks = [group.column(leaf) for group in groups for leaf in leaves]
    starts = [chunk.dictionary_page_offset or chunk.data_page_offset for chunk in chunks]
    stop = max(at + chunk.total_compressed_size for at, chunk in zip(starts, chunks, strict=True))
    if stop - min(starts) <= PREFETCH_BYTES:
        stream.prefetch(min(starts), stop)


def _rows(
    parquet: pq.ParquetFile, stream: pa.NativeFile | RemoteStream, span: Span, leaves: list[int]
) -> Iterator[pa.RecordBatch]:
    groups = [parquet.metadata.row_group(index) for index in range(parquet.num_row_groups)]
    bounds = [0, *accumulate(group.num_rows for group in groups)]
    touched = [
        index
        for index, (start, stop) in enumerate(pairwise(bounds))
        if max(start, span.start) < min(stop, span.stop)
    ]
    if isinstance(stream, RemoteStream):
        _prefetch(stream, [groups[index] for index in touched], leaves)
    row = bounds[touched[0]]
    for step in (step for index in touched for step in _steps(parquet, index, leaves)):
        if row + len(step) > span.start:
            yield step[max(span.start - row, 0) : span.stop - row]
        row += len(step)
        if row >= span.stop:
            return


def _steps(parquet: pq.ParquetFile, index: int, leaves: list[int]) -> Iterator[pa.RecordBatch]:
    """Decode a row group a few MB at a time. Arrow counts in rows, so each step sizes the next."""
    group = parquet.metadata.row_group(index)
    stored = _stored_bytes(group, leaves) // group.num_rows + 1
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
