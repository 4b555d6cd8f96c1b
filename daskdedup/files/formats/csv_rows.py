"""Consecutive rows of CSV, as ranges of the bytes that they were found in."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from _daskdedup.csv import rows as kernel
from _daskdedup.csv.rows import Trait


class Dialect(NamedTuple):
    separator: str = ","
    quotes: bool = True  # whether quotation marks enclose cells


@dataclass(frozen=True)
class CsvRows:
    """Each array has an entry for each row, except for `cells`, which has one for each cell."""

    data: bytes  # in UTF-8
    dialect: Dialect
    bounds: NDArray[np.int64]  # without the line ending
    traits: NDArray[np.int64]
    lines: NDArray[np.int64]  # the number of the row's first line
    first_cells: NDArray[np.int64]  # the position of its first cell in `cells`
    widths: NDArray[np.int64]  # how many cells it has
    cells: NDArray[np.int64]
    stop: int  # the place in `data` after all rows that were scanned
    next_line: int  # the number of the line that starts there

    @classmethod
    def scan(
        cls, data: bytes, start: int, line: int, dialect: Dialect, final: bool, most: int
    ) -> Self:
        """Up to `most` whole rows from `start` on, where the line with the number `line` starts.

        `final` says that nothing follows `data`, so that its last row needs no line ending.
        """
        bounds, traits, cells, firsts, lines, stop = kernel.scan(
            data, start, dialect.separator.encode(), dialect.quotes, final, most
        )
        lines, widths = lines + line, np.diff(firsts)
        return cls(
            data, dialect, bounds, traits, lines[:-1], firsts[:-1], widths, cells, stop, lines[-1]
        )

    def __len__(self) -> int:
        return len(self.bounds)

    def __getitem__(self, rows: Any) -> Self:
        """The rows that a mask, a slice or some positions select."""
        arrays = self.bounds, self.traits, self.lines, self.first_cells, self.widths
        bounds, traits, lines, firsts, widths = (each[rows] for each in arrays)
        rest = self.cells, self.stop, self.next_line
        return type(self)(self.data, self.dialect, bounds, traits, lines, firsts, widths, *rest)

    def having(self, trait: Trait) -> NDArray[np.bool_]:
        return np.asarray(self.traits & int(trait) != 0)

    def column(self, index: int) -> pa.LargeStringArray:
        """Each row's cell at `index`, which all of them must have."""
        return kernel.values(self.data, self.cells[self.first_cells + index], self.dialect.quotes)

    def cells_of(self, row: int) -> list[str]:
        cells = self.cells[self.first_cells[row] :][: self.widths[row]]
        values = kernel.values(self.data, cells, self.dialect.quotes).view(pa.large_binary())
        return [each.decode(errors="replace") for each in values.to_pylist()]

    def text_of(self, row: int) -> str:
        return self.data[slice(*self.bounds[row])].decode(errors="replace")

    def ending_of(self, row: int) -> bytes:
        after = self.data[self.bounds[row, 1] : self.bounds[row, 1] + 2]
        return after if after == b"\r\n" else after[:1]

    def filled(self) -> NDArray[np.int64]:
        """How many cells with a value each row has."""
        totals = np.append(0, self._has_value(self.cells).cumsum())
        return np.asarray(totals[self.first_cells + self.widths] - totals[self.first_cells])

    def misfits(self, columns: list[int]) -> NDArray[np.bool_]:
        """Which rows lack one of the cells at `columns`, or have a value in any other cell."""
        wrong = self.widths <= columns[-1]
        if len(wide := np.flatnonzero(~wrong & (self.widths > len(columns)))):
            named = self.cells[self.first_cells[wide, np.newaxis] + columns].reshape(-1, 2)
            expected = self._has_value(named).reshape(len(wide), -1).sum(axis=1)
            wrong[wide] = self[wide].filled() > expected
        return wrong

    def _has_value(self, cells: NDArray[np.int64]) -> NDArray[np.bool_]:
        sizes = cells[:, 1] - cells[:, 0]
        found = sizes > 0
        if self.dialect.quotes:
            pairs = np.flatnonzero(sizes == 2)
            found[pairs] = np.frombuffer(self.data, np.uint8)[cells[pairs, 0]] != ord('"')
        return found


def named_columns(names: Sequence[str]) -> dict[str, int]:
    """The position of each column among a row's cells, by its name.

    The first column may have the name "", as pandas writes its index. Any other column without a
    name is left out, and must be empty.
    """
    return {name: at for at, name in enumerate(names) if name or not at}
