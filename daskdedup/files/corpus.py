"""A corpus as the engine reads it: partitions that each stream, and can be read again."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import pyarrow as pa


@dataclass(frozen=True)
class Origin:
    """Where a batch's rows came from."""

    path: str  # the file, as errors may name it: no credentials
    name: str  # the relative path of the output file for these rows, without a suffix


@dataclass(frozen=True)
class Batch:
    """Consecutive rows of one file. A file without rows gives one empty batch."""

    table: pa.Table
    origin: Origin


class Partition(ABC):
    """Part of a file, or a run of small files. It is cheap to pickle."""

    rows: int  # may be an estimate
    bytes: int  # uncompressed; may be an estimate

    @abstractmethod
    def read(self, columns: Sequence[str] | None = None) -> Iterator[Batch]:
        """Stream these top-level columns, or all, in batches of bounded size."""


@dataclass(frozen=True)
class Corpus:
    schema: pa.Schema
    partitions: tuple[Partition, ...]
    token: str  # changes with the files, their sizes and their times of change
    files: int
    skipped_files: int
