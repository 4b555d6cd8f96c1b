"""Finds the array of records in a file that holds one JSON object, as `{"data": [...]}` does."""

import json
import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import suppress
from io import BytesIO
from typing import IO

from _daskdedup.json import scanner
from daskdedup.errors import DataError
from daskdedup.files.errors import NeedsOptionError
from daskdedup.files.formats.base import estimate
from daskdedup.files.storage.file import File

OBJECT = re.compile(rb"(?:\xef\xbb\xbf)?\s*\{")
RECORDS = re.compile(rb"\s*\[\s*\{")
JSON_LINES = re.compile(r"\.(jsonl|ndjson)(\.\w+)?$", re.IGNORECASE)
LOOK_AHEAD = 2**16  # the most space that may precede a value


def is_one_object(file: File) -> bool:
    """Whether the file's name and its start allow that it is one object, and not one a line."""
    if JSON_LINES.search(file.location.name):
        return False
    head = _head(file).removeprefix(BOM_UTF8)
    return bool(OBJECT.match(head)) and scanner.value_end(head, 0) in (-1, len(head))


def field_advice(file: File) -> str:
    """A sentence that names `--field`, with a space before it, if that suits the file, or ""."""
    if is_one_object(file):
        walk = FieldWalk(file, BytesIO(_head(file)))
        with suppress(DataError):  # the head has ended
            for key, start in walk.members(0):
                if RECORDS.match(walk.data, start):
                    return (
                        f" If the records of {file} are those in its field {key[:60]!r}, name "
                        "that with --field (field=)."
                    )
    return ""


class FieldWalk:
    """Goes through the members of a file's object. `data` has all that it has read of `stream`."""

    def __init__(self, file: File, stream: IO[bytes]) -> None:
        self._file, self._stream, self.data = file, stream, b""

    def find(self, field: str) -> int:
        """The place in `data` of the value at the dotted path `field`."""
        start, rest = 0, field
        while True:
            keys = []
            for key, value in self.members(start):
                if key == rest:
                    return value
                if rest.startswith(f"{key}."):
                    start, rest = value, rest.removeprefix(f"{key}.")
                    break
                keys.append(repr(key[:60]))
            else:
                raise NeedsOptionError(
                    f"{self._file} has no field {field!r}. Set --field (field=) to the one that "
                    f"holds its records. It has {', '.join(keys[:20]) or 'none'}."
                )

    def members(self, start: int) -> Iterator[tuple[str, int]]:
        """The key of each member of the object at `start`, and the place of its value."""
        self.reach(start)
        if not (opening := OBJECT.match(self.data, start)):
            return
        start = opening.end()
        while not self.data[start : start + LOOK_AHEAD].lstrip().startswith(b"}"):
            colon = self._end_of_value(start, b":")
            self.reach(colon)
            yield str(json.loads(self.data[start:colon])), colon + 1
            start = self._end_of_value(colon + 1, b",}")
            start += self.data[start] == ord(",")

    def _end_of_value(self, start: int, followers: bytes) -> int:
        """The place of the byte that follows the value at `start`, which is one of `followers`."""
        # A number that the data ends in may look whole, so the follower must be there too.
        while (end := scanner.value_end(self.data, start)) in (-1, len(self.data)) or (
            self.data[end] not in followers
        ):
            if len(self.data) > self._file.sizes.most_record_bytes or not self._read():
                raise not_one_object(self._file)
        return end

    def reach(self, start: int) -> None:
        """Read far enough to see what comes at `start`, after any space."""
        while len(self.data) < start + LOOK_AHEAD and self._read():
            pass

    def _read(self) -> bool:
        more = self._stream.read(max(len(self.data), 2**16))
        self.data += more
        return bool(more)


def require_whole(file: File, before: bytes, after: bytes) -> None:
    """Raise unless the bytes before and after the records make one object with them."""
    rest = before.removeprefix(BOM_UTF8) + b"]" + after
    if scanner.value_end(rest, 0) != len(rest):
        raise not_one_object(file)


def _head(file: File) -> bytes:
    return estimate(file, b"\n", file.sizes.first_record_bytes)[0]


def not_one_object(file: File) -> DataError:
    return DataError(
        f"{file} is not one valid JSON object, or its other fields have over "
        f"{file.sizes.most_record_bytes >> 20} MB on one side of the records. Repair or convert it."
    )
