"""JSON Lines files, plain or compressed, read and written as a stream."""

from codecs import BOM_UTF8
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from _daskdedup.json import scanner
from daskdedup.errors import DataError
from daskdedup.files.batch import Origin
from daskdedup.files.errors import NeedsOptionError
from daskdedup.files.formats.base import Layout, Span, estimate
from daskdedup.files.formats.json_batch import RawBatch
from daskdedup.files.formats.json_decode import Slices
from daskdedup.files.formats.json_encode import join
from daskdedup.files.formats.json_field import field_advice
from daskdedup.files.formats.json_records import JsonRecords, bytes_of, records_of
from daskdedup.files.formats.line_spans import LinePlaces, cut, skip_to_line
from daskdedup.files.storage.file import File

LINE_ROOM = 2**18  # spare bytes in a batch's buffer, for the rest of its last line
NEWLINE, RETURN = ord("\n"), ord("\r")


@dataclass(frozen=True)
class JsonLines(JsonRecords):
    name = "jsonl"
    title = "JSON Lines"
    suffixes = (".jsonl", ".ndjson", ".json")
    vague_suffixes = (".json",)

    def recognises(self, head: bytes) -> bool:
        return head.removeprefix(BOM_UTF8).lstrip()[:1] in (b"{", b"")

    def inspect(self, file: File) -> Layout:
        """Estimate a file's size from its start."""
        start, whole = estimate(file, b"\n", file.sizes.first_record_bytes)
        if not (self.recognises(start) or (file.rejects and _has_an_object(start))):
            raise DataError(
                f"{file} does not start with a JSON object. It must be UTF-8 with one object on "
                "each line, and be compressed only as its suffix says. If it holds an array of "
                "objects, name it *.json or pass --input-format json."
            )
        first_line = start.removeprefix(BOM_UTF8).lstrip().partition(b"\n")
        goes_on = first_line[1] and scanner.value_end(first_line[0], 0) < 0
        if goes_on and (advice := field_advice(file)):
            raise NeedsOptionError(f"{file} is one JSON object on several lines.{advice}")
        return Layout(cut(file, whole), fields=self._first_fields(start))

    def sink(self, stream: IO[bytes], origin: Origin) -> "JsonLinesSink":
        return JsonLinesSink(stream, origin)

    def _raw_batches(self, file: File, span: Span | None = None) -> Iterator[RawBatch]:
        """The records on the lines that start within `span`."""
        sizes, start, left = file.sizes, 0, float("inf")
        if span and not file.compression:
            start, left = span.start, span.stop - span.start
        with file.decompressed(max(start - 1, 0), start + left + 2**16) as stream:
            start, left = skip_to_line(stream, start, left)
            first, places = 0, LinePlaces(file, start)
            while left > 0:
                room = pa.allocate_buffer(int(min(left, sizes.batch_bytes)) + LINE_ROOM)
                data = np.frombuffer(room, np.uint8)
                if not (size := stream.readinto(data[:-LINE_ROOM])):  # type: ignore[attr-defined]
                    break
                rest = (
                    b""
                    if data[size - 1] == NEWLINE
                    else stream.readline(sizes.most_record_bytes + 2)
                )
                data = _extended(data, size, rest)
                del rest
                bounds, numbers, count = scanner.lines(data)
                if len(bounds) and bounds[-1, 1] - bounds[-1, 0] > sizes.most_record_bytes:
                    raise places.too_long(first + numbers[-1], field_advice(file))
                for row in range(0, len(bounds), sizes.batch_rows):
                    rows = slice(row, row + sizes.batch_rows)
                    place = places.of(first + numbers[rows])
                    yield RawBatch(
                        file, Slices(data, bounds[rows]), "line", place, dict(self.rename)
                    )
                first, left = first + count, left - len(data)


def _has_an_object(start: bytes) -> bool:
    """Whether any of these lines is an object, so that only some records may be broken."""
    data = np.frombuffer(start, np.uint8)
    return bool(scanner.are_objects(data, scanner.lines(data)[0]).any())


def _extended(data: NDArray[np.uint8], size: int, rest: bytes) -> NDArray[np.uint8]:
    """The first `size` bytes, and then `rest`. They are copied only if there is no room."""
    if size + len(rest) > len(data):
        return np.concatenate([data[:size], np.frombuffer(rest, np.uint8)])
    data[size : size + len(rest)] = np.frombuffer(rest, np.uint8)
    return data[: size + len(rest)]


@dataclass(frozen=True)
class JsonLinesSink:
    stream: IO[bytes]
    origin: Origin

    def write(self, table: pa.Table) -> None:
        for records in records_of(table, self.origin):
            self.stream.write(bytes_of(join(_on_one_line(records), "\n")))

    def close(self) -> None:
        pass


def _on_one_line(records: pa.LargeStringArray) -> pa.LargeStringArray:
    """Drop the space between the tokens of each record that has an LF or a CR."""
    data = np.frombuffer(bytes_of(records), np.uint8)
    if data.min() > RETURN:  # a quick test for both, which most records pass
        return records
    broken = pc.or_(pc.match_substring(records, "\n"), pc.match_substring(records, "\r"))
    # A CR that is left lies within a string, where `compact` has escaped any LF.
    return pc.if_else(broken, pc.replace_substring(scanner.compact(records), "\r", r"\r"), records)
