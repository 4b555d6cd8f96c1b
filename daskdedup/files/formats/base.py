"""What a file format has to provide. docs/architecture.md walks through adding one."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from math import ceil
from typing import IO, ClassVar, Protocol, Self

import pyarrow as pa

from daskdedup.files.batch import Batch, Origin
from daskdedup.files.formats.options import TextOptions
from daskdedup.files.storage.file import File


@dataclass(frozen=True)
class Span:
    """Part of a file that can be read alone."""

    start: int  # in whatever the format counts: rows of Parquet, bytes of JSON Lines
    stop: int
    rows: int  # exact if the format `counts_rows`
    bytes: int  # an estimate, once decoded

    def part(self, start: int, stop: int) -> "Span":
        """Some of it, with its share of the estimates."""
        share = (stop - start) / max(self.stop - self.start, 1)
        return Span(start, stop, ceil(share * self.rows), ceil(share * self.bytes))


def estimate(file: File, row_end: bytes, keep: int) -> tuple[bytes, Span]:
    """About `keep` bytes from the start of a file of text, and the span of all of it."""
    start, size, rows = b"", 0, 1
    for block in file.head():
        start += block if size < keep else b""
        size, rows = size + len(block), rows + block.count(row_end)
    return start, Span(0, file.head_bytes, rows, size).part(0, file.size)


@dataclass(frozen=True)
class Layout:
    """What a quick look at a file shows."""

    spans: Sequence[Span]  # at least one. Neighbours may be joined and read as one
    schema: pa.Schema = field(default_factory=lambda: pa.schema([]))
    # Without a schema: the dotted paths of some fields that the file is known to have.
    fields: frozenset[str] = frozenset()
    # Columns that can be read, but whose type, which is named here, cannot be written.
    unwritable: Mapping[str, str] = field(default_factory=dict)


class Sink(Protocol):
    """Writes the tables of one output file. They have one schema, and may have no rows."""

    def write(self, table: pa.Table) -> None: ...

    def close(self) -> None:
        """Finish the file. The stream is closed by its owner."""


class Format(ABC):
    """A kind of file. Its object travels to the workers by pickle, with each partition.

    An exception in any method becomes an error that names the file.
    """

    name: ClassVar[str]  # as in `--format`
    title: ClassVar[str]  # as in a sentence
    suffixes: ClassVar[tuple[str, ...]]  # in lower case. Converted files get the first
    # Those that notes and settings have too. Only a job that writes one may overwrite such files.
    vague_suffixes: ClassVar[tuple[str, ...]] = ()
    compressible: ClassVar[bool] = False  # whether a codec may wrap the whole file
    codecs: ClassVar[tuple[str, ...]] = ()  # those that it has within a file instead
    counts_rows: ClassVar[bool] = False
    has_types: ClassVar[bool] = True  # otherwise numbers and dates are read as strings too
    keeps_records: ClassVar[bool] = False  # whether it reads and writes the column `RECORD`
    takes_others: ClassVar[bool] = True  # whether rows from other formats may be written in it
    one_document: ClassVar[bool] = False  # in each file. Any file may be one, so a user must say

    def recognises(self, head: bytes) -> bool:
        """Whether a file that starts with these bytes is one, although its name does not say."""
        return False

    def configured(self, file: File, options: TextOptions) -> Self:
        """The object for one file, which knows how that is written. It gets the other calls."""
        return self

    @abstractmethod
    def inspect(self, file: File) -> Layout:
        """Find a file's columns and where it can be split, reading as little as possible."""

    def divide(self, file: File, spans: Iterable[Span], total: int) -> Iterable[Span]:
        """Cut spans that are too large a share of a corpus of `total` bytes, if that can be."""
        return spans

    @abstractmethod
    def read(self, file: File, span: Span, schema: pa.Schema, origin: Origin) -> Iterator[Batch]:
        """Stream a span's rows, with at least those columns of `schema` that the file has.

        The caller drops other columns, adds the missing ones and casts to the schema's types.
        """

    def require_columns(self, names: Collection[str], origin: Origin) -> None:  # noqa: B027
        """Refuse, before the job, columns that cannot be written."""

    @abstractmethod
    def sink(self, stream: IO[bytes], origin: Origin) -> Sink:
        """Start a file for rows from `origin`, which may be in another format."""


class RecordFormat(Format):
    """A format in which each record names its own fields, so that no header gives a schema.

    Asked for the column `RECORD`, it reads each record's bytes, and its sink writes those back.
    """

    keeps_records = True

    @abstractmethod
    def renaming(self, rename: Mapping[str, str]) -> Self:
        """The same format, which gives these top-level fields their new names as it reads."""

    @abstractmethod
    def lacking(self, file: File, wanted: Collection[str]) -> list[str]:
        """Those of some dotted paths that none of a file's records has, if it has records."""

    @abstractmethod
    def infer_schemas(
        self, files: Sequence[File], wanted: Collection[str] | None
    ) -> list[pa.Schema]:
        """Each file's schema, from all its records. `wanted` limits it to some fields."""

    @abstractmethod
    def record_schema(
        self, files: Sequence[File], wanted: Collection[str], optional: Collection[str]
    ) -> pa.Schema:
        """The schema of some dotted paths, from as few records as settle it."""

    def storable(self, schema: pa.Schema) -> pa.Schema:
        """Replace the types that only inference has a use for, once all files are merged."""
        return schema
