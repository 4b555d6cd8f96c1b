"""Parquet files, read and written a batch at a time however large their row groups are."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import IO

import pyarrow as pa
import pyarrow.parquet as pq

from daskdedup.errors import DataError
from daskdedup.files.batch import HUGE_ROW_BYTES, Batch, Origin, row_place
from daskdedup.files.formats.base import Format, Layout, Span
from daskdedup.files.formats.parquet_decode import Decoder
from daskdedup.files.formats.parquet_types import schema_of, unwritable, writer_schema
from daskdedup.files.storage.file import File
from daskdedup.files.tables import cast_table, decoded_bytes, map_leaves, no_columns

MAX_ROWS = 10**12  # a footer that claims more is damaged
MAX_GROUP_PARTS = 4
LONG_ROW_BYTES = 2**15  # a row group whose rows are longer on average is not cut into parts

ROW_GROUP_BYTES = 32 * 2**20
ROW_GROUP_ROWS = 100_000
LONG_VALUE_BYTES = 256  # a column whose values are longer gets no dictionary and no statistics


class Parquet(Format):
    name = "parquet"
    title = "Parquet"
    suffixes = (".parquet", ".parq", ".pq")
    codecs = ("snappy", "zstd", "gzip", "brotli", "lz4")
    counts_rows = True

    def recognises(self, head: bytes) -> bool:
        return head.startswith(b"PAR1")

    def inspect(self, file: File) -> Layout:
        """A file's schema, and a span for each row group."""
        with file.open() as stream:
            decoder = Decoder(file, stream)
            schema = schema_of(decoder.parquet)
            _refuse_wrapping_int96(file, decoder)
            spans, width = [], 0
            for group, (start, stop) in enumerate(pairwise(decoder.bounds)):
                if not start <= stop <= MAX_ROWS:
                    raise ValueError("its footer has an impossible number of rows")
                rows, size = stop - start, max(decoder.groups[group].total_byte_size, 0)
                # The footer's size counts a repeated text once, so a small group may decode to far
                # more. Its first rows show how much.
                if rows >= 256 and size < min(512 * rows, file.sizes.piece_bytes):
                    width = width or decoder.row_bytes(group)
                    size = max(size, width * rows)
                spans.append(Span(start, stop, rows, size))
            lost = unwritable(decoder.parquet)
            return Layout(spans or [Span(0, 0, 0, 0)], schema, unwritable=lost)

    def divide(self, file: File, spans: Iterable[Span], total: int) -> Iterator[Span]:
        """Cut a row group that is most of the corpus, so that several cores share it.

        The task of each part must also decode the rows before it, and holds at least one page. So
        there are few parts, and a group of long rows, whose pages are huge, is not cut.
        """
        for span in spans:
            parts = round(
                span.bytes / max(total / MAX_GROUP_PARTS, file.sizes.row_group_part_bytes)
            )
            if parts < 2 or span.bytes > LONG_ROW_BYTES * span.rows:
                yield span
                continue
            cuts = [span.start + span.rows * part // parts for part in range(parts + 1)]
            for start, stop in pairwise(cuts):
                yield Span(start, stop, stop - start, span.bytes // parts)

    def read(self, file: File, span: Span, schema: pa.Schema, origin: Origin) -> Iterator[Batch]:
        with file.unchanged() as stream:
            decoder = Decoder(file, stream)
            # By number, because a name with a dot in it would also select a nested field.
            names, paths = set(schema.names), decoder.parquet.reader.column_paths
            leaves = [leaf for leaf, path in enumerate(paths) if path[0] in names]
            codec = decoder.chunks(0, [0])[0].compression if paths and decoder.groups else ""
            origin = replace(origin, schema=schema_of(decoder.parquet), compression=codec.lower())
            tables: Iterable[pa.Table]
            if leaves and span.rows:
                tables = decoder.tables(span, leaves, origin.checked)
            else:
                most = file.sizes.batch_rows
                starts = range(0, span.rows or 1, most)
                tables = (no_columns(min(most, span.rows - start)) for start in starts)
            first = span.start
            for table in tables:
                yield Batch(table, origin, partial(row_place, first), validated=True)
                first += len(table)
            if first != span.stop:
                raise ValueError("it does not hold as many rows as its footer says")

    def sink(self, stream: IO[bytes], origin: Origin) -> "ParquetSink":
        return ParquetSink(stream, origin)


def _refuse_wrapping_int96(file: File, decoder: Decoder) -> None:
    """Arrow reads Spark's INT96 timestamps as nanoseconds, in which a far date silently wraps."""
    for leaf, column in enumerate(decoder.parquet.schema):
        if column.physical_type == "INT96":
            reader = decoder.reopen(coerce_int96_timestamp_unit="ms").reader
            groups = range(len(decoder.groups))
            for batch in reader.iter_batches(ROW_GROUP_ROWS, groups, [leaf], use_threads=False):
                exact = map_leaves(batch.schema.types[0], lambda _: pa.timestamp("ns"))
                try:
                    batch.column(0).cast(exact)
                except pa.ArrowInvalid:
                    raise DataError(
                        f"{file} has INT96 dates outside 1677 to 2262 in {column.path!r}. Write it "
                        "with spark.sql.parquet.outputTimestampType=TIMESTAMP_MICROS."
                    ) from None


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
        full = self._rows >= ROW_GROUP_ROWS or self._bytes >= ROW_GROUP_BYTES
        if full or self._bytes >= HUGE_ROW_BYTES * self._rows > 0:
            self._flush()

    def close(self) -> None:
        try:
            if self._held:
                self._flush()
        finally:
            if self._writer:
                self._writer.close()

    def _flush(self) -> None:
        table = pa.concat_tables(self._held)
        self._held, self._rows, self._bytes = [], 0, 0
        self._writer = self._writer or self._start(table)
        if len(table):
            self._writer.write_table(cast_table(table, self._writer.schema))

    def _start(self, table: pa.Table) -> pq.ParquetWriter:
        # A dictionary and statistics of whole documents cost time, and serve no reader.
        short = [name for name in table.column_names if _short(table[name])]
        # If the input's codec favoured size over speed, use zstd, the fastest that does so too.
        compact = self._origin.compression in ("zstd", "gzip", "brotli", "xz", "bzip2")
        schema, options = writer_schema(
            table.schema, self._origin.schema, dict(self._origin.rename)
        )
        return pq.ParquetWriter(
            self._stream,
            schema,
            compression=self._origin.codec or ("zstd" if compact else "snappy"),
            use_dictionary=short,
            write_statistics=short,
            **options,
        )


def _short(column: pa.ChunkedArray) -> bool:
    return sum(map(decoded_bytes, column.chunks)) <= LONG_VALUE_BYTES * len(column)
