"""What JSON Lines and JSON arrays share: everything but how records are set apart."""

import json
from abc import abstractmethod
from codecs import BOM_UTF8
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import Any, Self, TypeVar

import pyarrow as pa

from daskdedup.errors import did_you_mean
from daskdedup.files.batch import RECORD, Batch, Origin
from daskdedup.files.concurrency import SCANS, concurrently
from daskdedup.files.errors import MissingColumnError
from daskdedup.files.formats.base import RecordFormat, Span
from daskdedup.files.formats.json_batch import RawBatch
from daskdedup.files.formats.json_decode import (
    JSON_TEXT,
    MAX_FIELDS,
    Slices,
    Values,
    loosest,
)
from daskdedup.files.formats.json_encode import edit, encode_rows
from daskdedup.files.formats.json_field import field_advice
from daskdedup.files.formats.json_types import RunType, agreeing
from daskdedup.files.schemas import ONLY_NAN, unify
from daskdedup.files.storage.file import File
from daskdedup.files.tables import leaves, map_leaves, no_columns, paths
from daskdedup.text.arrow import offsets_of

SEARCH_BYTES = 2**30  # how far to look for a named field before giving up
UNSETTLED = {pa.null(), ONLY_NAN}  # types that later records may change

T = TypeVar("T")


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
        for runs in self._sampled(file, lambda records: records.infer(wanted), mend=True):
            found = {path for _, type in runs for path in paths(type)}
            if not (missing := [path for path in missing or wanted if path not in found]):
                break
        return missing or []

    def infer_schemas(
        self, files: Sequence[File], wanted: Collection[str] | None
    ) -> list[pa.Schema]:
        scans = concurrently(lambda file: self._types(file, wanted, False), files, SCANS)
        return list(map(unify, agreeing(scans, files)))

    def record_schema(
        self,
        files: Sequence[File],
        wanted: Collection[str],
        optional: Collection[str],
        untyped: Collection[str],
    ) -> pa.Schema:
        """Stops reading once every field has been seen, if all are strings.

        No other type merges with a string, so later records could not change the schema. With any
        other type, all records are read, unless it is a number that may stay JSON text.
        """
        schema, searched, known = pa.schema([]), 0, dict[str, None]()
        seen: list[RunType] = []

        def infer(records: Values) -> pa.DataType:
            type = records.infer(wanted)
            if len(known) < MAX_FIELDS and not set(wanted) <= {*paths(type), *optional}:
                known.update(dict.fromkeys(records.paths()))
            return type

        for runs in (runs for file in files for runs in self._sampled(file, infer, mend=True)):
            seen += (RunType(str(raw.file), type, len(raw.slices.bounds)) for raw, type in runs)
            schema = unify(agreeing([seen], files, loosest)[0], loosest, named=True)
            seen = [RunType("earlier records", pa.struct(schema), sum(each.rows for each in seen))]
            found = dict(leaves(schema))
            present = {*paths(schema), *optional}
            missing = [path for path in wanted if path not in present]
            searched += sum(int(raw.slices.sizes.sum()) for raw, _ in runs)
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
        numbers = {p for p in untyped if found.get(p) in (pa.int64(), pa.float64())}
        types = {type for path, type in found.items() if path not in numbers}
        if types <= {pa.string(), *UNSETTLED} and set(found) <= set(wanted):
            schema = pa.schema(_as_json_text(field, field.name, numbers) for field in schema)
        else:
            scans = concurrently(lambda file: self._types(file, wanted, True), files, SCANS)
            schema = unify(chain(*agreeing(scans, files, loosest)), loosest, named=True)
        return _retype(schema, dict.fromkeys(UNSETTLED, pa.string()))

    def storable(self, schema: pa.Schema) -> pa.Schema:
        """Parquet has no struct without fields, so objects that are always empty become maps."""
        empty = pa.map_(pa.string(), pa.string())
        return _retype(schema, {pa.struct([]): empty, ONLY_NAN: pa.float64()})

    def read(self, file: File, span: Span, schema: pa.Schema, origin: Origin) -> Iterator[Batch]:
        fields = [field for field in schema if field.name not in origin.folder_columns]
        kept = origin.schema is not None and RECORD in origin.schema.names

        def decode(records: Values) -> pa.Table:
            if file.rejects and not kept:  # inference has skipped a record for which this fails
                records.infer(schema.names if origin.selected else None)
            table = no_columns(len(records))
            for field in fields:
                if field.name == RECORD:
                    column = records.texts.view(field.type)
                else:
                    checked = field.name in origin.checked
                    column = replace(records.member(field.name), checked=checked).decode(field.type)
                table = table.append_column(field, column)
            return table

        for raw in self._raw_batches(file, span):
            runs = raw.parsed(decode, mend=kept)
            tables = [table for _, table in runs] or [no_columns(0)]
            table = pa.concat_tables(tables).combine_chunks() if len(tables) > 1 else tables[0]
            place = partial(_place_among, [(run.place, len(each)) for run, each in runs])
            yield Batch(table, origin, place, validated=True)

    def _sampled(
        self, file: File, use: Callable[[Values], T], mend: bool
    ) -> Iterator[list[tuple[RawBatch, T]]]:
        """What `RawBatch.parsed` gives for each batch that has any record that can be read."""
        with file.skipping_damage():
            yield from filter(None, (raw.parsed(use, mend) for raw in self._raw_batches(file)))

    def _types(self, file: File, wanted: Collection[str] | None, mend: bool) -> list[RunType]:
        """The type of each run of a file's records."""
        runs = chain.from_iterable(self._sampled(file, lambda each: each.infer(wanted), mend))
        return [
            RunType(f"{file} from {raw.place(0)}" if n else str(file), type, len(raw.slices.bounds))
            for n, (raw, type) in enumerate(runs)
        ]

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


def _place_among(runs: Sequence[tuple[Callable[[int], str], int]], row: int) -> str:
    """Where a row is, among runs that each come with their `place` and their number of rows."""
    for place, rows in runs:
        if row < rows:
            return place(row)
        row -= rows
    raise IndexError(row)


def _paths(value: Any, rename: Mapping[str, str]) -> Iterator[str]:
    for key, inner in value.items() if isinstance(value, dict) else ():
        yield (name := rename.get(key, key))
        yield from (f"{name}.{path}" for path in _paths(inner, {}))


def _as_json_text(field: pa.Field, path: str, chosen: Collection[str]) -> pa.Field:
    """The field at `path`, with JSON text as the type of the `chosen` paths in it."""
    if pa.types.is_struct(field.type):
        inner = (_as_json_text(each, f"{path}.{each.name}", chosen) for each in field.type)
        return field.with_type(pa.struct(inner))
    return field.with_type(JSON_TEXT) if path in chosen else field


def _retype(schema: pa.Schema, types: Mapping[pa.DataType, pa.DataType]) -> pa.Schema:
    return pa.schema(
        field.with_type(map_leaves(field.type, lambda type: types.get(type, type)))
        for field in schema
    )
