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
from daskdedup.files.batch import BATCH_BYTES, BATCH_ROWS, Part, joined
from daskdedup.files.formats.base import Span
from daskdedup.files.storage.file import File, RemoteStream
from daskdedup.files.tables import TEXTS, first_invalid

FIRST_STEP_ROWS = 16
STEP_BYTES = BATCH_BYTES // 4  # what a step aims for
MAX_STEP_BYTES = 256 * 2**20  # what it may reach, if its rows are longer than those before
LOOK_STEPS = 256  # finding the longest entry of a dictionary takes as long as so many steps
PAGE_ROWS = 1024  # Arrow's writer puts this many rows in a page, however long they are
PREFETCH_BYTES = 96 * 2**20  # a remote span up to this size is fetched with one request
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
        for step in self.parquet.reader.iter_batches(FIRST_STEP_ROWS, [group], leaves, False):
            return self._part(step, self.bounds[group]).row_bytes
        return 0

    def tables(self, span: Span, leaves: list[int], checked: Collection[str]) -> Iterator[pa.Table]:
        first = span.start
        for table in joined(self._parts(span, leaves)):
            # The chunks of a column of strings are joined once, or every kernel would join them.
            for i, field in enumerate(table.schema):
                if field.type in TEXTS:
                    table = table.set_column(i, field, table.select([i]).combine_chunks()[0])
                    if field.name not in checked:
                        self._check(table[i], field.name, first)
            yield table
            first += len(table)

    def _parts(self, span: Span, leaves: list[int]) -> Iterator[Part]:
        touched = {
            group: self.chunks(group, leaves)
            for group, (start, stop) in enumerate(pairwise(self.bounds))
            if max(start, span.start) < min(stop, span.stop)
        }
        if isinstance(self._stream, RemoteStream):
            _prefetch(self._stream, [chunk for chunks in touched.values() for chunk in chunks])
        for group, chunks in touched.items():
            row, rows = self.bounds[group], self.groups[group].num_rows
            stored = sum(chunk.total_uncompressed_size for chunk in chunks) // rows + 1
            with _alone() if stored * min(rows, PAGE_ROWS) > MAX_STEP_BYTES else nullcontext():
                for part in self._steps(group, dict(zip(leaves, chunks, strict=True)), stored):
                    start, row = row, row + len(part.rows)
                    if span.start <= start and row <= span.stop:
                        yield part
                    elif row > span.start:
                        yield Part.of(part.rows[max(span.start - start, 0) : span.stop - start])
                    if row >= span.stop:
                        break

    def _steps(
        self, group: int, chunks: dict[int, pq.ColumnChunkMetaData], stored: int
    ) -> Iterator[Part]:
        """Decode a few MB at a time. Arrow counts in rows, so each step sizes the next."""
        most = max(STEP_BYTES // stored, 1)
        if most > FIRST_STEP_ROWS:
            most = min(self._safe_rows(group, leaf, chunk) for leaf, chunk in chunks.items())
        rows, first = min(FIRST_STEP_ROWS, most), self.bounds[group]
        flat = None
        for step in self.parquet.reader.iter_batches(rows, [group], list(chunks), False):
            if flat is None:
                flat = all(map(_is_flat, step.schema.types))
            if flat:  # there may be a step for every few rows, so this is worth its speed
                step.validate()
                part, copied = Part(step, step.get_total_buffer_size()), 0
            else:
                part = self._part(step, first)
                copied = sum(c.nbytes for c in step.columns if isinstance(c, pa.DictionaryArray))
            yield part
            first += len(step)
            # Every step copies a column's whole dictionary, so a large one calls for large steps.
            room = max(max(STEP_BYTES, copied) // max(stored, part.row_bytes), 1)
            rows = min(room, 16 * rows, BATCH_ROWS if copied > STEP_BYTES else most)
            self.parquet.reader.set_batch_size(rows)

    def _safe_rows(self, group: int, leaf: int, chunk: pq.ColumnChunkMetaData) -> int:
        """How many rows of a column can be decoded at once, wherever its long values lie."""
        longest, rows = max(chunk.total_uncompressed_size, 1), self.groups[group].num_rows
        most = BATCH_ROWS if longest <= MAX_STEP_BYTES else PAGE_ROWS
        if chunk.physical_type != "BYTE_ARRAY" or not chunk.has_dictionary_page:
            return most
        # A value in a dictionary is stored once, and may be decoded for every row.
        each = max(chunk.num_values // rows, 1)
        if rows > LOOK_STEPS * MAX_STEP_BYTES // (longest * each):
            longest = self._longest_entry(group, leaf, chunk.path_in_schema) or longest
        return int(min(most, MAX_STEP_BYTES // (longest * each) + 1))

    def _longest_entry(self, group: int, leaf: int, path: str) -> int:
        reader = self.reopen(metadata=self.footer, read_dictionary=[path]).reader
        for step in reader.iter_batches(1, [group], [leaf], False):
            array = step.column(0)
            while pa.types.is_nested(array.type):
                array = array.field(0) if pa.types.is_struct(array.type) else array.values
            if isinstance(array, pa.DictionaryArray) and len(array.dictionary):
                return int(pc.max(pc.binary_length(array.dictionary)).as_py() + 1)
            break
        return 0

    def _part(self, step: pa.RecordBatch, first: int) -> Part:
        """Checks all but the columns of plain strings, which wait until they are joined."""
        step.validate()
        for name, column in zip(step.schema.names, step.columns, strict=True):
            if column.type not in TEXTS:
                self._check(column, name, first)
        return Part.of(step)

    def _check(self, column: pa.Array | pa.ChunkedArray, name: str, first: int) -> None:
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


def _prefetch(stream: RemoteStream, chunks: Sequence[pq.ColumnChunkMetaData]) -> None:
    starts = [chunk.dictionary_page_offset or chunk.data_page_offset for chunk in chunks]
    stop = max(at + chunk.total_compressed_size for at, chunk in zip(starts, chunks, strict=True))
    if stop - min(starts) <= PREFETCH_BYTES:
        stream.prefetch(min(starts), stop)
