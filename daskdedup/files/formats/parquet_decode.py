"""Row groups to checked batches, in memory that does not grow with the row group."""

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
LOOK_PIECES = 256  # finding the longest entry of a dictionary takes as long as so many steps
PAGE_ROWS = 1024  # Arrow's writer puts this many rows in a page, however long they are
LOCAL_BUFFER_BYTES = 2**16  # for each column
REMOTE_BUFFER_BYTES = 16 * 2**20

_LARGE_PAGES = Lock()
PATIENCE_SECONDS = 900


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
        """What the footer says of some columns of a row group.

        pyarrow aborts the process when it is asked for a damaged entry, but raises an error when
        it starts to read one. So a read is started first, of a file that has no data to give.
        """
        trial = pq.ParquetFile(
            _NoData(self._file.size), metadata=self.footer, buffer_size=64, pre_buffer=False
        )
        with suppress(_NoData.Reached):
            next(trial.reader.iter_batches(1, [group], leaves, use_threads=False), None)
        return [self.groups[group].column(leaf) for leaf in leaves]

    def row_bytes(self, group: int) -> int:
        """What a row group's first rows take in memory."""
        leaves = range(self.footer.num_columns)
        for decoded in self.parquet.reader.iter_batches(FIRST_PIECE_ROWS, [group], leaves, False):
            return self._piece(decoded, self.bounds[group]).row_bytes
        return 0

    def tables(self, span: Span, leaves: list[int], checked: Collection[str]) -> Iterator[pa.Table]:
        first = span.start
        for table in joined(self._pieces(span, leaves), self._file.sizes):
            # The chunks of a column of strings are joined once, or every kernel would join them.
            for i, field in enumerate(table.schema):
                if field.type in TEXTS:
                    table = table.set_column(i, field, table.select([i]).combine_chunks()[0])
                    if field.name not in checked:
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
        """Decode a few MB at a time. Arrow counts in rows, so each decoded sizes the next."""
        sizes = self._file.sizes
        most = max(sizes.piece_bytes // stored, 1)
        if most > FIRST_PIECE_ROWS:
            most = min(self._safe_rows(group, leaf, chunk) for leaf, chunk in chunks.items())
        rows, first = min(FIRST_PIECE_ROWS, most), self.bounds[group]
        flat = None
        for decoded in self.parquet.reader.iter_batches(rows, [group], list(chunks), False):
            if flat is None:
                flat = all(map(_is_flat, decoded.schema.types))
            if flat:  # there may be a decoded for every few rows, so this is worth its speed
                decoded.validate()
                piece, copied = Piece(decoded, decoded.get_total_buffer_size()), 0
            else:
                piece = self._piece(decoded, first)
                copied = sum(c.nbytes for c in decoded.columns if isinstance(c, pa.DictionaryArray))
            yield piece
            first += len(decoded)
            # Every decoded copies a column's whole dictionary, so a large one calls for large steps.
            room = max(max(sizes.piece_bytes, copied) // max(stored, piece.row_bytes), 1)
            rows = min(room, 16 * rows, sizes.batch_rows if copied > sizes.piece_bytes else most)
            self.parquet.reader.set_batch_size(rows)

    def _safe_rows(self, group: int, leaf: int, chunk: pq.ColumnChunkMetaData) -> int:
        """How many rows of a column can be decoded at once, wherever its long values lie."""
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
        """Checks all but the columns of plain strings, which wait until they are joined."""
        decoded.validate()
        for name, column in zip(decoded.schema.names, decoded.columns, strict=True):
            if column.type not in TEXTS:
                self._refuse_invalid(column, name, first)
        return Piece.of(decoded)

    def _refuse_invalid(self, column: pa.Array | pa.ChunkedArray, name: str, first: int) -> None:
        """Arrow's reader checks neither UTF-8 nor indices into dictionaries, and its kernels
        trust both.
        """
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

    The others go on after a long wait, so that a reader that was left open stops nothing for good.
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
    starts = [chunk.dictionary_page_offset or chunk.data_page_offset for chunk in chunks]
    stop = max(at + chunk.total_compressed_size for at, chunk in zip(starts, chunks, strict=True))
    if stop - min(starts) <= limit:
        stream.prefetch(min(starts), stop)
