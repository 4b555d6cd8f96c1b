"""What JSON Lines and JSON arrays share: everything but how records are set apart."""

import json
from abc import abstractmethod
from codecs import BOM_UTF8
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import pyarrow as pa

from daskdedup.errors import DataError, did_you_mean
from daskdedup.files.batch import RECORD, Batch, Origin
from daskdedup.files.concurrency import concurrently
from daskdedup.files.errors import SELECT, MissingColumnError, NeedsOptionError
from daskdedup.files.formats.base import RecordFormat, Span
from daskdedup.files.formats.json_decode import (
    MAX_FIELDS,
    BadRecord,
    MalformedRecord,
    RenamedTwice,
    Slices,
    Values,
    loosest,
)
from daskdedup.files.formats.json_encode import edit, encode_rows
from daskdedup.files.formats.json_field import field_advice
from daskdedup.files.schemas import ONLY_NAN, unify
from daskdedup.files.storage.file import File
from daskdedup.files.tables import leaves, map_leaves, no_columns, paths
from daskdedup.text.arrow import offsets_of

SEARCH_BYTES = 2**30  # how far to look for a named field before giving up
UNSETTLED = {pa.null(), ONLY_NAN}  # types that later records may change
SCANS = 8  # files parsed at once, each with a batch in memory


@dataclass(frozen=True)
class RawBatch:
    """Consecutive records of a file, not yet parsed."""

    file: File
    slices: Slices
    unit: Literal["line", "record"]  # what errors count, to say where a record is
    place: Callable[[int], str]  # of a row, as in "line 7"
    rename: Mapping[str, str]

    @contextmanager
    def parsed(self, mend: bool) -> Iterator[Values]:
        """The records, with `mend` as in `Values`. An error in the block names its place."""
        try:
            records = Values.records(self.slices, mend)
            yield records.renamed(self.rename) if self.rename else records
        except BadRecord as bad:
            raise self._error(bad, mend) from None

    def _error(self, bad: BadRecord, mend: bool) -> DataError:
        cause = f"{self.file}, {self.place(bad.row)}: {bad.cause}"
        if isinstance(bad, MalformedRecord) and self.unit == "line":
            cause += " on one line"
        cure = f"Repair or remove that {self.unit}"
        if isinstance(bad, RenamedTwice):
            cure = "Rename the other too"
        elif bad.field and not mend:
            return NeedsOptionError(f"{cause}. {cure}, or leave the field out with {SELECT}.")
        elif b"}\r{" in self.slices.data[slice(*self.slices.bounds[bad.row])].tobytes():
            cure = "Its records end in CR alone. Save the file with LF or CRLF line endings"
        return DataError(f"{cause}. {cure}.")


