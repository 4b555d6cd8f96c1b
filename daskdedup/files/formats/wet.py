"""Common Crawl's WET files: WARC files in which each record holds the text of one page."""

import io
from base64 import b32encode
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from hashlib import sha1
from itertools import count
from typing import IO, Any, NamedTuple, Self

import numpy as np
import pyarrow as pa
from fastwarc.warc import HeaderMap

from daskdedup.errors import DataError, OptionError
from daskdedup.files.batch import RECORD, Batch, Origin
from daskdedup.files.formats.base import Format, Layout, Span, estimate, require_only
from daskdedup.files.formats.options import TextOptions
from daskdedup.files.storage.compression import GzipMembers
from daskdedup.files.storage.file import HEAD_BYTES, File
from daskdedup.files.tables import no_columns

MAGIC = b"WARC/"
BLANK_LINE = b"\r\n\r\n"  # follows a record's headers, and again its content
MAX_HEADER_BYTES = 2**20
HEADERS = {"url": b"WARC-Target-URI", "date": b"WARC-Date", "id": b"WARC-Record-ID"}
SCHEMA = pa.schema((name, pa.string()) for name in ("text", *HEADERS))
DIGESTS = "WARC-Block-Digest", "WARC-Payload-Digest"


class WarcRecord(NamedTuple):
    number: int  # in the file, from 1
    type: str | None
    headers: HeaderMap
    data: bytes  # all of it, up to the next record
    content: int  # where that starts in `data`

    def value(self, column: str) -> bytes | None:
        """Only a record of the type "conversion" has a text."""
        if column != "text":
            return self.headers.get_bytes(HEADERS[column])
        return self.data[self.content : -len(BLANK_LINE)] if self.type == "conversion" else None


@dataclass(frozen=True)
class Wet(Format):
    info: bytes = field(default=b"", compare=False)  # the file's first record, which describes it

    name = "wet"
    title = "WET"
    suffixes = (".wet",)
    compressible = True
    has_types = False
    keeps_records = True
    holds_any_columns = False
    takes_others = False

    def recognises(self, head: bytes) -> bool:
        return head.startswith(MAGIC)

    def configured(self, file: File, options: TextOptions) -> Self:
        with file.decompressed(0, HEAD_BYTES) as stream:
            first = next(_records(file, stream, 2**14), None)
        return replace(self, info=first.data if first and first.type == "warcinfo" else b"")

    def inspect(self, file: File) -> Layout:
        return Layout([estimate(file, BLANK_LINE + MAGIC, 0)[1]], SCHEMA)

    def read(self, file: File, span: Span, schema: pa.Schema, origin: Origin) -> Iterator[Batch]:
        held, size = list[WarcRecord](), 0
        with file.decompressed() as stream:
            for record in _records(file, stream, file.sizes.piece_bytes):
                if record.type in ("request", "response"):
                    raise DataError(
                        f"{file} is a WARC file of pages as they were fetched, and has no plain "
                        "text. Name the crawl's WET files, or extract the text first."
                    )
                if record.number > 1 or not self.info:
                    held.append(record)
                    size += len(record.data)
                if size > file.sizes.piece_bytes or len(held) == file.sizes.batch_rows:
                    yield _batch(file, held, schema, origin)
                    held, size = [], 0
        if held:
            yield _batch(file, held, schema, origin)

    def require_columns(self, names: Iterable[str], origin: Origin) -> None:
        require_only(names := list(names), SCHEMA.names, origin, "A WET file")
        if len(set(names)) <= len(SCHEMA):  # all of them come with `RECORD`
            raise OptionError(
                "A WET file keeps its records whole, so it takes no choice of columns. Pass "
                "--format parquet or --format jsonl (format=)."
            )

    def compressing(self, stream: IO[bytes], codec: str | None) -> Any:
        """WARC's readers need each record to be a gzip member of its own."""
        return GzipMembers(stream) if codec == "gzip" else super().compressing(stream, codec)

    def sink(self, stream: IO[bytes], origin: Origin) -> "WetSink":
        if self.info:
            stream.write(self.info)
        return WetSink(stream, dict(origin.rename).get("text", "text"))


