"""The lines of a CSV file as text, and as bytes where the text does not determine them.

Some encodings have several codes for one character, as cp932 and Big5 do. A row that no method
edits must be written with the codes that it had.
"""

import csv
import io
from codecs import getincrementaldecoder
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import repeat
from operator import itemgetter
from typing import IO

import pyarrow as pa

MAX_CELL = 256 * 2**20  # characters
_BETWEEN = b"\xff"  # separates a record's text from its bytes. It never occurs in UTF-8


# The text of some lines with their endings, and their bytes in the file, or b"" if encoding the
# text gives those. It is a plain tuple because a class would slow down files of short rows.
Lines = tuple[str, bytes]
NO_LINES: Lines = "", b""


def joined(parts: Sequence[Lines], codec: str) -> Lines:
    whole = "".join(map(itemgetter(0), parts))
    if not any(map(itemgetter(1), parts)):
        return whole, b""
    return whole, b"".join(data or text.encode(codec) for text, data in parts)


def to_records(rows: Iterable[Lines]) -> pa.LargeBinaryArray:
    """The column `RECORD` for these rows, in which their original lines reach the sink."""
    records = [text.encode() + _BETWEEN + data if data else text for text, data in rows]
    return pa.array(records, pa.large_binary())


def from_records(records: pa.LargeBinaryArray) -> list[Lines]:
    parts = (record.partition(_BETWEEN) for record in records.to_pylist())
    return [(text.decode(), data) for text, _, data in parts]


def read_lines(stream: IO[bytes], codec: str) -> Iterator[Lines]:
    """Decode a stream one line at a time. A line ends in LF, CRLF or CR."""
    # UTF-8 has one code for each character. So do UTF-16, UTF-32 and EBCDIC, with their own LF.
    if codec == "utf-8" or "\n".encode(codec) != b"\n":
        return zip(_split(stream, codec), repeat(b""))
    return _with_bytes(stream, codec)


def _with_bytes(stream: IO[bytes], codec: str) -> Iterator[Lines]:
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
