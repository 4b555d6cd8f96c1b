"""The files of a job, with one schema, as partitions that each stream and can be read again."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Self

import pyarrow as pa
from xxhash import xxh3_128_hexdigest

from daskdedup.files.batch import RECORD
from daskdedup.files.concurrency import SCANS, concurrently
from daskdedup.files.errors import SELECT, MissingColumnError, NeedsOptionError
from daskdedup.files.formats import Format
from daskdedup.files.hive import FolderColumns, with_folder_columns
from daskdedup.files.read.cards import Card
from daskdedup.files.read.options import ReadOptions
from daskdedup.files.read.partitions import FilePart, FilePartition
from daskdedup.files.read.saved_datasets import Description, folders_in
from daskdedup.files.read.splits import Split
from daskdedup.files.schemas import side_by_side, unify
from daskdedup.files.sizes import FileSizes
from daskdedup.files.storage.file import File
from daskdedup.files.storage.location import Location


@dataclass(frozen=True)
class Contents:
    """What is known of one file's columns, under their new names."""

    name: str  # its relative path in the output
    format: str
    schema: pa.Schema = field(compare=False)  # empty for records that were not inferred
    fields: frozenset[str]  # dotted paths. In a format without a header, the file may have more
    unwritable: Mapping[str, str]  # as in `Layout`
    doubt: str  # as in `Layout`
    empty: bool
    split: Split | None

    @property
    def group(self) -> str:
        """Equal for files of one format and configuration, which get the same columns."""
        return ascii((self.format, self.split.configurations if self.split else ()))


class UnreadableFile(NamedTuple):
    file: File
    name: str  # its relative path in the output
    reason: str


