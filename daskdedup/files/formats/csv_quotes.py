"""Finds the files in which a quoted cell of several lines may really be several rows.

Much TSV is written without quoting. If one of its rows opens a quotation and a later row closes it,
a parser takes all that lies between for one cell. That can be valid, so one row cannot settle it:
only the rest of the file can show that its writer did quote cells.
"""

import re
from collections.abc import Sequence

import numpy as np

from _daskdedup.csv.rows import Trait
from daskdedup.files.formats.csv_rows import CsvRows

LINE_BREAK = re.compile(r"\r\n?|\n")
# If more than this share of a row's lines have the cells of a whole row, they may be rows. It is
# below 1 so that a broken row among them does not hide the others.
WHOLE_LINES = 0.75


class QuotingCheck:
    """Give `add` the header, and `add_all` the rows. Then read `doubtful_lines`."""

    def __init__(self, separator: str) -> None:
        self._separator = separator
        self._width = 0  # how many cells the header has, up to the last one with a name
        self._first_doubt: range | None = None
        self._quoting_shown = False  # whether a row has proved that the writer quotes cells
        self._bare_mark_seen = False  # in a cell that is not quoted, which no CSV writer leaves

    @property
    def doubtful_lines(self) -> range | None:
        """The line numbers of the first row that may really be several, or None if none may."""
        if self._quoting_shown:
            return None
        # With one column any lines could be rows. A list without quoting is plausible as TSV, but
        # hardly as CSV, where none of its texts could have a comma.
        if self._width == 1 and self._separator != "\t" and not self._bare_mark_seen:
            return None
        return self._first_doubt

    def add_all(self, rows: CsvRows) -> None:
        for row in np.flatnonzero(rows.having(Trait.SPECIAL)).tolist():
            if self._quoting_shown:
                break
            self.add(int(rows.lines[row]), rows.cells_of(row), rows.text_of(row))

    def add(self, line: int, cells: Sequence[str], text: str) -> None:
        """`line` is the number of the row's first line, and `text` is the row as in the file."""
        is_header = not self._width
        lines = LINE_BREAK.split(text.rstrip("\r\n"))
        if is_header:
            self._width = lines[0].rstrip(self._separator).count(self._separator) + 1
            # Names in quotation marks come from a writer that quotes every text.
            self._quoting_shown = len(lines) == 1 and lines[0].split(self._separator) != cells
        filled = [each for each in lines if each.replace(self._separator, "").strip()]
        if filled and sum(map(self._is_whole_row, filled)) <= WHOLE_LINES * len(filled):
            self._quoting_shown = True
        elif len(lines) > 1 and self._first_doubt is None:
            self._first_doubt = range(line, line + len(lines))
        for cell in cells:
            if '"' in cell:
                doubled = '"' + cell.replace('"', '""') + '"' in text
                self._quoting_shown |= doubled
                self._bare_mark_seen |= not doubled

    def _is_whole_row(self, line: str) -> bool:
        """Whether a line has the cells of one row, if quotation marks are mere text."""
        cells = line.split(self._separator)
        return len(cells) >= self._width and not any(cells[self._width :])
