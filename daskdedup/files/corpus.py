"""The files of a job, with one schema, as partitions that each stream and can be read again."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import pyarrow as pa
from xxhash import xxh3_128_hexdigest

from daskdedup.files.batch import BATCH_ROWS, RECORD, Batch, Origin, Partition
from daskdedup.files.formats import Format, RecordFormat
from daskdedup.files.hive import folder_values, with_folder_columns
from daskdedup.files.location import Location
from daskdedup.files.partitions import FilePart, FilePartition

__all__ = ["BATCH_ROWS", "RECORD", "Batch", "Corpus", "Origin", "Partition"]


@dataclass(frozen=True)
class Corpus:
    schema: pa.Schema  # without metadata: a stored pandas index is a column like any other
    partitions: tuple[FilePartition, ...]
    format: Format
    files: int
    skipped: tuple[str, ...]  # the files that the listing passed over
    sources: tuple[Location, ...]  # the inputs, and where their links and patterns lead
    checksum: str  # of the files' names, sizes and versions
    columns: tuple[str, ...] | None = None  # if the user chose some
    records: tuple[str, ...] | None = None  # see `with_records`

    @property
    def token(self) -> str:
        """Changes with the files, and with what is read of them."""
        identity = self.checksum, self.format.name, self.columns, self.records
        return xxh3_128_hexdigest(ascii(identity).encode())

    @property
    def counted(self) -> bool:
        """Whether the partitions' `rows` are exact."""
        return self.format.counts_rows

    @property
    def skipped_files(self) -> int:
        return len(self.skipped)

    @property
    def suffixes(self) -> frozenset[str]:
        return frozenset(part.origin.suffix for part in self.parts())

    def parts(self) -> Iterator[FilePart]:
        return (part for partition in self.partitions for part in partition.parts)

    def with_records(self, fields: Sequence[str]) -> Self:
        """The same partitions, for records that will be written in the format that they have.

        Only `fields` are parsed, and each record's bytes come along in the column `RECORD`. Name a
        nested field by its dotted path, which leaves the rest of its parent unparsed too. Nothing
        changes for a format without records, or after a choice of columns.
        """
        if not isinstance(self.format, RecordFormat) or self.columns is not None:
            return self
        files = list(dict.fromkeys(part.file for part in self.parts()))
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
