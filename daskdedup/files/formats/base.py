"""What a file format has to provide. docs/architecture.md walks through adding one."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from math import ceil
from typing import IO, Any, ClassVar, Protocol, Self

import pyarrow as pa

from daskdedup.errors import OptionError
from daskdedup.files.batch import RECORD, Batch, Origin
from daskdedup.files.formats.options import TextOptions
from daskdedup.files.storage.compression import compressing
from daskdedup.files.storage.file import File


@dataclass(frozen=True)
class Span:
    """Part of a file that can be read alone."""

    start: int  # in the format's own unit, such as rows of Parquet or bytes of JSON Lines
    stop: int
    rows: int  # exact if the format `counts_rows`
    bytes: int  # an estimate of its size without compression

    def part(self, start: int, stop: int) -> "Span":
        """The span from `start` to `stop`, with the estimates scaled to its length."""
        share = (stop - start) / max(self.stop - self.start, 1)
        return Span(start, stop, ceil(share * self.rows), ceil(share * self.bytes))


def estimate(file: File, row_end: bytes, keep: int) -> tuple[bytes, Span]:
    """Estimate the rows and the bytes of a text file from its start, by counting `row_end` there.

    Returns about the first `keep` bytes of its content, and a span that covers the whole file.
    """
    start, size, rows = b"", 0, 1
    for block in file.head():
        start += block if size < keep else b""
        size, rows = size + len(block), rows + block.count(row_end)
    return start, Span(0, file.head_bytes, rows, size).part(0, file.size)


@dataclass(frozen=True)
class Layout:
    """What `Format.inspect` finds out about a file."""

    spans: Sequence[Span]  # at least one. Neighbours may be joined and read as one
    schema: pa.Schema = field(default_factory=lambda: pa.schema([]))
    # In a format without a header: the dotted paths of some fields that the file is known to have.
    fields: frozenset[str] = frozenset()
    # The columns that can be read but not written, each with the name of its type.
    unwritable: Mapping[str, str] = field(default_factory=dict)
    # If the columns' names may really be data: what an error advises in place of listing them.
    doubt: str = ""


def require_only(names: Iterable[str], own: Sequence[str], origin: Origin, kind: str) -> None:
    """Raise unless a `kind` of file that holds only its `own` columns can be written from `names`.

    The first of `own` is the text, which must be among them.
    """
    names, own = list(names), [dict(origin.rename).get(name, name) for name in own]
    others = [name for name in names if name not in (*own, RECORD)]
    if others or own[0] not in names:
        cause = f"has no place for the column {others[0]!r}" if others else f"needs {own[0]!r}"
        raise OptionError(
            f"{kind} {cause}. Write a table of the documents with --format parquet or --format "
            "jsonl (format=)."
        )


class Sink(Protocol):
    """Writes the tables of one output file. They have one schema, and may have no rows."""

    def write(self, table: pa.Table) -> None: ...

    def close(self) -> None:
        """Finish the file. The stream is closed by its owner."""


class Format(ABC):
    """A kind of file. A subclass must provide `inspect`, `read` and `sink`.

    The object is pickled to the workers with each partition. An exception in any of its methods
    becomes an error that names the file.
    """

    name: ClassVar[str]  # as in `--format`
    title: ClassVar[str]  # as in a sentence
    suffixes: ClassVar[tuple[str, ...]]  # in lower case. Converted files get the first
    # Suffixes that notes and settings have too. Only a job that writes them may overwrite them.
    vague_suffixes: ClassVar[tuple[str, ...]] = ()
    compressible: ClassVar[bool] = False  # whether a codec may wrap the whole file
    codecs: ClassVar[tuple[str, ...]] = ()  # otherwise, the codecs that it can use within a file
    counts_rows: ClassVar[bool] = False  # whether `inspect` gives exact numbers of rows
    has_header: ClassVar[bool] = True  # whether `inspect` gives a file's schema
    has_types: ClassVar[bool] = True  # otherwise numbers and dates are read as strings too
    keeps_records: ClassVar[bool] = False  # whether it reads and writes the column `RECORD`
    holds_any_columns: ClassVar[bool] = True  # otherwise its files have only their own few
    takes_others: ClassVar[bool] = True  # whether rows from other formats may be written in it
    # Whether each file is one document. Any file could be one, so the user must ask for the format.
    one_document: ClassVar[bool] = False
    # Whether no suffix tells the format, so that the user must name it. Its files keep their names.
    must_be_named: ClassVar[bool] = False

    # Opening a file

    def recognises(self, head: bytes) -> bool:
        """Whether a file that starts with `head` has this format, where its name leaves doubt."""
        return False

    def claims(self, file: File, options: TextOptions) -> bool:
        """Whether `options` say that a file which could have this format does have it."""
        return False

    def configured(self, file: File, options: TextOptions) -> Self:
        """The object that gets the further calls for one file, and may hold that file's dialect."""
        return self

    def renaming(self, rename: Mapping[str, str]) -> Self:
        """The object for files whose columns get new names.

        The caller renames the columns that `inspect` has given. A format renames any others itself.
        """
        return self

    @abstractmethod
    def inspect(self, file: File) -> Layout:
        """Find a file's columns and where it can be split, reading as little as possible."""

    def divide(self, file: File, spans: Iterable[Span], total: int) -> Iterable[Span]:
        """The spans, with any cut again that are too large a share of a corpus of `total` bytes."""
        return spans

    # Finding the columns that `inspect` could not give

    def lacking(self, file: File, wanted: Collection[str]) -> list[str]:
        """Of the dotted paths `wanted`, which `inspect` did not find, those that the file lacks."""
        return list(wanted)

    def infer_schemas(
        self, files: Sequence[File], wanted: Collection[str] | None
    ) -> list[pa.Schema] | None:
        """Each file's schema from all its records, or None if `inspect` has given the schemas.

        `wanted` limits the schemas to some fields.
        """
        return None

    def record_schema(
        self,
        files: Sequence[File],
        wanted: Collection[str],
        optional: Collection[str],
        untyped: Collection[str],
    ) -> pa.Schema | None:
        """One schema for the dotted paths `wanted`, or None if `inspect` has given the schemas.

        It reads no more records than it takes to be sure. Only `optional` paths may be missing.
        Numbers in the `untyped` paths may be given as their text, whose type is sure at once.
        """
        return None

    def storable(self, schema: pa.Schema) -> pa.Schema:
        """The merged schema of all files, with ordinary types for any that only inference uses."""
        return schema

    # Reading

    def uses_records(self, columns: Collection[str] | None) -> bool:
        """Whether to read the column `RECORD` for the sink, to write these columns or else all."""
        return self.keeps_records

    @abstractmethod
    def read(self, file: File, span: Span, schema: pa.Schema, origin: Origin) -> Iterator[Batch]:
        """Stream a span's rows, with at least those columns of `schema` that the file has.

        The caller drops other columns, adds the missing ones and casts to the schema's types.
        """

    # Writing

    def omitted_columns(
        self, batch: Batch, target: "Format", edited: Collection[str] | None
    ) -> Collection[str]:
        """The columns to drop from a batch of this format, before the sink of `target` gets it.

        `edited` names the input's columns that a method may have changed, or is None for any.
        """
        # pyarrow cannot read a column that is both in a file and in its folder's name.
        in_folders = batch.origin.folder_columns
        return in_folders if target.name == self.name else (*in_folders, RECORD)

    def require_columns(self, names: Iterable[str], origin: Origin) -> None:  # noqa: B027
        """Raise before the job if a file for rows from `origin` cannot have these columns."""

    def compressing(self, stream: IO[bytes], codec: str | None) -> Any:
        """The stream for the sink of a `compressible` format. Closing it leaves `stream` open."""
        return compressing(stream, codec)

    @abstractmethod
    def sink(self, stream: IO[bytes], origin: Origin) -> Sink:
        """Start a file for rows from `origin`, which may be in another format."""

    def write_table(self, table: pa.Table, stream: IO[bytes], origin: Origin) -> None:
        """Write a whole file of rows that come from no input."""
        sink = self.sink(stream, origin)
        sink.write(table)
        sink.close()


