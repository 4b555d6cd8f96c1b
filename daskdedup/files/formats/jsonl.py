"""JSON Lines files, plain or compressed, read and written as a stream."""

import json
from codecs import BOM_UTF8
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from math import ceil
from typing import IO, Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from _daskdedup.json import scanner
from daskdedup.errors import DataError, did_you_mean
from daskdedup.files.batch import BATCH_BYTES, BATCH_ROWS, RECORD, Batch, Origin
from daskdedup.files.file import HEAD_BYTES, File
from daskdedup.files.formats.base import Layout, RecordFormat, Span
from daskdedup.files.formats.json_decode import MAX_FIELDS, RENAMED_TWICE, BadRecord, Values
from daskdedup.files.formats.json_encode import edit, encode_rows, join
from daskdedup.files.location import concurrently
from daskdedup.files.schemas import ONLY_NAN, unify
from daskdedup.files.tables import leaves, map_leaves, no_columns, paths

MAX_LINE_BYTES = 256 * 2**20
SPAN_BYTES = 4 * 2**20  # a plain file can be split at every multiple of this
FIRST_LINE_BYTES = 2**20  # up to this length, a file's first record shows some of its fields
SEARCH_BYTES = 2**30  # how far to look for a named field before giving up
UNSETTLED = {pa.null(), ONLY_NAN}  # types that later records may change
SCANS = 8  # files parsed at once, each with a batch in memory


@dataclass(frozen=True)
class Block:
    """Consecutive records of a file."""

    file: File
    texts: pa.LargeStringArray
    place: Callable[[int], str]
    rename: Mapping[str, str]

    @contextmanager
    def parsed(self, mend: bool) -> Iterator[Values]:
        try:
            records = Values.records(self.texts, mend)
            yield records.renamed(self.rename) if self.rename else records
        except BadRecord as bad:
            cure = "Repair or remove that line"
            if bad.cause.endswith(RENAMED_TWICE):
                cure = "Rename the other too"
            elif bad.field:
                cure += ", or leave the field out"
            raise DataError(f"{self.file}, {self.place(bad.row)}: {bad.cause}. {cure}.") from None


