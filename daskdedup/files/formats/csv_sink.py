"""Writes CSV as its input was written. A row that no method has edited keeps its bytes."""

import csv
import re
from collections.abc import Iterable, Sequence
from typing import IO, TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from daskdedup.errors import DataError
from daskdedup.files.batch import RECORD, Origin
from daskdedup.files.formats.csv_rows import CsvRows
from daskdedup.files.formats.transcoding import BYTES, RecordEncoder, end_to_end

if TYPE_CHECKING:
    from daskdedup.files.formats.csv import Csv

FORMULA = re.compile(r"[\t\r]|\s*[-=+@]")


class CsvSink:
    """Writes as the input was written: the same encoding, separator, title and line ending."""

    def __init__(self, format: "Csv", stream: IO[bytes], origin: Origin) -> None:
        assert origin.schema is not None
        self._format, self._stream, self._known = format, stream, set(origin.schema.names)
        self._encoder = RecordEncoder(format.codec)
        rename = dict(origin.rename)
        self._columns = {rename.get(name, name): at for name, at in format.columns().items()}
        self._started = False
        separator, quotes = format.dialect
        plain: Any = {} if quotes else {"quoting": csv.QUOTE_NONE, "quotechar": None}
        self._own_writer = csv.writer(_Echo(), delimiter=separator, **plain)
        self._added_writer = csv.writer(_Echo(), delimiter=separator)

    def write(self, table: pa.Table) -> None:
        added = [name for name in table.column_names if self._is_added(table, name)]
        own = [name for name in table.column_names if name not in (*added, RECORD)]
        if whole := self._columns.keys() <= set(own):
            own = list(self._columns)
        if not self._started:
            self._start(own, whole, added)
        for batch in filter(len, table.to_batches()):
            ends = pa.scalar(self._format.ending, BYTES)
            if added:
                cells = zip(*(_added_cells(batch[name], name) for name in added), strict=True)
                ends = pa.array(map(self._end, cells), BYTES)
            records = self._records(batch, own, whole, bool(added))
            self._stream.write(self._encoder.encode(records, ends))

    def close(self) -> None:
        pass

    def _is_added(self, table: pa.Table, name: str) -> bool:
        """Whether a column is new, or has got values although only other files had it."""
        lacked = name not in self._columns and name != RECORD and RECORD in table.column_names
        return name not in self._known or (lacked and table[name].null_count < len(table))

    def _start(self, own: list[str], whole: bool, added: list[str]) -> None:
        format, encode = self._format, self._encoder.encode_one
        self._stream.write(format.bom + encode(format.above))
        if format.header:
            names = self._placed(own, format.names) if whole else own
            header = format.header if tuple(names) == format.names else self._row(names)
            self._stream.write(encode(header) + encode(self._end(added)))
        self._started = True

    def _records(
        self, batch: pa.RecordBatch, own: list[str], whole: bool, aligned: bool
    ) -> pa.LargeBinaryArray:
        """Each row without its line ending, which is the original if none of its cells has changed.

        `own` names the input's columns that are written, and `whole` says whether those are all.
        If `aligned`, every row gets as many cells as the header has.
        """
        columns = [_cells(batch[name], name) for name in own]
        if RECORD not in batch.schema.names:
            return self._rows((each.to_pylist() for each in columns), whole)
        records, format = batch[RECORD], self._format
        data = bytes(end_to_end(self._encoder.texts(records), pa.scalar(b"\n", BYTES)))
        rows = CsvRows.scan(data, 0, 1, format.dialect, True, len(batch))
        places = (self._columns.get(name) for name in own)
        olds = [
            new if at is None else rows.column(at) for at, new in zip(places, columns, strict=True)
        ]
        changed = (aligned & (rows.widths != len(format.names))) | (not whole)
        for old, new in zip(olds, columns, strict=True):
            if not old.equals(new):
                changed |= pc.not_equal(old, new).to_numpy(zero_copy_only=False)
        if not changed.any():
            return records
        values = (
            map(_edited, old.filter(changed).to_pylist(), new.filter(changed).to_pylist())
            for old, new in zip(olds, columns, strict=True)
        )
        return pc.replace_with_mask(records, np.asarray(changed), self._rows(values, whole))

    def _rows(self, columns: Iterable[Iterable[str]], whole: bool) -> pa.LargeBinaryArray:
        blank, rows = [""] * len(self._format.names), zip(*columns, strict=True)
        return pa.array([self._row(self._placed(r, blank) if whole else r) for r in rows], BYTES)

    def _placed(self, values: Sequence[str], others: Sequence[str]) -> list[str]:
        """The cells `others`, with one of `values` in each column that has a name."""
        cells = list(others)
        for at, value in zip(self._columns.values(), values, strict=True):
            cells[at] = value
        return cells

    def _row(self, cells: Sequence[str]) -> bytes:
        return str(self._own_writer.writerow(cells)).removesuffix("\r\n").encode()

    def _end(self, added: Sequence[str]) -> bytes:
        """What follows a row's own cells: the `added` ones, and the file's line ending."""
        text = self._added_writer.writerow(["", *added]) if added else ""
        return text.removesuffix("\r\n").encode() + self._format.ending


def plain_csv(table: pa.Table, separator: str) -> bytes:
    """A file in UTF-8 with a header, for rows that have no input to be written like."""
    join = csv.writer(_Echo(), delimiter=separator, lineterminator="\n").writerow
    columns = [_added_cells(table[name], name) for name in table.column_names]
    return "".join(map(join, [table.column_names, *zip(*columns, strict=True)])).encode()


class _Echo:
    """With this for a file, a writer's `writerow` returns the row's text."""

    def write(self, text: str) -> str:
        return text


def _cells(column: pa.Array, name: str) -> pa.LargeStringArray:
    """A column's values as text."""
    if column.null_count == len(column):
        column = pa.nulls(len(column))
    if pa.types.is_nested(column.type):
        raise DataError(f"CSV cannot hold the {column.type} of {name!r}. Choose another --format.")
    return pc.cast(column, pa.large_string()).fill_null("")


def _added_cells(column: pa.Array, name: str) -> Iterable[str]:
    """The values of a column that the job adds, of which no text can be taken for a formula."""
    cells: list[str] = _cells(column, name).to_pylist()
    number = pa.types.is_integer(column.type) or pa.types.is_floating(column.type)
    return cells if number else map(_guarded, cells)


def _edited(old: str, new: str) -> str:
    """An edit may leave "=" or the like at the start of a cell, which would make a formula."""
    return new if new[:1] == old[:1] else _guarded(new)


def _guarded(cell: str) -> str:
    """The cell, with an apostrophe before it if a spreadsheet would run it as a formula."""
    return f"'{cell}" if FORMULA.match(cell) else cell
