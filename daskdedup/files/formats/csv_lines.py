"""The lines of a CSV file as text, and as bytes where the text does not determine them.

Some encodings have several codes for one character, as cp932 and Big5 do. A row that no method
edits must be written with the codes that it had.
"""

import csv
import io
from codecs import getincrementaldecoder
from collections.abc import Iterator, Sequence
from functools import partial
from typing import IO, NamedTuple, Self

MAX_CELL = 256 * 2**20  # characters
_BETWEEN = b"\xff"  # parts the text from the bytes in a record, and never occurs in UTF-8


class Lines(NamedTuple):
    """One or more lines of a file, with their line endings."""

    text: str = ""
    data: bytes = b""  # the file's bytes, but only if encoding `text` would give others

    @classmethod
    def joined(cls, parts: Sequence[tuple[str, bytes]], codec: str) -> Self:
        if len(parts) == 1:
            return cls(*parts[0])
        text = "".join([text for text, _ in parts])
        if not any(data for _, data in parts):
            return cls(text)
        return cls(text, b"".join(data or text.encode(codec) for text, data in parts))

    @classmethod
    def of_record(cls, record: bytes) -> Self:
        text, _, data = record.partition(_BETWEEN)
        return cls(text.decode(), data)

    def record(self) -> bytes:
        """Both fields as one value, for the hidden column in which a row travels to the writer."""
        return self.text.encode() + _BETWEEN + self.data if self.data else self.text.encode()


def read_lines(stream: IO[bytes], codec: str) -> Iterator[tuple[str, bytes]]:
    """The fields of a `Lines` for each line. Any of LF, CRLF and CR ends one."""
    if codec == "utf-8" or "\n".encode(codec) != b"\n":  # the others are UTF-16, UTF-32 and EBCDIC
        for text in _split(stream, codec):
            yield text, b""
        return
    decoder = getincrementaldecoder(codec)()
    initial = decoder.getstate()
    for line in _split(stream, "latin-1"):  # which has a character for each byte
        data, before = line.encode("latin-1"), decoder.getstate()
        text = decoder.decode(data, final=not line.endswith(("\n", "\r")))
        # In ISO 2022, a line may rely on an escape sequence in another, which may be removed.
        stands_alone = before == initial == decoder.getstate()
        yield text, data if stands_alone and data != text.encode(codec, "ignore") else b""


def _split(stream: IO[bytes], codec: str) -> Iterator[str]:
    for line in iter(partial(io.TextIOWrapper(stream, codec, newline="").readline, MAX_CELL), ""):
        if len(line) == MAX_CELL:
            raise csv.Error("a line is too long")
        yield line
