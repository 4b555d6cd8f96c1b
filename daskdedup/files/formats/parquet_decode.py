"""Decodes row groups into validated batches, in memory that does not grow with a group's size.

One call of Arrow's reader gives a piece of a few MB, and pieces are joined into batches. A leaf is
a column as Parquet stores it, so each field of a struct is one. A chunk is one leaf of one group.
"""

import io
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from itertools import accumulate, pairwise
from threading import Lock
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from daskdedup.errors import DataError
from daskdedup.files.batch import Piece, joined
from daskdedup.files.formats.base import Span
from daskdedup.files.storage.file import File, RemoteStream
from daskdedup.files.tables import TEXTS
from daskdedup.files.validation import first_invalid

FIRST_PIECE_ROWS = 16
# Finding a dictionary's longest entry is worth its time only if it can save this many pieces.
LOOK_PIECES = 256
PAGE_ROWS = 1024  # Arrow's writer puts this many rows in a page, however long they are
LOCAL_BUFFER_BYTES = 2**16  # for each column
REMOTE_BUFFER_BYTES = 16 * 2**20

_LARGE_PAGES = Lock()
PATIENCE_SECONDS = 900  # how long a thread waits for that lock


class Decoder:
    """An open Parquet file."""

    def __init__(self, file: File, stream: pa.NativeFile | RemoteStream) -> None:
        self._file, self._stream = file, stream
        self.parquet = self.reopen()
        self.footer = self.parquet.metadata
        self.groups = [self.footer.row_group(i) for i in range(self.footer.num_row_groups)]
        self.bounds = [0, *accumulate(group.num_rows for group in self.groups)]

    def reopen(self, **options: Any) -> pq.ParquetFile:
        # With a buffer, Arrow holds a page of each column and not the whole row group.
        remote = isinstance(self._stream, RemoteStream)
        return pq.ParquetFile(
            self._stream,
            buffer_size=REMOTE_BUFFER_BYTES if remote else LOCAL_BUFFER_BYTES,
            pre_buffer=False,
            page_checksum_verification=True,
            **options,
        )

    def chunks(self, group: int, leaves: Sequence[int]) -> list[pq.ColumnChunkMetaData]:
        """The footer's entries for some leaves of a row group.

        pyarrow aborts the process when it is asked for a damaged entry, but raises an error when it
        starts to read that chunk. So a read is started first, on a stream that gives no data.
        """
        trial = pq.ParquetFile(
            _NoData(self._file.size), metadata=self.footer, buffer_size=64, pre_buffer=False
        )
        with suppress(_NoData.Reached):
            next(trial.reader.iter_batches(1, [group], leaves, use_threads=False), None)
        return [self.groups[group].column(leaf) for leaf in leaves]

    def row_bytes(self, group: int) -> int:
        """The bytes that a row takes in memory, judging by the first rows of a row group."""
        leaves = range(self.footer.num_columns)
        for decoded in self.parquet.reader.iter_batches(FIRST_PIECE_ROWS, [group], leaves, False):
            return self._piece(decoded, self.bounds[group]).row_bytes
        return 0

    def tables(self, span: Span, leaves: list[int], checked: Collection[str]) -> Iterator[pa.Table]:
        """The span's rows in batches. Strings are validated, except in the `checked` columns."""
        first = span.start
        for table in joined(self._pieces(span, leaves), self._file.sizes):
            # Make each column of strings contiguous here, or every kernel would have to. Columns of
            # numbers too, since Arrow stores and filters a table in the chunks of all its columns.
            for i, field in enumerate(table.schema):
                if _is_flat(field.type):
                    table = table.set_column(i, field, table.select([i]).combine_chunks()[0])
                if field.type in TEXTS and field.name not in checked:
                    self._refuse_invalid(table[i], field.name, first)
            yield table
            first += len(table)

    def _pieces(self, span: Span, leaves: list[int]) -> Iterator[Piece]:
        touched = {
            group: self.chunks(group, leaves)
            for group, (start, stop) in enumerate(pairwise(self.bounds))
            if max(start, span.start) < min(stop, span.stop)
        }
        sizes = self._file.sizes
        if isinstance(self._stream, RemoteStream):
            every = [chunk for chunks in touched.values() for chunk in chunks]
            _prefetch(self._stream, every, sizes.prefetch_bytes)
        for group, chunks in touched.items():
            row, rows = self.bounds[group], self.groups[group].num_rows
            stored = sum(chunk.total_uncompressed_size for chunk in chunks) // rows + 1
            with (
                _alone()
                if stored * min(rows, PAGE_ROWS) > sizes.most_piece_bytes
                else nullcontext()
            ):
                for piece in self._decode_group(
                    group, dict(zip(leaves, chunks, strict=True)), stored
                ):
                    start, row = row, row + len(piece.rows)
                    if span.start <= start and row <= span.stop:
                        yield piece
                    elif row > span.start:
                        yield Piece.of(piece.rows[max(span.start - start, 0) : span.stop - start])
                    if row >= span.stop:
                        break

    def _decode_group(
        self, group: int, chunks: dict[int, pq.ColumnChunkMetaData], stored: int
    ) -> Iterator[Piece]:
        """Decode a row group in pieces. `stored` is the uncompressed size of a row in the file.

        Arrow takes a number of rows, so the rows of each piece decide how many the next one gets.
        """
        sizes = self._file.sizes
        most = max(sizes.piece_bytes // stored, 1)
        if most > FIRST_PIECE_ROWS:
            most = min(self._safe_rows(group, leaf, chunk) for leaf, chunk in chunks.items())
        rows, first = min(FIRST_PIECE_ROWS, most), self.bounds[group]
        flat = None
        for decoded in self.parquet.reader.iter_batches(rows, [group], list(chunks), False):
            if flat is None:
                flat = all(map(_is_flat, decoded.schema.types))
            if flat:  # a quick way for plain columns, since a piece may have only a few rows
                decoded.validate()
                piece, copied = Piece(decoded, decoded.get_total_buffer_size()), 0
            else:
                piece = self._piece(decoded, first)
                copied = sum(c.nbytes for c in decoded.columns if isinstance(c, pa.DictionaryArray))
            yield piece
            first += len(decoded)
            # Each piece copies a column's whole dictionary, so a large one calls for large pieces.
            room = max(max(sizes.piece_bytes, copied) // max(stored, piece.row_bytes), 1)
            rows = min(room, 16 * rows, sizes.batch_rows if copied > sizes.piece_bytes else most)
            self.parquet.reader.set_batch_size(rows)

    def _safe_rows(self, group: int, leaf: int, chunk: pq.ColumnChunkMetaData) -> int:
        """How many rows of a leaf fit in the largest piece, even if all have its longest value."""
        sizes = self._file.sizes
        longest, rows = max(chunk.total_uncompressed_size, 1), self.groups[group].num_rows
        most = sizes.batch_rows if longest <= sizes.most_piece_bytes else PAGE_ROWS
        if chunk.physical_type != "BYTE_ARRAY" or not chunk.has_dictionary_page:
            return most
        # A value in a dictionary is stored once, and may be decoded for every row.
        each = max(chunk.num_values // rows, 1)
        if rows > LOOK_PIECES * sizes.most_piece_bytes // (longest * each):
            longest = self._longest_entry(group, leaf, chunk.path_in_schema) or longest
        return int(min(most, sizes.most_piece_bytes // (longest * each) + 1))

    def _longest_entry(self, group: int, leaf: int, path: str) -> int:
        """The bytes of the longest value in a leaf's dictionary, or 0 if that cannot be told."""
        reader = self.reopen(metadata=self.footer, read_dictionary=[path]).reader
        for decoded in reader.iter_batches(1, [group], [leaf], False):
            array = decoded.column(0)
            while pa.types.is_nested(array.type):
                array = array.field(0) if pa.types.is_struct(array.type) else array.values
            if isinstance(array, pa.DictionaryArray) and len(array.dictionary):
                return int(pc.max(pc.binary_length(array.dictionary)).as_py() + 1)
            break
        return 0

    def _piece(self, decoded: pa.RecordBatch, first: int) -> Piece:
        """Validate and measure decoded rows. Columns of plain strings are validated in `tables`."""
        decoded.validate()
        for name, column in zip(decoded.schema.names, decoded.columns, strict=True):
            if column.type not in TEXTS:
                self._refuse_invalid(column, name, first)
        return Piece.of(decoded)

    def _refuse_invalid(self, column: pa.Array | pa.ChunkedArray, name: str, first: int) -> None:
        """Raise at bad UTF-8 or a bad dictionary index, which Arrow's reader lets through."""
        for chunk in getattr(column, "chunks", [column]):
            if invalid := first_invalid(chunk):
                raise DataError(
                    f"{self._file}, row {first + invalid.row + 1:,}: {invalid.cause} in column "
                    f"{name!r}. Repair the file, or leave it or that column out."
                )
            first += len(chunk)


def _is_flat(type: pa.DataType) -> bool:
    return pa.types.is_primitive(type) or type in TEXTS


class _NoData(io.RawIOBase):
    """Stands in for a file of this size, and raises `Reached` at the first read."""

    class Reached(Exception):
        """Arrow got as far as reading."""

    def __init__(self, size: int) -> None:
        self._size = size

    def read(self, size: int = -1) -> bytes:
        raise self.Reached

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        return self._size

    def readable(self) -> bool:
        return True


@contextmanager
def _alone() -> Iterator[None]:
    """Let one thread of the process at a time hold a huge page.

    The others go on after a long wait, so that a reader that was left open cannot block them
    forever.
    """
    held = _LARGE_PAGES.acquire(timeout=PATIENCE_SECONDS)
    try:
        pa.default_memory_pool().release_unused()
        yield
    finally:
        pa.default_memory_pool().release_unused()
        if held:
            _LARGE_PAGES.release()


def _prefetch(stream: RemoteStream, chunks: Sequence[pq.ColumnChunkMetaData], limit: int) -> None:
    """Fetch the range that holds all these chunks with one request, unless it is over `limit`."""
    starts = [chunk.dictionary_page_offset or chunk.data_page_offset for chunk in chunks]
    stop = max(at + chunk.total_compressed_size for at, chunk in zip(starts, chunks, strict=True))
    if stop - min(starts) <= limit:
        stream.prefetch(min(starts), stop)
