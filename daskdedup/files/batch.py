"""A batch of rows, the record of which file it came from, and the joining of rows into batches."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import pyarrow as pa

from daskdedup.files.hive import FolderColumns
from daskdedup.files.tables import decoded_bytes

if TYPE_CHECKING:
    from daskdedup.files.formats.base import Format
    from daskdedup.files.sizes import FileSizes

BATCH_BYTES = 16 * 2**20
BATCH_ROWS = 16_384
HUGE_ROW_BYTES = 2**20  # rows of this size gain nothing from sharing a batch or a row group

RECORD = "__daskdedup_record__"  # the hidden column that holds each record's original bytes


@dataclass(frozen=True)
class Origin:
    """The file that a batch's rows came from, which also decides where they are written."""

    path: str  # the input file as errors name it, without credentials
    name: str  # the relative path of the output file for these rows, without a suffix
    suffix: str = ""
    format: "Format | None" = None  # none for rows that come from no file
    compression: str | None = None  # the codec around the whole file, or that of its Parquet pages
    codec: str | None = None  # what the user chose for a format that compresses within the file
    number: int = 0  # the file's position in the corpus
    series: str = ""  # the start of the names of its shards. Only rows of one series share a shard
    # The columns that the key=value folders in `name` give.
    folders: FolderColumns = field(default_factory=dict, compare=False)
    folder_columns: tuple[str, ...] = ()  # those of `folders` that the file itself lacks
    rename: tuple[tuple[str, str], ...] = ()  # pairs of a stored column's name and its new one
    input: str = ""  # the path, glob or URL that the user gave, and that led to this file
    split: str = ""  # of a dataset, as the summary calls it, if the corpus has several
    # The columns as they were read, without those that methods add.
    schema: pa.Schema | None = field(default=None, compare=False)
    checked: Collection[str] = ()  # stored names of the columns that an earlier pass found valid
    selected: bool = False  # whether the user chose some columns, so that others are not written


def row_place(first: int, row: int) -> str:
    """How an error names a row of a batch, if `first` rows of the file precede that batch."""
    return f"row {first + row + 1:,}"


def line_place(lines: Any, row: int) -> str:
    """How an error names a row of a batch whose rows start on these `lines`."""
    return f"line {lines[row]}"


@dataclass(frozen=True)
class Batch:
    """Consecutive rows of one file. A file without rows gives one empty batch."""

    table: pa.Table
    origin: Origin
    place: Callable[[int], str] = field(default=partial(row_place, 0), compare=False)
    validated: bool = False  # whether the reader has checked that all strings are UTF-8

    def where(self, row: int) -> str:
        """The file and the row or line, for an error. `row` counts the batch's rows as read."""
        return f"{self.origin.path or self.origin.name}, {self.place(row)}"


class Partition(ABC):
    """One task's rows. It is cheap to pickle, and can be read again."""

    rows: int  # may be an estimate
    bytes: int  # uncompressed; may be an estimate

    @abstractmethod
    def read(
        self, columns: Sequence[str] | None = None, checked: Collection[str] = ()
    ) -> Iterator[Batch]:
        """Stream these top-level columns, or all, in batches of bounded size.

        An earlier pass has found the strings of the `checked` columns to be UTF-8, so they need not
        be validated again.
        """


class Piece(NamedTuple):
    """Rows as a reader decoded them, with their size in memory, which is slow to measure twice."""

    rows: pa.RecordBatch
    bytes: int

    @classmethod
    def of(cls, rows: pa.RecordBatch) -> Self:
        return cls(rows, sum(map(decoded_bytes, rows.columns)))

    @property
    def row_bytes(self) -> int:
        return self.bytes // max(len(self.rows), 1) + 1


def joined(pieces: Iterable[Piece], sizes: "FileSizes") -> Iterator[pa.Table]:
    """Cut and join consecutive pieces into tables, each with as many rows as fit in a batch."""
    held: list[pa.RecordBatch] = []
    rows = size = 0
    for piece, weight in chain.from_iterable(_fitting(each, sizes) for each in pieces):
        if held and (rows + len(piece) > sizes.batch_rows or size + weight > sizes.batch_bytes):
            yield pa.Table.from_batches(held)
            held, rows, size = [], 0, 0
        held.append(piece)
        rows, size = rows + len(piece), size + weight
        # Huge rows go on at once, since the reader may be holding a huge page of them as well.
        if size >= HUGE_ROW_BYTES * rows:
            yield pa.Table.from_batches(held)
            held, rows, size = [], 0, 0
            pa.default_memory_pool().release_unused()
    if held:
        yield pa.Table.from_batches(held)


def _fitting(piece: Piece, sizes: "FileSizes") -> Iterator[Piece]:
    """Cut a piece into slices that each fit in a batch, or else are a single row."""
    most = min(max(sizes.batch_bytes // piece.row_bytes, 1), sizes.batch_rows)
    if most < len(piece.rows):
        for start in range(0, len(piece.rows), most):
            yield from _fitting(Piece.of(piece.rows.slice(start, most)), sizes)
    elif len(piece.rows):
        yield piece