@dataclass(frozen=True)
class JsonLines(RecordFormat):
    rename: tuple[tuple[str, str], ...] = ()

    name = "jsonl"
    title = "JSON Lines"
    suffixes = (".jsonl", ".ndjson", ".json")
    compressible = True

    def recognises(self, head: bytes) -> bool:
        return head.removeprefix(BOM_UTF8).lstrip()[:1] in (b"{", b"")

    def inspect(self, file: File) -> Layout:
        """Estimate a file's size from its start."""
        size = rows = 0
        start = b""
        for block in file.head():
            if not size and not self.recognises(block):
                raise DataError(
                    f"{file} does not start with a JSON object. It must be UTF-8 with one object "
                    "on each line, and compressed only as its suffix says (.gz or .zst)."
                )
            if not rows and size < FIRST_LINE_BYTES:
                start += block
            size, rows = size + len(block), rows + block.count(b"\n")
        size_rate, row_rate = (n / max(min(file.size, HEAD_BYTES), 1) for n in (size, rows + 1))
        cuts = [0] if file.compression else range(0, file.size or 1, SPAN_BYTES)
        spans = [
            Span(start, stop, ceil((stop - start) * row_rate), ceil((stop - start) * size_rate))
            for start, stop in pairwise([*cuts, file.size])
        ]
        fields: frozenset[str] = frozenset()
        with suppress(ValueError, RecursionError):  # a full read will tell
            fields = frozenset(_paths(json.loads(start.partition(b"\n")[0]), dict(self.rename)))
        return Layout(spans, fields=fields)

    def renaming(self, rename: Mapping[str, str]) -> Self:
        return replace(self, rename=tuple(rename.items()))

    def lacking(self, file: File, wanted: Collection[str]) -> list[str]:
        missing = None
        for block in self._blocks(file):
            with block.parsed(mend=True) as records:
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
                f"No input has a record with fields, {files[0]} included. Check the path."
            )
        return schemas

    def record_schema(
        self, files: Sequence[File], wanted: Collection[str], optional: Collection[str]
    ) -> pa.Schema:
        """A string settles its field, since no other type would be merged with it."""
        schema, searched, known = pa.schema([]), 0, dict[str, None]()
        for block in (block for file in files for block in self._blocks(file)):
            with block.parsed(mend=True) as records:
                schema = unify(
                    [("earlier lines", schema), (str(block.file), records.infer(wanted))]
                )
                found = dict(leaves(schema))
                missing = [
                    path
                    for path in wanted
                    if path not in set(paths(schema)) and path not in optional
                ]
                if missing and len(known) < MAX_FIELDS:
                    known |= dict.fromkeys(records.paths())
            searched += block.texts.nbytes
            types = set(found.values())
            if searched > SEARCH_BYTES or (not missing and not types & UNSETTLED):
                break
        else:
            if not searched:
                return pa.schema((path, pa.string()) for path in wanted if path not in optional)
        if missing:
            scope = "No record" if searched <= SEARCH_BYTES else "No record in the first gigabyte"
            raise DataError(
                f"{scope} has a field {missing[0]!r}.{did_you_mean(missing[0], known)} "
                f"The fields are {', '.join(map(repr, list(known)[:50])) or 'none'}. "
                "To give one of them that name, use --rename (rename=)."
            )
        if types - {pa.string(), *UNSETTLED} or not set(found) <= set(wanted):
            scans = concurrently(lambda file: list(self._schemas(file, wanted, True)), files, SCANS)
            schema = unify(each for scan in scans for each in scan)
        return _retype(schema, dict.fromkeys(UNSETTLED, pa.string()))

    def storable(self, schema: pa.Schema) -> pa.Schema:
        """Parquet has no struct without fields, so objects that are always empty become maps."""
        empty = pa.map_(pa.string(), pa.string())
        return _retype(schema, {pa.struct([]): empty, ONLY_NAN: pa.float64()})

    def read(self, file: File, span: Span, schema: pa.Schema, origin: Origin) -> Iterator[Batch]:
        fields = [field for field in schema if field.name not in origin.folder_columns]
        kept = origin.schema is not None and RECORD in origin.schema.names
        for block in self._blocks(file, span):
            table = no_columns(len(block.texts))
            with block.parsed(mend=kept) as records:
                for field in fields:
                    if field.name == RECORD:
                        column = records.texts.view(field.type)
                    else:
                        column = records.member(field.name).decode(field.type)
                    table = table.append_column(field, column)
            yield Batch(table, origin, block.place)

    def sink(self, stream: IO[bytes], origin: Origin) -> "JsonLinesSink":
        return JsonLinesSink(stream, origin)

    def _schemas(
        self, file: File, wanted: Collection[str] | None, mend: bool
    ) -> Iterator[tuple[str, pa.StructType]]:
        for number, block in enumerate(self._blocks(file)):
            with block.parsed(mend) as records:
                type = records.infer(wanted)
            yield f"{file} from {block.place(0)}" if number else str(file), type

    def _blocks(self, file: File, span: Span | None = None) -> Iterator[Block]:
        """The records on the lines that start within `span`."""
        start, left = 0, float("inf")
        if span and not file.compression:
            start, left = span.start, span.stop - span.start
        with file.decompressed(max(start - 1, 0), start + left + 2**16) as stream:
            if start:
                skipped = len(stream.readline(int(left) + 1)) - 1
                start, left = start + skipped, left - skipped
            first = 0
            while left > 0 and (data := stream.read(int(min(left, BATCH_BYTES)))):
                if not data.endswith(b"\n"):
                    room = MAX_LINE_BYTES - (len(data) - data.rfind(b"\n") - 1)
                    if len(rest := stream.readline(room + 2)) - rest.endswith(b"\n") > room:
                        line = _place(file, start, np.array([first + data.count(b"\n")]), 0)
                        raise DataError(
                            f"{file}, {line} is longer than the limit of {MAX_LINE_BYTES >> 20} "
                            "MB. Split that document, or leave it out."
                        )
                    data += rest
                    del rest
                texts, numbers, count = scanner.lines(data)
                left -= len(data)
                del data
                for row in range(0, len(texts), BATCH_ROWS):
                    rows = slice(row, row + BATCH_ROWS)
                    place = partial(_place, file, start, first + numbers[rows])
                    yield Block(file, texts[rows], place, dict(self.rename))
                first += count


def _paths(value: Any, rename: Mapping[str, str]) -> Iterator[str]:
    for key, inner in value.items() if isinstance(value, dict) else ():
        yield (name := rename.get(key, key))
        yield from (f"{name}.{path}" for path in _paths(inner, {}))


def _retype(schema: pa.Schema, types: Mapping[pa.DataType, pa.DataType]) -> pa.Schema:
    return pa.schema(
        field.with_type(map_leaves(field.type, lambda type: types.get(type, type)))
        for field in schema
    )


def _place(file: File, start: int, numbers: NDArray[np.int64], row: int) -> str:
    """Only an error pays for counting the lines before the span."""
    blocks = (file.fetch(at, min(at + BATCH_BYTES, start)) for at in range(0, start, BATCH_BYTES))
    before = sum(block.count(b"\n") for block in blocks)
    return f"line {before + numbers[row] + 1}"


class JsonLinesSink:
    def __init__(self, stream: IO[bytes], origin: Origin) -> None:
        self._origin = origin
        self._stream = stream

    def write(self, table: pa.Table) -> None:
        for columns in table.to_batches():
            if len(columns):
                lines = join(self._records(columns), "\n")
                self._stream.write(lines.buffers()[2][: pc.sum(pc.binary_length(lines)).as_py()])

    def close(self) -> None:
        pass

    def _records(self, columns: pa.RecordBatch) -> pa.LargeStringArray:
        if RECORD not in columns.schema.names:
            return encode_rows(columns)
        records = Values.records(columns[RECORD].view(pa.large_string()), mend=True)
        return edit(records, columns.drop_columns(RECORD), self._origin)
