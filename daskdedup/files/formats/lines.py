"""Text files with one document on each line."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from math import inf
from typing import IO, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from daskdedup.errors import DataError
from daskdedup.files.batch import RECORD, Batch, Origin
from daskdedup.files.formats.base import Format, Layout, Span, estimate, require_only
from daskdedup.files.formats.charsets import SWAPPED_BOM, Charset
from daskdedup.files.formats.line_spans import LinePlaces, cut, skip_to_line
from daskdedup.files.formats.options import TextOptions
from daskdedup.files.formats.transcoding import (
    BYTES,
    RecordEncoder,
    Utf8Reader,
    not_utf8,
    sliced,
    wrong_encoding,
)
from daskdedup.files.storage.file import File
from daskdedup.files.tables import no_columns

SCHEMA = pa.schema({"text": pa.string()})


@dataclass(frozen=True)
class DocumentLines(Format):
    encoding: str = field(default="utf-8", compare=False)  # as the user named it
    codec: str = "utf-8"
    bom: bytes = field(default=b"", compare=False)
    # LF, which a CR may precede. Only in a file that starts without any LF does a CR end a line.
    line_end: bytes = b"\n"
    ending: bytes = field(default=b"\n", compare=False)  # the first line's, for lines without one

    name = "lines"
    title = "text lines"
    suffixes = (".txt",)
    compressible = True
    has_types = False
    keeps_records = True
    takes_others = False
    must_be_named = True

    def configured(self, file: File, options: TextOptions) -> Self:
        codec, bom = Charset.of_records(file, options.encoding)
        start = estimate(file, b"\n", file.sizes.first_record_bytes)[0]
        first, found, _ = start[len(bom) :].decode(codec, "replace").partition("\n")
        # A document may hold a NUL, but only UTF-16 and binary data are full of them.
        if first.startswith(SWAPPED_BOM) or 4 * first.count("\0") > len(first):
            raise wrong_encoding(file, options.encoding, "line 1")
        line_end = ending = b"\r" if not found and "\r" in first[:-1] else b"\n"
        if found and first.endswith("\r"):
            ending = b"\r\n"
        return type(self)(options.encoding, codec, bom, line_end, ending)

    def inspect(self, file: File) -> Layout:
        whole = estimate(file, self.line_end, 0)[1]
        return Layout(cut(file, whole) if self._splits else [whole], SCHEMA)

    def read(self, file: File, span: Span, schema: pa.Schema, origin: Origin) -> Iterator[Batch]:
        start, left = 0, inf
        if self._splits and not file.compression:
            start, left = span.start, span.stop - span.start
        with file.decompressed(max(start - 1, 0), start + left + 2**16) as stream:
            start, left = skip_to_line(stream, start, left)
            if self.bom and not start:
                left = max(left - len(stream.read(len(self.bom))), 1)
            reader, places = Utf8Reader(stream, self.codec), LinePlaces(file, start)
            for data, lines, numbers in self._lines(reader, left, places):
                bounds = self._without_endings(data, lines)
                if not origin.checked and (bad := not_utf8(data, bounds)).any():
                    for row in np.flatnonzero(bad):
                        place = places(numbers[row])
                        error = wrong_encoding(file, self.encoding, place)
                        file.reject(error, place, reader.stored(data, *lines[row]))
                    lines, bounds, numbers = lines[~bad], bounds[~bad], numbers[~bad]
                table = no_columns(len(lines))
                if "text" in schema.names:
                    table = table.append_column("text", sliced(data, bounds).view("large_string"))
                if RECORD in schema.names:
                    table = table.append_column(RECORD, reader.records(data, lines))
                yield Batch(table, origin, places.of(numbers), validated=True)

    def require_columns(self, names: Iterable[str], origin: Origin) -> None:
        require_only(names, ["text"], origin, "A file of lines")

    def sink(self, stream: IO[bytes], origin: Origin) -> "DocumentLinesSink":
        return DocumentLinesSink(self, stream, origin)

    @property
    def _splits(self) -> bool:
        return self.codec == "utf-8" and self.line_end == b"\n"

    def _lines(
        self, reader: Utf8Reader, left: float, places: LinePlaces
    ) -> Iterator[tuple[bytes, NDArray[np.int64], NDArray[np.int64]]]:
        """Batches of the lines that start in the next `left` bytes.

        Each is some data, the bounds of lines in it with their endings, and the lines' indices.
        """
        sizes, data, count, final = places.file.sizes, b"", 0, False
        while left > 0 and not final:
            reader.forget(len(data))
            try:
                more = reader.read(max(int(min(sizes.piece_bytes, left + 2**12)), len(data), 1))
            except UnicodeError:
                raise wrong_encoding(places.file, self.encoding, places(count)) from None
            data, final = data + more, not more
            stops = np.flatnonzero(np.frombuffer(data, np.uint8) == ord(self.line_end)) + 1
            edges = np.concatenate([[0], stops, [len(data)] * (final and bool(data))]).astype(int)
            if (edges[1] if len(edges) > 1 else len(data)) > sizes.most_record_bytes:
                raise places.too_long(count)
            lines = np.column_stack([edges[:-1], edges[1:]])[edges[:-1] < left]
            for first in range(0, len(lines), sizes.batch_rows):
                part = lines[first : first + sizes.batch_rows]
                yield data, part, np.arange(len(part)) + count + first
            data, count, left = data[edges[-1] :], count + len(lines), left - edges[-1]

    def _without_endings(self, data: bytes, lines: NDArray[np.int64]) -> NDArray[np.int64]:
        codes, (starts, stops) = np.frombuffer(data, np.uint8), lines.T
        ended = codes[stops - 1] == ord(self.line_end)
        stops = stops - ended
        stops = stops - (ended & (stops > starts) & (codes[stops - 1] == ord("\r")))
        return np.column_stack([starts, stops])


class DocumentLinesSink:
    """Writes as the input was written. A line keeps its ending, and unless edited its bytes."""

    def __init__(self, format: DocumentLines, stream: IO[bytes], origin: Origin) -> None:
        self._format, self._stream, self._origin = format, stream, origin
        self._column = dict(origin.rename).get("text", "text")
        self._encoder = RecordEncoder(format.codec)
        stream.write(format.bom)

    def write(self, table: pa.Table) -> None:
        format, nothing = self._format, pa.scalar(b"", BYTES)
        for batch in filter(len, table.to_batches()):
            texts = batch[self._column].fill_null("").cast(BYTES)
            ends = pa.scalar(format.ending, BYTES)
            if RECORD in batch.schema.names:
                lines = self._encoder.texts(batch[RECORD])
                ended, crlf = (pc.ends_with(lines, each) for each in (format.line_end, b"\r\n"))
                ends = pc.if_else(ended, pa.scalar(format.line_end, BYTES), nothing)
                ends = pc.if_else(crlf, pa.scalar(b"\r\n", BYTES), ends)
                new = pc.binary_join_element_wise(texts, ends, nothing)
                same = pc.equal(new, lines)
                self._require_one_line(texts.filter(pc.invert(same)))
                texts = pc.if_else(same, batch[RECORD], new) if same.false_count else batch[RECORD]
                ends = pc.if_else(ended, nothing, pa.scalar(format.ending, BYTES))
            else:
                self._require_one_line(texts)
            self._stream.write(self._encoder.encode(texts, ends))

    def close(self) -> None:
        pass

    def _require_one_line(self, texts: pa.LargeBinaryArray) -> None:
        if pc.match_substring(texts, self._format.line_end).true_count:
            raise DataError(
                f"A text from {self._origin.path or 'the input'} has come to hold a line break, so "
                "it cannot be one line. Pass --format jsonl or --format parquet (format=)."
            )
