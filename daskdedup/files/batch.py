"""Rows on their way from a file through a job, and where they came from."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import pyarrow as pa

if TYPE_CHECKING:
    from daskdedup.files.formats.base import Format

BATCH_BYTES = 16 * 2**20
BATCH_ROWS = 16_384

RECORD = "__daskdedup_record__"  # the hidden column of a record's own bytes


@dataclass(frozen=True)
class Origin:
    """Where a batch's rows came from, and so how they are written."""

    path: str  # the file, as errors may name it: no credentials
    name: str  # the relative path of the output file for these rows, without a suffix
    suffix: str = ""
    format: "Format | None" = None  # none for rows that come from no file
    compression: str | None = None
    folder_columns: tuple[str, ...] = ()  # stored in the key=value folders of `name` alone
    rename: tuple[tuple[str, str], ...] = ()  # from names in `schema` to those in the batches
    input: str = ""  # what the user named to get this file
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


class Partition(ABC):
    """One task's rows. It is cheap to pickle, and can be read again."""

    rows: int  # may be an estimate
    bytes: int  # uncompressed; may be an estimate

    @abstractmethod
    def read(self, columns: Sequence[str] | None = None) -> Iterator[Batch]:
        """Stream these top-level columns, or all, in batches of bounded size."""
