"""The files of a job, with one schema, as partitions that each stream and can be read again."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import pyarrow as pa
from xxhash import xxh3_128_hexdigest

from daskdedup.errors import DataError
from daskdedup.files.batch import RECORD
from daskdedup.files.file import File
from daskdedup.files.formats import Format, RecordFormat
from daskdedup.files.hive import folder_values, with_folder_columns
from daskdedup.files.location import Location, concurrently
from daskdedup.files.partitions import FilePart, FilePartition

SCANS = 8  # files searched for a field at once


@dataclass(frozen=True)
class Contents:
    """What is known of one file's columns, under their new names."""

    fields: frozenset[str]  # dotted paths. A format with records may have more
    unwritable: Mapping[str, str]
    empty: bool


@dataclass(frozen=True)
class Corpus:
    schema: pa.Schema  # without metadata: a stored pandas index is a column like any other
    partitions: tuple[FilePartition, ...]
    format: Format
    contents: Mapping[File, Contents]
    metadata: Mapping[bytes, bytes]  # as far as all files agree
    skipped: tuple[str, ...]  # the files that the listing passed over, the likeliest data first
    sources: tuple[Location, ...]  # the inputs, and where their links and patterns lead
    checksum: str  # of the files' names, sizes and versions, and of the columns' new names
    columns: tuple[str, ...] | None = None  # if the user chose some
    records: tuple[str, ...] | None = None  # see `with_records`

    @property
    def token(self) -> str:
        """Changes with the files, and with what is read of them."""
        identity = self.checksum, self.format.name, self.columns, self.records
        return xxh3_128_hexdigest(ascii(identity).encode())

    @property
    def files(self) -> int:
        return len(self.contents)

    @property
    def counted(self) -> bool:
        """Whether the partitions' `rows` are exact."""
        return self.format.counts_rows

    @property
    def suffixes(self) -> frozenset[str]:
        return frozenset(part.origin.suffix for part in self.parts())

    def parts(self) -> Iterator[FilePart]:
        return (part for partition in self.partitions for part in partition.parts)

    def require(self, columns: Iterable[str]) -> None:
        """Refuse a file with rows that lacks one of these columns or dotted paths altogether."""
        wanted = sorted(columns)

        def check(file: File) -> None:
            fields = self.contents[file].fields
            missing = [path for path in wanted if path not in fields]
            if missing and isinstance(self.format, RecordFormat):
                missing = self.format.lacking(file, missing)
            if missing:
                names = sorted(path for path in fields if "." not in path)[:20]
                has = f" It has {', '.join(map(repr, names))}." if names else ""
                raise DataError(
                    f"{file} has no column {missing[0]!r}.{has} Give one of them that name with "
                    f"--rename OLD={missing[0]} (rename=), or leave the file out."
                )

        doubtful = (
            file
            for file, each in self.contents.items()
            if not each.empty and not each.fields.issuperset(wanted)
        )
        concurrently(check, doubtful, SCANS)

    def check_writable(self, columns: Collection[str] | None = None) -> None:
        """Refuse to write these columns, or all, if one would lose its type."""
        written = self.schema.names if columns is None else columns
        for file, contents in self.contents.items():
            for name, type in contents.unwritable.items():
                if name in written:
                    raise DataError(
                        f"Column {name!r} of {file} has the type {type}, which would be written as "
                        "plain bytes. Convert it, or choose the others with --select (columns=)."
                    )

    def with_records(self, fields: Sequence[str]) -> Self:
        """The same partitions, for records that will be written in the format that they have.

        Only `fields` are parsed, and each record's bytes come along in the column `RECORD`. Name a
        nested field by its dotted path, which leaves the rest of its parent unparsed too. Nothing
        changes for a format without records, or after a choice of columns.
        """
        if not isinstance(self.format, RecordFormat) or self.columns is not None:
            return self
        files = list(self.contents)
        names = [part.origin.name for part in self.parts()]
        keys = {key for name in names for key in folder_values(name)}
        stored = self.format.storable(self.format.record_schema(files, fields, optional=keys))
        schema = with_folder_columns(stored, names).append(pa.field(RECORD, pa.large_binary()))

        def retyped(part: FilePart) -> FilePart:
            implied = tuple(
                key for key in folder_values(part.origin.name) if key not in stored.names
            )
            return replace(part, origin=replace(part.origin, folder_columns=implied))

        partitions = (FilePartition.of(map(retyped, p.parts), schema) for p in self.partitions)
        return replace(self, schema=schema, partitions=tuple(partitions), records=tuple(fields))
