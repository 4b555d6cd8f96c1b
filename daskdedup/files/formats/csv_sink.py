"""Writes CSV as its input was written. A row that no method has edited keeps its bytes."""

import csv
import re
from codecs import getincrementalencoder
from collections.abc import Iterator, Sequence
from typing import IO, TYPE_CHECKING

import pyarrow as pa
import pyarrow.compute as pc

from daskdedup.errors import DataError
from daskdedup.files.batch import RECORD, Origin
from daskdedup.files.formats import csv_lines
from daskdedup.files.formats.csv_lines import NO_LINES, Lines

if TYPE_CHECKING:
    from daskdedup.files.formats.csv import Csv

FORMULA = re.compile(r"[\t\r]|\s*[-=+@]")


class CsvSink:
    """Writes as the input was written: the same encoding, separator, title and line ending."""

    def __init__(self, format: "Csv", stream: IO[bytes], origin: Origin) -> None:
        assert origin.schema is not None
        self._format, self._stream, self._known = format, stream, set(origin.schema.names)
        self._encoder = getincrementalencoder(format.codec)("backslashreplace")
        self._ending = format.header[len(format.header.rstrip("\r\n")) :] or "\n"
        rename = dict(origin.rename)
        self._columns = {rename.get(name, name): at for name, at in format.columns().items()}
        self._started = False
        self._join = csv.writer(_Echo(), **format.dialect).writerow
        self._join_added = csv.writer(_Echo(), delimiter=format.dialect["delimiter"]).writerow

    def write(self, table: pa.Table) -> None:
        added = [name for name in table.column_names if self._is_added(table, name)]
        own = [name for name in table.column_names if name not in (*added, RECORD)]
        whole = self._columns.keys() <= set(own)
        header = self._format.names if whole else own
        if whole:
            own = list(self._columns)
            for name, at in self._columns.items():
                header[at] = name
        if not self._started:
            same = header == self._format.names
            title, title_data = self._format.above
            self._stream.write(self._format.bom + (title_data or self._encoder.encode(title)))
            as_read = self._format.header, self._format.header_data
            self._stream.write(self._line(as_read if same else self._row(header), added))
            self._started = True
        for batch in table.to_batches():
            added_cells = [_cells(batch[name], name, guard=True) for name in added]
            rows = zip(self._rows(batch, own, whole), *added_cells, strict=True)
            self._stream.write(b"".join(self._line(row, cells) for row, *cells in rows))

    def close(self) -> None:
        pass

    def _is_added(self, table: pa.Table, name: str) -> bool:
        """Whether a column is new, or has got values although only other files had it."""
        lacked = name not in self._columns and name != RECORD and RECORD in table.column_names
        return name not in self._known or (lacked and table[name].null_count < len(table))

    def _rows(self, batch: pa.RecordBatch, own: list[str], whole: bool) -> Iterator[Lines]:
        """The text of each row, which is the original one if none of its cells has changed.

        `own` names the input's columns that are written, and `whole` says whether those are all.
        """
        columns = [_cells(batch[name], name) for name in own]
        if RECORD not in batch.schema.names and not whole:
            yield from map(self._row, zip(*columns, strict=True))
            return
        width, places = len(self._format.names), [self._columns.get(name) for name in own]
        sources = [NO_LINES] * len(batch)
        if RECORD in batch.schema.names:
            sources = csv_lines.from_records(batch[RECORD])
        parsed = self._format.split(text for text, _ in sources)
        for source, old, *values in zip(sources, parsed, *columns, strict=True):
            cells = (old + [""] * width)[:width]
            for index, (at, value) in enumerate(zip(places, values, strict=True)):
                if at is not None:
                    # An edit may leave "=" or the like at the start, which makes a formula.
                    if source != NO_LINES and value[:1] != cells[at][:1]:
                        value = values[index] = _guarded(value)
                    cells[at] = value
            yield source if whole and cells == old else self._row(cells if whole else values)

    def _row(self, cells: Sequence[str]) -> Lines:
        return self._join(cells), b""

    def _line(self, row: Lines, added: Sequence[str]) -> bytes:
        """The row's bytes, then the `added` cells and the file's line ending."""
        end = (self._join_added(["", *added]).rstrip("\r\n") if added else "") + self._ending
        text, data = row
        if data:
            return data.rstrip(b"\r\n") + self._encoder.encode(end)
        return self._encoder.encode(text.rstrip("\r\n") + end)


def plain_csv(table: pa.Table, separator: str) -> bytes:
    """A file in UTF-8 with a header, for rows that have no input to be written like."""
    join = csv.writer(_Echo(), delimiter=separator, lineterminator="\n").writerow
    columns = [_cells(table[name], name, guard=True) for name in table.column_names]
    return "".join(map(join, [table.column_names, *zip(*columns, strict=True)])).encode()


class _Echo:
    """With this for a file, a writer's `writerow` returns the row's text."""

    def write(self, text: str) -> str:
        return text


def _cells(column: pa.Array, name: str, guard: bool = False) -> list[str]:
    """A column's values as text. With `guard`, no text among them can be taken for a formula."""
    if column.null_count == len(column):
        return [""] * len(column)
    if pa.types.is_nested(column.type):
        raise DataError(f"CSV cannot hold the {column.type} of {name!r}. Choose another --format.")
    cells: list[str] = pc.cast(column, pa.large_string()).fill_null("").to_pylist()
    number = pa.types.is_integer(column.type) or pa.types.is_floating(column.type)
    return list(map(_guarded, cells)) if guard and not number else cells


def _guarded(cell: str) -> str:
    """The cell, with an apostrophe before it if a spreadsheet would run it as a formula."""
    return f"'{cell}" if FORMULA.match(cell) else cell
