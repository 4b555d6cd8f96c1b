"""JSON files that hold one array of objects, alone or in a field of an object, read as a stream."""

import re
from collections.abc import Generator, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from io import BytesIO
from itertools import islice
from typing import IO, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from _daskdedup.json import scanner
from daskdedup.errors import DataError
from daskdedup.files.batch import Origin
from daskdedup.files.errors import NeedsOptionError
from daskdedup.files.formats.base import Layout, Span, estimate
from daskdedup.files.formats.json_batch import RawBatch
from daskdedup.files.formats.json_decode import Slices
from daskdedup.files.formats.json_encode import TEXT, join
from daskdedup.files.formats.json_field import OBJECT, FieldWalk, is_one_object, require_whole
from daskdedup.files.formats.json_records import JsonRecords, bytes_of, records_of
from daskdedup.files.formats.options import TextOptions
from daskdedup.files.storage.file import HEAD_BYTES, File

OPENING = re.compile(rb"(?:\xef\xbb\xbf)?\s*\[(?=\s*([{\]]))")


@dataclass(frozen=True)
class JsonArray(JsonRecords):
    records_field: str | None = None  # that holds the array, in the files that are one object
    # Such a file, once it is configured. Its output gets all that surrounds the records from it.
    enclosing: File | None = field(default=None, compare=False)

    name = "json"
    title = "JSON"
    suffixes = vague_suffixes = (".json",)

    def recognises(self, head: bytes) -> bool:
        return OPENING.match(head) is not None

    def claims(self, file: File, options: TextOptions) -> bool:
        return options.field is not None and is_one_object(file)

    def configured(self, file: File, options: TextOptions) -> Self:
        enclosing = replace(file, content=None) if self.claims(file, options) else None
        return replace(self, records_field=options.field, enclosing=enclosing)

    def inspect(self, file: File) -> Layout:
        """Only a read from the start can tell where records begin, so there is one span."""
        start, whole = estimate(file, b"}", file.sizes.first_record_bytes)
        if self.enclosing:
            with file.decompressed(0, HEAD_BYTES) as stream:
                opening = self._opening(file, stream)
        else:
            opening = self._opening(file, BytesIO(start))
        if opening[1] == b"]" and file.size == file.head_bytes:
            whole = Span(0, 0, 0, 0)
        return Layout([whole], fields=self._first_fields(opening.string[opening.end() :]))

    def sink(self, stream: IO[bytes], origin: Origin) -> "JsonArraySink":
        before, after = b"[", b"\n"
        if self.enclosing:
            with self.enclosing.decompressed() as source:
                opening = self._opening(self.enclosing, source)
                before = opening.string[: opening.end()]
                after = _exhausted(self._elements(self.enclosing, source, opening))
        return JsonArraySink(stream, origin, before, after)

    def _raw_batches(self, file: File, span: Span | None = None) -> Iterator[RawBatch]:
        with file.decompressed() as stream:
            yield from self._elements(file, stream, self._opening(file, stream))

    def _opening(self, file: File, stream: IO[bytes]) -> re.Match[bytes]:
        """Read past the bracket before the records. The match's `string` is all that was read."""
        walk, start = FieldWalk(file, stream), 0
        walk.reach(start)
        if self.records_field is not None and OBJECT.match(walk.data):
            start = walk.find(self.records_field)
        if opening := OPENING.match(walk.data, start):
            return opening
        if start:
            raise NeedsOptionError(
                f"{file} has no array of objects in its field {self.records_field!r}. Set --field "
                "(field=) to the one that holds its records."
            )
        raise DataError(
            f"{file} does not start with an array of JSON objects in UTF-8. Convert it."
        )

    def _elements(
        self, file: File, stream: IO[bytes], opening: re.Match[bytes]
    ) -> Generator[RawBatch, None, bytes]:
        """Yields the records that follow `opening`, and returns what follows their array."""
        sizes, closed, first = file.sizes, opening[1] == b"]", 0
        data = opening.string[opening.end(1) if closed else opening.end() :]
        while not closed:
            size = len(data)
            data += stream.read(max(sizes.batch_bytes - size, size))
            bounds, used = scanner.elements(data)
            if not used and (size == len(data) or len(data) > sizes.most_record_bytes):
                raise _unreadable(file, first, data)
            for row in range(0, len(bounds), sizes.batch_rows):
                slices = Slices(np.frombuffer(data, np.uint8), bounds[row : row + sizes.batch_rows])
                yield RawBatch(
                    file, slices, "record", partial(_place, first + row), dict(self.rename)
                )
            closed, data = data.endswith(b"]", 0, used), data[used:]
            first += len(bounds)
        rest = iter(partial(stream.read, 2**20), b"")
        if opening.start():
            data += b"".join(islice(rest, (sizes.most_record_bytes >> 20) + 1))
            require_whole(file, opening.string[: opening.end()], data)
        elif data.strip() or any(map(bytes.strip, rest)):
            raise DataError(
                f"{file} goes on after its array has ended. It must hold one array of objects, "
                "or one object on each line."
            )
        return data


def _exhausted(generator: Generator[RawBatch, None, bytes]) -> bytes:
    """What the generator returns."""
    while True:
        try:
            next(generator)
        except StopIteration as end:
            return bytes(end.value)


def _unreadable(file: File, row: int, data: bytes) -> DataError:
    """The error for the record `row`, which should be at the start of `data` and is not whole."""
    start = data[:999].lstrip()[:40].decode(errors="replace")
    if start.startswith("]"):
        return DataError(f"{file} has a comma after its last record. Remove that comma.")
    return DataError(
        f"{file}, {_place(row, 0)} is not valid JSON, is not followed by a comma or the closing "
        f"bracket, or has over {file.sizes.most_record_bytes >> 20} MB. It starts {start!r}. "
        "Repair it."
    )


def _place(first: int, row: int) -> str:
    return f"record {first + row + 1:,}"


class JsonArraySink:
    """Writes one array. A record keeps its indentation, or else gets a line of its own."""

    def __init__(self, stream: IO[bytes], origin: Origin, before: bytes, after: bytes) -> None:
        """`before` is all up to the opening bracket, and `after` all that follows the array."""
        self._stream, self._origin, self._after, self._empty = stream, origin, after, True
        stream.write(before)

    def write(self, table: pa.Table) -> None:
        for records in records_of(table, self._origin):
            commas = pc.if_else(pc.starts_with(records, "{"), ",\n", ",").cast(TEXT)
            self._stream.write(bytes_of(join(commas, records))[self._empty :])
            self._empty = False

    def close(self) -> None:
        self._stream.write(b"\n]" + self._after)
