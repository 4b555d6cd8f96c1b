"""Files cut and grouped into partitions of even size."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from math import ceil
from typing import Self, TypeVar

import pyarrow as pa

from daskdedup.files.batch import Batch, Origin, Partition
from daskdedup.files.concurrency import ahead
from daskdedup.files.formats import FileType, Format, Span
from daskdedup.files.schemas import conform
from daskdedup.files.sizes import FileSizes
from daskdedup.files.storage.file import File
from daskdedup.files.tables import no_columns

# A small corpus is cut into this many partitions, to give several cores work. The number must not
# depend on the machine, since the names of the output's files follow from the partitions.
MIN_PARTITIONS = 16
FILES_AHEAD = 16  # remote files that are on their way while one is worked on

T = TypeVar("T")


@dataclass(frozen=True)
class FilePart:
    """The part of one input file that becomes one output file."""

    file: File
    span: Span
    origin: Origin
    split: bool = False  # whether the file has other parts
    # The columns of this file's format and configuration, where each keeps its own.
    schema: pa.Schema | None = None
    inferred: pa.Schema | None = None  # the types in which records are decoded, before any cast

    @property
    def format(self) -> Format:
        assert self.origin.format
        return self.origin.format

    def read(
        self, schema: pa.Schema, whole: pa.Schema, checked: Collection[str] = ()
    ) -> Iterator[Batch]:
        """Stream the columns of `schema`, which is a choice from the corpus's `whole` one."""
        rename, needed = dict(self.origin.rename), schema
        if self.file.rejects:  # every pass must skip the same records, whichever columns it needs
            needed, checked = whole, ()
        old = {new: name for name, new in rename.items()}
        origin = replace(self.origin, schema=whole, checked=[old.get(n, n) for n in checked])
        asked = needed if self.inferred is None else _choice(self.inferred, needed.names)
        stored = pa.schema(
            field.with_name(old.get(field.name, field.name))
            for field in asked
            if field.name in old or field.name not in rename
        )
        empty = True
        with self.file.explained():
            constants = {
                key: self.origin.folders[key].scalar(schema.field(key).type)
                for key in self.origin.folder_columns
                if key in schema.names
            }
            for batch in self.format.read(self.file, self.span, stored, origin):
                table = batch.table
                if rename and table.num_columns:
                    table = table.rename_columns([rename.get(n, n) for n in table.column_names])
                yield replace(batch, table=conform(table, schema, constants, origin.path))
                empty = False
        if empty:
            yield Batch(conform(no_columns(0), schema, constants, origin.path), origin)

    def origin_as_read(self, whole: pa.Schema) -> Origin:
        """The origin with what only reading finds out, such as the file's metadata and codec."""
        return next(self.read(pa.schema([]), whole if self.schema is None else self.schema)).origin

    def fetched(self) -> Self:
        """The part with its file's bytes in memory, if it is all of a small enough remote file."""
        limit = self.file.sizes.ahead_file_bytes
        whole = self.file.size <= limit and not self.split
        return replace(self, file=self.file.fetched(limit)) if whole else self


@dataclass(frozen=True)
class FilePartition(Partition):
    """One part of a large file, or several consecutive small files."""

    parts: tuple[FilePart, ...]
    schema: pa.Schema
    rows: int
    bytes: int

    @classmethod
    def of(cls, parts: Iterable[FilePart], schema: pa.Schema) -> Self:
        parts = tuple(parts)
        rows, size = sum(part.span.rows for part in parts), sum(part.span.bytes for part in parts)
        return cls(parts, schema, rows, size)

    def read(
        self, columns: Sequence[str] | None = None, checked: Collection[str] = ()
    ) -> Iterator[Batch]:
        schema = self.schema if columns is None else pa.schema(map(self.schema.field, columns))
        for part in self.fetched_parts():
            if part.schema is None:
                yield from part.read(schema, self.schema, checked)
            else:
                own = part.schema if columns is None else _choice(part.schema, columns)
                yield from part.read(own, part.schema, checked)

    def fetched_parts(self) -> Iterable[FilePart]:
        """The parts, of which small remote ones are fetched a little before they are needed."""
        local = all(part.file.location.local for part in self.parts)
        return self.parts if local else ahead(FilePart.fetched, self.parts, FILES_AHEAD)


def _choice(schema: pa.Schema, names: Sequence[str]) -> pa.Schema:
    return pa.schema(schema.field(name) for name in names if name in schema.names)


def make_partitions(
    files: Sequence[File],
    spans: Sequence[Sequence[Span]],
    origins: Sequence[Origin],
    schema: pa.Schema,
    inferred: Mapping[str, pa.Schema],
    sizes: FileSizes,
) -> Iterator[FilePartition]:
    """Join the files' spans into parts, and the parts into partitions of about equal size.

    `inferred` has the schema of the records of each format that has no header, by its name.
    """
    total = sum(span.bytes for each in spans for span in each)
    limit = min(max(total // MIN_PARTITIONS, sizes.least_partition_bytes), sizes.partition_bytes)

    def load(span: Span) -> float:
        return max(span.bytes / limit, span.rows / sizes.partition_rows)

    parts = []
    for file, each, origin in zip(files, spans, origins, strict=True):
        assert origin.format
        joined = [_join(group) for group in _groups(origin.format.divide(file, each, total), load)]
        digits = max(5, len(str(len(joined))))
        for number, span in enumerate(joined):
            numbered = replace(origin, name=f"{origin.name}.part-{number:0{digits}}")
            if not origin.suffix:
                numbered = replace(numbered, suffix=FileType.of(origin.name, origin.format).suffix)
            part = FilePart(file, span, origin, inferred=inferred.get(origin.format.name))
            parts.append(replace(part, origin=numbered, split=True) if len(joined) > 1 else part)
    for group in _groups(parts, lambda part: load(part.span) + sizes.file_bytes / limit):
        yield FilePartition.of(group, schema)


def joined_partitions(
    partitions: Sequence[FilePartition], sizes: FileSizes
) -> Iterator[FilePartition]:
    """Join neighbouring partitions of a large corpus, so that a scheduler has fewer tasks.

    Their parts stay as they are, and so do the files of the output.
    """
    count = min(len(partitions), sizes.job_partitions)
    count = max(count, ceil(len(partitions) / sizes.most_joined))
    for start, stop in pairwise(len(partitions) * i // count for i in range(count + 1)):
        first, *others = partitions[start:stop]
        parts = (part for each in (first, *others) for part in each.parts)
        yield FilePartition.of(parts, first.schema) if others else first


def _groups(items: Iterable[T], load: Callable[[T], float]) -> Iterator[list[T]]:
    """Group consecutive `items`, so that the loads in each group add up to about 1."""
    group: list[T] = []
    total = 0.0
    for item in items:
        weight = load(item)
        if total and weight and total + weight / 2 > 1:
            yield group
            group, total = [], 0.0
        group.append(item)
        total += weight
    yield group


def _join(spans: Sequence[Span]) -> Span:
    rows, size = sum(span.rows for span in spans), sum(span.bytes for span in spans)
    return Span(spans[0].start, spans[-1].stop, rows, size)