@dataclass(frozen=True)
class WetSink:
    stream: IO[bytes]
    column: str

    def write(self, table: pa.Table) -> None:
        texts = table[self.column].cast(pa.large_binary()).to_pylist()
        for text, data in zip(texts, table[RECORD].to_pylist(), strict=True):
            start = data.index(BLANK_LINE) + len(BLANK_LINE)
            if text is not None and data[start : -len(BLANK_LINE)] != text:
                data = _with_text(data[:start], text)
            self.stream.write(data)

    def close(self) -> None:
        pass


def _records(file: File, stream: IO[bytes], size: int) -> Iterator[WarcRecord]:
    """The records of a stream, which is read `size` bytes at a time."""
    data, start = b"", 0
    for number in count(1):
        while (end := data.find(BLANK_LINE, start)) < 0 and len(data) - start < MAX_HEADER_BYTES:
            if not (more := stream.read(size)):
                break
            data, start = data[start:] + more, 0
        if end <= start and not (data[start:] + stream.read(size)).strip(b"\r\n"):
            return
        if end <= start or not data.startswith(MAGIC, start):
            raise _damaged(file, number, "does not start with the headers of a WARC record")
        headers, first = _parsed(data[start : end + len(BLANK_LINE)]), end + len(BLANK_LINE) - start
        length = headers.get("Content-Length") or ""
        if not length.isdecimal() or int(length) > file.sizes.most_record_bytes:
            limit = file.sizes.most_record_bytes >> 20
            raise _damaged(file, number, f"has no Content-Length, or one of over {limit} MB")
        whole = first + int(length) + len(BLANK_LINE)
        if len(data) - start < whole:
            data, start = data[start:] + stream.read(max(size, whole)), 0
        if not data.startswith(BLANK_LINE, start + whole - len(BLANK_LINE)):
            raise _damaged(file, number, "does not end where its Content-Length says")
        yield WarcRecord(
            number, headers.get("WARC-Type"), headers, data[start : start + whole], first
        )
        start += whole


def _damaged(file: File, number: int, cause: str) -> DataError:
    return DataError(f"{file}, record {number:,} {cause}. Fetch the file again, or leave it out.")


def _parsed(head: bytes) -> HeaderMap:
    headers = HeaderMap()
    headers.parse(io.BytesIO(head))
    return headers


def _batch(file: File, records: list[WarcRecord], schema: pa.Schema, origin: Origin) -> Batch:
    names = [name for name in SCHEMA.names if name in schema.names]
    try:
        arrays = [
            pa.array([r.value(n) for r in records], pa.binary()).cast("string") for n in names
        ]
    except pa.ArrowInvalid:
        valid = [each for each in records if _is_text(file, each)]
        return _batch(file, valid, schema, origin) if valid else Batch(no_columns(0), origin)
    table = pa.table(arrays, names) if names else no_columns(len(records))
    if RECORD in schema.names:
        table = table.append_column(RECORD, pa.array([r.data for r in records], pa.large_binary()))
    numbers = np.array([each.number for each in records])
    return Batch(table, origin, partial(_place, numbers), validated=True)


def _is_text(file: File, record: WarcRecord) -> bool:
    """Whether all the record's values are UTF-8. If not, it is rejected."""
    try:
        b" ".join(filter(None, map(record.value, SCHEMA.names))).decode()
    except UnicodeDecodeError:
        place = _place([record.number], 0)
        error = DataError(f"{file}, {place} is not UTF-8. Repair or remove that record.")
        file.reject(error, place, record.data)
        return False
    return True


def _place(numbers: Any, row: int) -> str:
    return f"record {numbers[row]:,}"


def _with_text(head: bytes, text: bytes) -> bytes:
    """A record with the headers `head` and new content, to which its length and digests apply."""
    headers, written = _parsed(head), io.BytesIO()
    headers.set("Content-Length", str(len(text)))
    for name in filter(headers.contains_key, DIGESTS):
        headers.set(name, f"sha1:{b32encode(sha1(text, usedforsecurity=False).digest()).decode()}")
    headers.write(written)
    return written.getvalue() + text + BLANK_LINE