@dataclass(frozen=True)
class Corpus:
    """The opened input of a job, as `open_corpus` gives it."""

    schema: pa.Schema  # without metadata: a stored pandas index is a column like any other
    partitions: tuple[FilePartition, ...]
    formats: tuple[Format, ...]  # one object for each format that the files have
    contents: Mapping[File, Contents]
    metadata: Mapping[bytes, bytes]  # the entries that the schemas of all files share
    descriptions: Mapping[str, Description]  # of saved datasets, by relative path
    cards: Mapping[str, Card]  # of datasets, by relative path
    skipped: tuple[str, ...]  # the files that the listing passed over, the likeliest data first
    sources: tuple[Location, ...]  # the inputs, and where their links and globs lead
    checksum: str  # of the files' tokens and names, and of the options for reading them
    sizes: FileSizes
    options: ReadOptions
    unreadable: tuple[UnreadableFile, ...] = ()  # could not be opened, and are in no partition
    columns: tuple[str, ...] | None = None  # if the user chose some
    records: tuple[str, ...] | None = None  # see `with_records`

    @property
    def token(self) -> str:
        """A hash that changes with the files, and with what is read of them."""
        identity = self.checksum, [each.name for each in self.formats], self.columns, self.records
        return xxh3_128_hexdigest(ascii(identity).encode())

    @property
    def versioned(self) -> bool:
        """Whether a change to any of the files would show without reading it."""
        return all(file.version.tag for file in self.contents)

    @property
    def files(self) -> int:
        return len(self.contents)

    @property
    def counted(self) -> bool:
        """Whether the partitions' `rows` are exact."""
        return all(format.counts_rows for format in self.formats)

    @cached_property
    def series(self) -> dict[str, FilePart]:
        """The first part in each series of shards, which shows how that series is written.

        A saved dataset may have a split without a file. It gets a part of another split, which has
        the same columns.
        """
        parts = {part.origin.series: part for part in reversed(list(self.parts()))}
        saved = folders_in(self.descriptions)
        stand_in = parts.get(min(saved & parts.keys(), default=""), next(self.parts()))
        return dict.fromkeys(saved, stand_in) | parts

    def parts(self) -> Iterator[FilePart]:
        return (part for partition in self.partitions for part in partition.parts)

    def having(self, columns: Iterable[str]) -> list[str]:
        """Those of `columns` that some file is known to have, without reading further in it."""
        return sorted(n for n in columns if any(n in c.fields for c in self.contents.values()))

    def require(self, columns: Iterable[str]) -> None:
        """Raise if a file has rows, but wholly lacks one of these columns or dotted paths."""
        wanted, formats = sorted(columns), {format.name: format for format in self.formats}

        def require_of(file: File) -> None:
            fields = self.contents[file].fields
            missing = [path for path in wanted if path not in fields]
            if missing := formats[self.contents[file].format].lacking(file, missing):
                names = sorted(path for path in fields if "." not in path)[:20]
                has = f" It has {', '.join(map(repr, names))}." if names else ""
                cause = f"{file} has no column {missing[0]!r}.{has}"
                raise MissingColumnError.of(cause, missing[0], fields, ", or leave the file out")

        doubtful = (
            file
            for file, each in self.contents.items()
            if not each.empty and not each.fields.issuperset(wanted)
        )
        concurrently(require_of, doubtful, SCANS)

    def require_of_doubtful(self, columns: Collection[str]) -> None:
        """As `require`, for the files whose header may be data. The error does not quote it."""
        for file, each in self.contents.items():
            require_despite_doubt(file, each.doubt, each.fields, columns)

    def require_writable(self, columns: Collection[str] | None = None) -> None:
        """Raise if one of these columns, or of all, has a type that writing would lose."""
        written = self.schema.names if columns is None else columns
        for file, contents in self.contents.items():
            for name, type in contents.unwritable.items():
                if name in written:
                    raise NeedsOptionError(
                        f"Column {name!r} of {file} has the type {type}, which would be written as "
                        f"plain bytes. Convert it, or choose the others with {SELECT}."
                    )

    def with_records(self, fields: Sequence[str], untyped: Collection[str] = ()) -> Self:
        """The same corpus, set up for rows that will be written in the format that they have.

        Only `fields` of each record are parsed, and its bytes come along in the column `RECORD`.
        Name a nested field by its dotted path, which leaves the rest of its parent unparsed too.

        Each format keeps its own columns, and so does each configuration of a dataset. Only
        `fields` must agree between them. If the user chose `columns`, all have just those, and JSON
        records are encoded anew. Numbers in the `untyped` fields may be read as their text, which
        saves reading all records to settle their type.
        """
        groups: dict[str, list[File]] = {}
        for file, each in self.contents.items():
            groups.setdefault(each.group, []).append(file)
        alike = self.columns or len(groups) == 1
        if alike and not any(each.uses_records(self.columns) for each in self.formats):
            return self
        untyped = untyped if len(groups) == 1 else ()  # other groups may have them as numbers
        formats = {format.name: format for format in self.formats}
        folders: dict[str, dict[str, FolderColumns]] = {name: {} for name in groups}
        for part in self.parts():
            folders[self.contents[part.file].group][part.origin.path] = part.origin.folders
        stored: dict[str, pa.Schema] = {}
        decoded = set[str]()  # the groups whose schema comes from their records
        for name, files in groups.items():
            format = formats[self.contents[files[0]].format]
            schema = self._record_schema(format, files, fields, folders[name].values(), untyped)
            if schema is None:
                schema = self._known_schema(files)
            else:
                decoded.add(name)
            if format.uses_records(self.columns):
                schema = schema.append(pa.field(RECORD, pa.large_binary()))
            stored[name] = schema
        examples = {name: str(files[-1]) for name, files in groups.items()}
        own = {
            name: each if self.columns else with_folder_columns(each, folders[name])
            for name, each in stored.items()
        }
        schema, own = side_by_side(own, examples, fields)

        def retyped(part: FilePart) -> FilePart:
            name, origin = self.contents[part.file].group, part.origin
            if name in decoded:
                implied = (k for k in origin.folders if k not in stored[name].names)
                origin = replace(origin, folder_columns=tuple(implied))
                part = replace(part, origin=origin, inferred=stored[name])
            return replace(part, schema=own[name])

        partitions = (FilePartition.of(map(retyped, p.parts), schema) for p in self.partitions)
        return replace(self, schema=schema, partitions=tuple(partitions), records=tuple(fields))

    def _record_schema(
        self,
        format: Format,
        files: list[File],
        fields: Sequence[str],
        folders: Iterable[FolderColumns],
        untyped: Collection[str],
    ) -> pa.Schema | None:
        """The types of `fields` in the records of `files`, or None if its types are known already.

        `folders` are those of the files. The records may lack a field that a folder gives.
        """
        if self.columns:
            return None
        keys = {key for each in folders for key in each}
        for name in fields:  # some may be in other files alone
            if not any(name in self.contents[file].fields for file in files):
                keys.update(self.having([name]))
        wanted = set(fields) - keys
        files = sorted(files, key=lambda f: not self.contents[f].fields >= wanted)
        schema = format.record_schema(files, fields, keys, set(untyped) - keys)
        return None if schema is None else format.storable(schema)

    def _known_schema(self, files: list[File]) -> pa.Schema:
        """The columns that the user chose, or else all that these files have."""
        if self.columns:
            return pa.schema(map(self.schema.field, dict.fromkeys(self.columns)))
        return unify((str(file), self.contents[file].schema) for file in files)


def require_despite_doubt(
    file: File, doubt: str, present: Collection[str], wanted: Iterable[str]
) -> None:
    """Raise with the advice in `doubt`, if there is any and a `wanted` column is not `present`."""
    for name in sorted(wanted) if doubt else ():
        if name not in present:
            raise NeedsOptionError(f"{file} has no column {name!r}. {doubt}")
