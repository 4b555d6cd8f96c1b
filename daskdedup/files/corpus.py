"""A corpus as the engine reads it: partitions that each stream, and can be read again."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

import pyarrow as pa

from daskdedup.files.location import Location

Format = Literal["parquet", "jsonl"]

BATCH_BYTES = 16 * 2**20
BATCH_ROWS = 16_384

RECORD = "__daskdedup_record__"  # the hidden column of a JSON Lines record's own bytes


@dataclass(frozen=True)
class Origin:
    """Where a batch's rows came from."""

    path: str  # the file, as errors may name it: no credentials
    name: str  # the relative path of the output file for these rows, without a suffix
    suffix: str = ".parquet"
    format: Format = "parquet"
    compression: str | None = None
    folder_columns: tuple[str, ...] = ()  # stored in the key=value folders of `name` alone
    schema: pa.Schema | None = field(default=None, compare=False)  # before any method added to it


@dataclass(frozen=True)
class Batch:
    """Consecutive rows of one file. A file without rows gives one empty batch."""

    table: pa.Table
    origin: Origin
    place: Callable[[int], str] = field(default=lambda row: f"row {row + 1:,}", compare=False)

    def where(self, row: int) -> str:
        """Name the file and the row or line of one of the rows as read, for an error."""
        return f"{self.origin.path or self.origin.name}, {self.place(row)}"


@dataclass(frozen=True)
class Span:
    """Part of a file: rows of Parquet, or bytes of JSON Lines."""

    start: int
    stop: int
    rows: int
    bytes: int


class Partition(ABC):
    """Part of a file, or a run of small files. It is cheap to pickle."""

    rows: int  # may be an estimate
    bytes: int  # uncompressed; may be an estimate

    @abstractmethod
    def read(self, columns: Sequence[str] | None = None) -> Iterator[Batch]:
        """Stream these top-level columns, or all, in batches of bounded size."""


@dataclass(frozen=True)
class Corpus:
    schema: pa.Schema  # without metadata: a stored pandas index is a column like any other
    partitions: tuple[Partition, ...]
    token: str  # changes with the files, their sizes and their times of change
    files: int
    skipped_files: int
    format: Format = "parquet"
    sources: tuple[Location, ...] = ()  # the inputs, and where their links and patterns lead
    suffixes: frozenset[str] = frozenset()  # those of its origins
