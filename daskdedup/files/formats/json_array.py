"""JSON files that hold one array of objects, as fine-tuning sets do, read as a stream."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from _daskdedup.json import scanner
from daskdedup.errors import DataError
from daskdedup.files.batch import Origin
from daskdedup.files.formats.base import Layout, Span, estimate
from daskdedup.files.formats.json_decode import Slices
from daskdedup.files.formats.json_encode import TEXT, join
from daskdedup.files.formats.json_records import JsonRecords, RawBatch, bytes_of, records_of
from daskdedup.files.storage.file import File

OPENING = re.compile(rb"(?:\xef\xbb\xbf)?\s*\[(?=\s*([{\]]))")


@dataclass(frozen=True)
class JsonArray(JsonRecords):
    name = "json"
    title = "JSON"
    suffixes = vague_suffixes = (".json",)

    def recognises(self, head: bytes) -> bool:
        return OPENING.match(head) is not None

    def inspect(self, file: File) -> Layout:
        """Only a read from the start can tell where records begin, so there is one span."""
        start, whole = estimate(file, b"}", file.sizes.first_record_bytes)
        opening = _opening(file, start)
        if opening[1] == b"]" and file.size == file.head_bytes:
            whole = Span(0, 0, 0, 0)
        return Layout([whole], fields=self._first_fields(start[opening.end() :]))

    def sink(self, stream: IO[bytes], origin: Origin) -> "JsonArraySink":
        return JsonArraySink(stream, origin)

    def _raw_batches(self, file: File, span: Span | None = None) -> Iterator[RawBatch]:
        sizes = file.sizes
        with file.decompressed() as stream:
            opening = _opening(file, data := stream.read(sizes.first_record_bytes))
            closed, first = opening[1] == b"]", 0
            data = data[opening.end(1) if closed else opening.end() :]
            del opening
            while not closed:
                size = len(data)
                data += stream.read(max(sizes.batch_bytes - size, size))
                bounds, used = scanner.elements(data)
                if not used and (size == len(data) or len(data) > sizes.most_record_bytes):
                    raise _unreadable(file, first, data)
                for row in range(0, len(bounds), sizes.batch_rows):
                    slices = Slices(
                        np.frombuffer(data, np.uint8), bounds[row : row + sizes.batch_rows]
                    )
                    place = partial(_place, first + row)
                    yield RawBatch(file, slices, "record", place, dict(self.rename))
                closed, data = data.endswith(b"]", 0, used), data[used:]
                first += len(bounds)
            if data.strip() or any(map(bytes.strip, iter(partial(stream.read, 2**20), b""))):
                raise DataError(
                    f"{file} goes on after its array has ended. It must hold one array of objects, "
                    "or one object on each line."
                )


def _opening(file: File, start: bytes) -> re.Match[bytes]:
    if opening := OPENING.match(start):
        return opening
    raise DataError(f"{file} does not start with an array of JSON objects in UTF-8. Convert it.")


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

    def __init__(self, stream: IO[bytes], origin: Origin) -> None:
        self._stream, self._origin, self._empty = stream, origin, True
        stream.write(b"[")

    def write(self, table: pa.Table) -> None:
        for records in records_of(table, self._origin):
            commas = pc.if_else(pc.starts_with(records, "{"), ",\n", ",").cast(TEXT)
            self._stream.write(bytes_of(join(commas, records))[self._empty :])
            self._empty = False

    def close(self) -> None:
        self._stream.write(b"\n]\n")
