"""Reads CSV and TSV, in which every value is a string. `csv_sink` writes them."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import IO, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from _daskdedup.csv.rows import Trait
from daskdedup.errors import DataError
from daskdedup.files.batch import RECORD, Batch, Origin, line_place
from daskdedup.files.errors import NeedsOptionError
from daskdedup.files.formats.base import Format, Layout, Span, estimate
from daskdedup.files.formats.charsets import Charset, is_misread
from daskdedup.files.formats.csv_header import find_reading, look_like_names, shown
from daskdedup.files.formats.csv_quotes import QuotingCheck
from daskdedup.files.formats.csv_rows import CsvRows, Dialect, named_columns
from daskdedup.files.formats.csv_sink import CsvSink, plain_csv
from daskdedup.files.formats.options import TextOptions
from daskdedup.files.formats.transcoding import BETWEEN, Utf8Reader, not_utf8, wrong_encoding
from daskdedup.files.storage.file import HEAD_BYTES, File
from daskdedup.files.tables import no_columns

DOUBTFUL_HEADER = (
    "Its first row looks like data, or a title. If it has no header, pass --header-line 0 "
    "(header_line=0), and its columns are '0', '1' and so on. If a title stands above the header, "
    "give the header's line. Otherwise name a column as that row spells it."
)


@dataclass(frozen=True)
class Csv(Format):
    """The fields describe one file's dialect and header, once `configured` has read them."""

    options: TextOptions = TextOptions()
    dialect: Dialect = Dialect()
    codec: str = "utf-8"  # which neither reads nor writes a byte-order mark
    bom: bytes = field(default=b"", compare=False)  # files that differ in it may share a shard
    # These two are as in the column `RECORD`. `header` is empty in a table without one.
    above: bytes = b""  # the lines above the header, such as a title, with their line endings
    header: bytes = b""
    ending: bytes = b"\n"  # of the first row
    names: tuple[str, ...] = ()  # the header's cells, or numbers
    header_line: int = 1

    name = "csv"
    title = "CSV"
    suffixes = (".csv", ".tsv")
    compressible = True
    has_types = False
    keeps_records = True
    takes_others = False

    def configured(self, file: File, options: TextOptions) -> Self:
        codec, bom = Charset.of_records(file, options.encoding)
        format = replace(self, options=options, codec=codec, bom=bom)
        with file.decompressed(0, HEAD_BYTES) as stream:
            stream.read(len(bom))
            reader, data = Utf8Reader(stream, codec), b""
            while True:
                more = format._more(file, reader, max(len(data), HEAD_BYTES // 8), 1)
                data += more
                if is_misread(data.partition(b"\n")[0].decode(errors="replace")):
                    raise wrong_encoding(file, options.encoding, "line 1")
                final = not more or len(data) > file.sizes.most_record_bytes
                if final or len(data) >= HEAD_BYTES // 2:
                    rows, names, _ = find_reading(file, data, final, options)
                    if final or len(rows):
                        break
        if not len(rows):
            return format
        format = format._with_header(file, reader, rows, names)
        # So that a wrong option shows now, and not as a missing column.
        format._readable(file, reader, rows[bool(format.header) :], checked=False)
        return format

    def inspect(self, file: File) -> Layout:
        """A line break may lie within a cell, so a file cannot be split."""
        whole = estimate(file, b"\n", 0)[1] if self.names else Span(0, 0, 0, 0)
        schema = pa.schema((name, pa.string()) for name in self.columns())
        doubtful = self.header and not look_like_names(self.names)
        return Layout([whole], schema, doubt=DOUBTFUL_HEADER if doubtful else "")

    def read(self, file: File, span: Span, schema: pa.Schema, origin: Origin) -> Iterator[Batch]:
        if not self.names:
            return
        columns, check = self.columns(), QuotingCheck(self.dialect.separator)
        header = _utf8(self.header).decode() or self.dialect.separator.join(self.names)
        check.add(self.header_line, list(self.names), header)
        with file.decompressed() as stream:
            stream.read(len(self.bom))
            reader = Utf8Reader(stream, self.codec)
            for found in self._rows(file, reader):
                rows = self._readable(file, reader, found, bool(origin.checked))
                if self.options.quotes is None:
                    check.add_all(rows)
                table = no_columns(len(rows))
                for name in schema.names:
                    if name == RECORD:
                        table = table.append_column(name, reader.records(rows.data, rows.bounds))
                    elif name in columns:
                        table = table.append_column(name, _or_null(rows.column(columns[name])))
                if len(found):
                    yield Batch(table, origin, partial(line_place, rows.lines), validated=True)
        if self.options.quotes is None and (lines := check.doubtful_lines):
            raise NeedsOptionError(
                f"{file}, line {lines[0]}: a quotation mark opens there and closes on line "
                f"{lines[-1]}. That could be one row with line breaks in a cell, or a row on each "
                "line, and nothing else in the file shows which. If its quotation marks are mere "
                "text, pass --no-quotes (quotes=False). If they enclose cells, pass --quotes "
                "(quotes=True)."
            )

    def sink(self, stream: IO[bytes], origin: Origin) -> CsvSink:
        return CsvSink(self, stream, origin)

    def write_table(self, table: pa.Table, stream: IO[bytes], origin: Origin) -> None:
        stream.write(plain_csv(table, "\t" if origin.suffix.lower().startswith(".tsv") else ","))

    def columns(self) -> dict[str, int]:
        return named_columns(self.names)

    def _with_header(self, file: File, reader: Utf8Reader, rows: CsvRows, names: list[str]) -> Self:
        """The format with the dialect of `rows`, and with the first as its header if it has one."""
        (start, stop), line = rows.bounds[0], int(rows.lines[0])
        ending = rows.ending_of(0) or b"\n"
        bounds = np.array([[0, start], [start, start if self.options.header_line == 0 else stop]])
        if not_utf8(rows.data, bounds).any():
            raise wrong_encoding(file, self.options.encoding, f"line {line}")
        above, header = reader.records(rows.data, bounds).to_pylist()
        format = replace(self, dialect=rows.dialect, names=tuple(names), header_line=line)
        format = replace(format, above=above, header=header, ending=ending)
        if not names:
            raise format._error(file, rows, 0)
        for name, uses in Counter(filter(None, names)).items():
            if uses > 1:
                if not look_like_names(names):
                    raise NeedsOptionError(f"{file} has two columns of one name. {DOUBTFUL_HEADER}")
                raise DataError(f"{file} has two columns named {name!r}. Rename one of them.")
        return format

    def _more(self, file: File, reader: Utf8Reader, size: int, line: int) -> bytes:
        try:
            return reader.read(size)
        except UnicodeError:
            raise wrong_encoding(file, self.options.encoding, f"line {line}") from None

    def _rows(self, file: File, reader: Utf8Reader) -> Iterator[CsvRows]:
        """The rows below the header that are not empty, a batch at a time."""
        sizes, line, data, final = file.sizes, self.header_line, b"", False
        start = len(_utf8(self.above))
        while not final:
            reader.forget(len(data))
            more = self._more(file, reader, max(sizes.piece_bytes, len(data), start + 1), line)
            data, final = data + more, not more
            while start < len(data):
                rows = CsvRows.scan(data, start, line, self.dialect, final, sizes.batch_rows)
                if not len(rows) and len(data) - start > sizes.most_record_bytes:
                    rows = self._unclosed(file, data, start, line)
                if not len(rows):
                    break
                is_header = bool(self.header) & (rows.lines == self.header_line)
                yield rows[~(rows.having(Trait.EMPTY) | is_header)]
                start, line = rows.stop, rows.next_line
            data, start = data[start:], max(start - len(data), 0)

    def _unclosed(self, file: File, data: bytes, start: int, line: int) -> CsvRows:
        """The row at `start`, which has not ended within the limit, as a broken one."""
        rows = CsvRows.scan(data, start, line, self.dialect, True, 1)
        if rows.stop == len(data):
            raise DataError(
                f"{file}, line {line} is longer than the limit of "
                f"{file.sizes.most_record_bytes >> 20} MB. Split that document, or leave it out."
            )
        return rows

    def _readable(self, file: File, reader: Utf8Reader, rows: CsvRows, checked: bool) -> CsvRows:
        """The rows that fit the header, and are valid text unless `checked`. It rejects others."""
        bad: NDArray[np.bool_] = rows.misfits(sorted(self.columns().values()))
        invalid = np.zeros_like(bad) if checked else not_utf8(rows.data, rows.bounds)
        for row in np.flatnonzero(bad | invalid).tolist():
            line = rows.lines[row]
            error = self._error(file, rows, row)
            if invalid[row]:
                error = wrong_encoding(file, self.options.encoding, f"line {line}")
            start, stop = rows.bounds[row]
            stop += len(rows.ending_of(row))
            file.reject(error, f"line {line}", reader.stored(rows.data, start, stop))
        return rows[~(bad | invalid)]

    def _error(self, file: File, rows: CsvRows, row: int) -> NeedsOptionError:
        """Why a row does not fit the header, and the options that could make it fit."""
        place = f"{file}, line {rows.lines[row]}"
        width = max(self.columns().values(), default=0) + 1
        separator = (
            f"If {shown(self.dialect.separator)} is not what separates the cells, pass --separator "
            "(separator=)."
        )
        quotes = "If the file's quotation marks are mere text, pass --no-quotes (quotes=False). "
        if rows.traits[row] == Trait.BROKEN:
            return NeedsOptionError(
                f"{place}: a quotation mark does not enclose a whole cell, or a cell has over "
                f"{file.sizes.most_record_bytes >> 20} MB. {quotes}{separator} Otherwise repair "
                "that row."
            )
        cause = f"has only {rows.widths[row]} of {width} cells"
        if rows.widths[row] >= width:
            cause = "has a value in a column without a name"
        if self.header:
            cause += (
                f", given the header on line {self.header_line}. If that is not the header, give "
                "its line with --header-line (header_line=), or 0 if there is none"
            )
        quoted = self.dialect.quotes and '"' in rows.text_of(row)
        return NeedsOptionError(
            f"{place} {cause}. {separator} {quotes * quoted}Otherwise repair that row."
        )


def _utf8(record: bytes) -> bytes:
    return record.partition(BETWEEN)[0]


def _or_null(cells: pa.LargeStringArray) -> pa.LargeStringArray:
    """The cells, with null for an empty one."""
    filled = pc.not_equal(pc.binary_length(cells), 0)
    buffers = [filled.buffers()[1], *cells.buffers()[1:]]
    return (
        cells if filled.false_count == 0 else pa.Array.from_buffers(cells.type, len(cells), buffers)
    )
