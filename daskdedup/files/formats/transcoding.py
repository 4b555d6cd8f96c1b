"""Reads a text file of any encoding as UTF-8, and writes its records back with their own bytes.

Some encodings have several codes for one character, as cp932 and Big5 do. A record that no method
edits must be written with the codes that it had. So a value of the column `RECORD` is the record in
UTF-8 and, if encoding that would give other bytes than the file has, `BETWEEN` and those bytes.
"""

from bisect import bisect_left
from codecs import getincrementaldecoder, getincrementalencoder
from operator import attrgetter
from typing import IO, Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from daskdedup.files.errors import NeedsOptionError
from daskdedup.files.formats.charsets import is_one_to_one
from daskdedup.files.storage.file import File

BETWEEN = b"\xff"  # it never occurs in UTF-8
BYTES = pa.large_binary()


class _Original(NamedTuple):
    """A line that encoding would not give back: where it lies in the UTF-8, and its own bytes."""

    start: int
    stop: int
    data: bytes


class Utf8Reader:
    """The content of `stream` as UTF-8. Bytes that `codec` does not know become invalid UTF-8."""

    def __init__(self, stream: IO[bytes], codec: str) -> None:
        self._stream, self._codec = stream, codec
        # UTF-16, UTF-32 and EBCDIC have their own LF, and one code for each character.
        self._ascii_lines = "\n".encode(codec) == b"\n"
        errors = "surrogateescape" if self._ascii_lines else "strict"
        self._decoder = getincrementaldecoder(codec)(errors)
        self._initial = self._decoder.getstate()
        self._originals: list[_Original] = []
        self.position = 0  # how many bytes of UTF-8 have been read

    def read(self, size: int) -> bytes:
        """About `size` more bytes, or b"" at the end."""
        data = self._stream.read(size)
        if self._codec != "utf-8":
            data = self._decoded(data + self._stream.readline(max(size, 2**16)))
        self.position += len(data)
        return data

    def records(self, data: bytes, bounds: NDArray[np.int64]) -> pa.LargeBinaryArray:
        """The column `RECORD` for some whole lines of `data`, which ends at `position`."""
        texts = sliced(data, bounds)
        if not self._originals:
            return texts
        offset = self.position - len(data)
        rows = zip(texts.to_pylist(), bounds[:, 0].tolist(), strict=True)
        return pa.array([self._record(text, offset + start) for text, start in rows], BYTES)

    def stored(self, data: bytes, start: int, stop: int) -> bytes:
        """The bytes that the file has for `data[start:stop]`. `data` ends at `position`."""
        text, place = data[start:stop], self.position - len(data) + start
        return text if self._codec == "utf-8" else self._stored(text, place)

    def forget(self, unread: int) -> None:
        """Free what is known of the lines before the last `unread` bytes."""
        del self._originals[: self._first_from(self.position - unread)]

    def _decoded(self, block: bytes) -> bytes:
        before = self._decoder.getstate()
        text = self._decoder.decode(block, final=not block)
        ambiguous = block and self._ascii_lines and not is_one_to_one(self._codec)
        if not ambiguous or text.encode(self._codec, "ignore") == block:
            return text.encode("utf-8", "surrogatepass")
        self._decoder.setstate(before)
        decoded = bytearray()
        for line in block.splitlines(keepends=True):
            before, text = self._decoder.getstate(), self._decoder.decode(line)
            # In ISO 2022, a line may rely on an escape sequence in another, which may be removed.
            stands_alone = before == self._initial == self._decoder.getstate()
            start, utf8 = self.position + len(decoded), text.encode("utf-8", "surrogatepass")
            if stands_alone and line != text.encode(self._codec, "ignore"):
                stop = start + len(utf8.rstrip(b"\r\n"))
                self._originals.append(_Original(start, stop, line.rstrip(b"\r\n")))
            decoded += utf8
        return bytes(decoded)

    def _record(self, text: bytes, start: int) -> bytes:
        plain = self._first_from(start) == self._first_from(start + len(text))
        return text if plain else text + BETWEEN + self._stored(text, start)

    def _stored(self, text: bytes, start: int) -> bytes:
        def encoded(utf8: bytes) -> bytes:
            return utf8.decode("utf-8", "surrogatepass").encode(self._codec, "surrogateescape")

        parts, done = list[bytes](), 0
        for line in self._originals[self._first_from(start) : self._first_from(start + len(text))]:
            parts += encoded(text[done : line.start - start]), line.data
            done = line.stop - start
        return b"".join([*parts, encoded(text[done:])])

    def _first_from(self, place: int) -> int:
        return bisect_left(self._originals, place, key=attrgetter("start"))