class RecordFormat(Format):
    """A format in which each record names its own fields, so that no header gives a schema.

    Asked for the column `RECORD`, it reads each record's bytes, and its sink writes those back.
    """

    has_header = False
    keeps_records = True

    @abstractmethod
    def renaming(self, rename: Mapping[str, str]) -> Self: ...

    @abstractmethod
    def lacking(self, file: File, wanted: Collection[str]) -> list[str]: ...

    @abstractmethod
    def infer_schemas(
        self, files: Sequence[File], wanted: Collection[str] | None
    ) -> list[pa.Schema]: ...

    @abstractmethod
    def record_schema(
        self,
        files: Sequence[File],
        wanted: Collection[str],
        optional: Collection[str],
        untyped: Collection[str],
    ) -> pa.Schema: ...

    def uses_records(self, columns: Collection[str] | None) -> bool:
        """A record's bytes hold all its fields, so a choice of columns must be encoded anew."""
        return not columns

    def omitted_columns(
        self, batch: Batch, target: Format, edited: Collection[str] | None
    ) -> Collection[str]:
        """The records stay, and the sink needs beside them only the columns that may differ."""
        omitted, schema = set(batch.origin.folder_columns), batch.origin.schema
        if RECORD in batch.table.column_names:
            if not isinstance(target, RecordFormat):
                raise ValueError("a corpus opened with `records` lacks the fields to convert")
            if edited is not None and schema:
                omitted |= set(schema.names).difference(edited, [RECORD])
        return omitted
