"""Rows on their way from a file through a job, and where they came from."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING, NamedTuple, Self

import pyarrow as pa

from daskdedup.files.hive import FolderColumns
from daskdedup.files.tables import decoded_bytes

if TYPE_CHECKING:
    from daskdedup.files.formats.base import Format
    from daskdedup.files.sizes import FileSizes

BATCH_BYTES = 16 * 2**20
BATCH_ROWS = 16_384
HUGE_ROW_BYTES = 2**20  # rows of this size gain nothing from sharing a batch or a row group

RECORD = "__daskdedup_record__"  # the hidden column of a record's own bytes


@dataclass(frozen=True)
class Origin:
    """Where a batch's rows came from, and so how they are written."""

    path: str  # the file, as errors may name it: no credentials
    name: str  # the relative path of the output file for these rows, without a suffix
    suffix: str = ""
    format: "Format | None" = None  # none for rows that come from no file
    compression: str | None = None
    codec: str | None = None  # that the user chose for the output, in a format with its own
    number: int = 0  # of the file, in the corpus
    series: str = ""  # rows of one series may share shards, whose names start with it
    folders: FolderColumns = field(default_factory=dict, compare=False)  # key=value, in `name`
    folder_columns: tuple[str, ...] = ()  # those of `folders` that the file itself lacks
    rename: tuple[tuple[str, str], ...] = ()  # from names in `schema` to those in the batches
    input: str = ""  # what the user named to get this file
    schema: pa.Schema | None = field(default=None, compare=False)  # before any method added to it
    checked: Collection[str] = ()  # the columns, as stored, that an earlier pass found to be UTF-8


def row_place(first: int, row: int) -> str:
    return f"row {first + row + 1:,}"


@dataclass(frozen=True)
class Batch:
    """Consecutive rows of one file. A file without rows gives one empty batch."""

    table: pa.Table
    origin: Origin
    place: Callable[[int], str] = field(default=partial(row_place, 0), compare=False)
    validated: bool = False  # whether the reader has checked that all strings are UTF-8

    def where(self, row: int) -> str:
        """Name the file and the row or line of one of the rows as read, for an error."""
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

        An earlier pass has read those that are `checked`, and found their strings to be UTF-8.
        """


class Piece(NamedTuple):
    """Rows that are yet to be made batches, with their weight, which takes time to find."""

    rows: pa.RecordBatch
    bytes: int

    @classmethod
    def of(cls, rows: pa.RecordBatch) -> Self:
        return cls(rows, sum(map(decoded_bytes, rows.columns)))

    @property
    def row_bytes(self) -> int:
        return self.bytes // max(len(self.rows), 1) + 1


def joined(pieces: Iterable[Piece], sizes: "FileSizes") -> Iterator[pa.Table]:
    """Tables of as many neighbouring rows as fit a batch."""
    held: list[pa.RecordBatch] = []
    rows = size = 0
    for piece, weight in chain.from_iterable(_fitting(each, sizes) for each in pieces):
        if held and (rows + len(piece) > sizes.batch_rows or size + weight > sizes.batch_bytes):
            yield pa.Table.from_batches(held)
            held, rows, size = [], 0, 0
        held.append(piece)
        rows, size = rows + len(piece), size + weight
        if size >= HUGE_ROW_BYTES * rows:  # and memory may be short, beside their page
            yield pa.Table.from_batches(held)
            held, rows, size = [], 0, 0
            pa.default_memory_pool().release_unused()
    if held:
        yield pa.Table.from_batches(held)


def _fitting(piece: Piece, sizes: "FileSizes") -> Iterator[Piece]:
    """Slices that each fit a batch, or are one row."""
    most = min(max(sizes.batch_bytes // piece.row_bytes, 1), sizes.batch_rows)
    if most < len(piece.rows):
        for start in range(0, len(piece.rows), most):
            yield from _fitting(Piece.of(piece.rows.slice(start, most)), sizes)
    elif len(piece.rows):
        yield piece