class RecordEncoder:
    """Encodes values of the column `RECORD`, or any other UTF-8, for one output file."""

    def __init__(self, codec: str) -> None:
        self._codec = codec
        self._encoder = getincrementalencoder(codec)("backslashreplace")

    def encode(self, records: pa.LargeBinaryArray, ends: Any) -> bytes | memoryview:
        """Each record and then its end. `ends` is an array, or a scalar for all records."""
        if self._has_originals(records):
            ends = pa.repeat(ends, len(records)) if isinstance(ends, pa.Scalar) else ends
            pairs = zip(records.to_pylist(), ends.to_pylist(), strict=True)
            return b"".join(self.encode_one(record) + self.encode_one(end) for record, end in pairs)
        data = end_to_end(records, ends)
        return data if self._codec == "utf-8" else self._encoder.encode(str(data, "utf-8"))

    def encode_one(self, record: bytes) -> bytes:
        text, _, original = record.partition(BETWEEN)
        return original or (self._encoder.encode(text.decode()) if text else b"")

    def texts(self, records: pa.LargeBinaryArray) -> pa.LargeBinaryArray:
        """The UTF-8 of each record."""
        if not self._has_originals(records):
            return records
        return pa.array([each.partition(BETWEEN)[0] for each in records.to_pylist()], BYTES)

    def _has_originals(self, records: pa.LargeBinaryArray) -> bool:
        return self._codec != "utf-8" and bool(pc.any(pc.match_substring(records, BETWEEN)).as_py())


def sliced(data: Any, bounds: NDArray[np.int64]) -> pa.LargeBinaryArray:
    """A copy of the bytes within each of `bounds`, which are in order and do not overlap."""
    return _with_gaps(data, bounds).take(np.arange(0, bounds.size, 2))


def not_utf8(data: Any, bounds: NDArray[np.int64]) -> NDArray[np.bool_]:
    """Whether the bytes within each of `bounds` are invalid as UTF-8."""
    try:
        _with_gaps(data, bounds).view(pa.large_string()).validate(full=True)
    except pa.ArrowInvalid:
        texts = sliced(data, bounds).to_pylist()
        return np.array([each.decode(errors="ignore").encode() != each for each in texts])
    return np.zeros(len(bounds), np.bool_)


def end_to_end(records: pa.LargeBinaryArray, ends: Any) -> memoryview:
    """The bytes of each record and then of its end, as in `RecordEncoder.encode`."""
    joined = pc.binary_join_element_wise(records, ends, pa.scalar(b"", BYTES))
    size = pc.sum(pc.binary_length(joined), min_count=0).as_py()
    return memoryview(joined.buffers()[2] or b"")[:size]


def wrong_encoding(file: File, encoding: str, place: str) -> NeedsOptionError:
    return NeedsOptionError(
        f"{file} is not in the encoding {encoding}, at {place} or soon after. Name its "
        "encoding with --encoding (encoding=): Excel saves CSV as cp1252 in Western languages, "
        "and Unicode text as utf-16."
    )


def _with_gaps(data: Any, bounds: NDArray[np.int64]) -> pa.LargeBinaryArray:
    """A view of `data` whose values are the ranges in `bounds`, and those between them."""
    offsets = np.ascontiguousarray(bounds).ravel() if len(bounds) else np.zeros(1, np.int64)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(data)]
    return pa.Array.from_buffers(BYTES, len(offsets) - 1, buffers)