@dataclass(frozen=True)
class JsonRecords(RecordFormat):
    rename: tuple[tuple[str, str], ...] = ()

    compressible = True

    @abstractmethod
    def _raw_batches(self, file: File, span: Span | None = None) -> Iterator[RawBatch]:
        """The records of a span, or of the whole file."""

    def renaming(self, rename: Mapping[str, str]) -> Self:
        return replace(self, rename=tuple(rename.items()))

    def lacking(self, file: File, wanted: Collection[str]) -> list[str]:
        missing = None
        for raw in self._raw_batches(file):
            with raw.parsed(mend=True) as records:
                found = set(paths(records.infer(missing or wanted)))
            if not (missing := [path for path in missing or wanted if path not in found]):
                break
        return missing or []

    def infer_schemas(
        self, files: Sequence[File], wanted: Collection[str] | None
    ) -> list[pa.Schema]:
        schemas = concurrently(lambda file: unify(self._schemas(file, wanted, False)), files, SCANS)
        if wanted is None and not any(schema.names for schema in schemas):
            raise DataError(
                f"No input has a record with fields, {files[0]} included. Check the path. A job "
                "writes such an empty file if it has no rows for a folder."
            )
        return schemas

    def record_schema(
        self, files: Sequence[File], wanted: Collection[str], optional: Collection[str]
    ) -> pa.Schema:
        """Stops reading once every field has been seen, if all are strings.

        No other type merges with a string, so later records could not change the schema. With any
        other type, all records are read.
        """
        schema, searched, known = pa.schema([]), 0, dict[str, None]()
        for raw in (raw for file in files for raw in self._raw_batches(file)):
            with raw.parsed(mend=True) as records:
                schema = unify(
                    [("earlier records", schema), (str(raw.file), records.infer(wanted))],
                    loosest,
                    named=True,
                )
                found = dict(leaves(schema))
                missing = [
                    path
                    for path in wanted
                    if path not in set(paths(schema)) and path not in optional
                ]
                if missing and len(known) < MAX_FIELDS:
                    known |= dict.fromkeys(records.paths())
            searched += int(raw.slices.sizes.sum())
            types = set(found.values())
            if searched > SEARCH_BYTES or (not missing and not types & UNSETTLED):
                break
        else:
            if not searched:
                return pa.schema((path, pa.string()) for path in wanted if path not in optional)
        if missing:
            scope = "No record" if searched <= SEARCH_BYTES else "No record in the first gigabyte"
            raise MissingColumnError.of(
                f"{files[0]}{' and others' * (len(files) > 1)}: "
                f"{scope} has a field {missing[0]!r}.{did_you_mean(missing[0], known)} "
                f"The fields are {', '.join(map(repr, list(known)[:50])) or 'none'}."
                f"{field_advice(files[0])}",
                missing[0],
                known,
            )
        if types - {pa.string(), *UNSETTLED} or not set(found) <= set(wanted):
            scans = concurrently(lambda file: list(self._schemas(file, wanted, True)), files, SCANS)
            schema = unify((each for scan in scans for each in scan), loosest, named=True)
        return _retype(schema, dict.fromkeys(UNSETTLED, pa.string()))

    def storable(self, schema: pa.Schema) -> pa.Schema:
        """Parquet has no struct without fields, so objects that are always empty become maps."""
        empty = pa.map_(pa.string(), pa.string())
        return _retype(schema, {pa.struct([]): empty, ONLY_NAN: pa.float64()})

    def read(self, file: File, span: Span, schema: pa.Schema, origin: Origin) -> Iterator[Batch]:
        fields = [field for field in schema if field.name not in origin.folder_columns]
        kept = origin.schema is not None and RECORD in origin.schema.names
        for raw in self._raw_batches(file, span):
            table = no_columns(len(raw.slices.bounds))
            with raw.parsed(mend=kept) as records:
                for field in fields:
                    if field.name == RECORD:
                        column = records.texts.view(field.type)
                    else:
                        checked = field.name in origin.checked
                        column = replace(records.member(field.name), checked=checked).decode(
                            field.type
                        )
                    table = table.append_column(field, column)
            yield Batch(table, origin, raw.place, validated=True)

    def _schemas(
        self, file: File, wanted: Collection[str] | None, mend: bool
    ) -> Iterator[tuple[str, pa.StructType]]:
        """The type of each batch of a file's records, with the name by which errors call it."""
        for number, raw in enumerate(self._raw_batches(file)):
            with raw.parsed(mend) as records:
                type = records.infer(wanted)
            yield f"{file} from {raw.place(0)}" if number else str(file), type

    def _first_fields(self, start: bytes) -> frozenset[str]:
        """The dotted paths in a file's first record, if its `start` holds all of that record."""
        with suppress(ValueError, RecursionError):  # a later read reports a bad record
            text = start.removeprefix(BOM_UTF8).lstrip().decode(errors="replace")
            return frozenset(_paths(json.JSONDecoder().raw_decode(text)[0], dict(self.rename)))
        return frozenset()


def records_of(table: pa.Table, origin: Origin) -> Iterator[pa.LargeStringArray]:
    """The JSON of each row: its original bytes with any edits, if the table has `RECORD`."""
    for columns in filter(len, table.to_batches()):
        if RECORD not in columns.schema.names:
            yield encode_rows(columns)
            continue
        texts, fields = columns[RECORD].view(pa.large_string()), columns.drop_columns(RECORD)
        if fields.num_columns:
            texts = edit(Values.records(Slices.of(texts), mend=True), fields, origin)
        yield texts


def bytes_of(texts: pa.LargeStringArray) -> memoryview:
    """All the texts, end to end."""
    offsets = offsets_of(texts)
    return memoryview(texts.buffers()[2])[offsets[0] : offsets[-1]]


def _paths(value: Any, rename: Mapping[str, str]) -> Iterator[str]:
    for key, inner in value.items() if isinstance(value, dict) else ():
        yield (name := rename.get(key, key))
        yield from (f"{name}.{path}" for path in _paths(inner, {}))


def _retype(schema: pa.Schema, types: Mapping[pa.DataType, pa.DataType]) -> pa.Schema:
    return pa.schema(
        field.with_type(map_leaves(field.type, lambda type: types.get(type, type)))
        for field in schema
    )
