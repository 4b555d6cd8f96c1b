"""Finds the separator and the header of a CSV file, from its first rows.

Each usual separator is tried. It gives a reading of the file if some row near the top names two or
more columns, most rows below it have just those, and all above it could be a title.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from _daskdedup.csv.rows import Trait
from daskdedup.files.errors import NeedsOptionError
from daskdedup.files.formats.csv_rows import CsvRows, Dialect, named_columns
from daskdedup.files.formats.options import TextOptions
from daskdedup.files.storage.file import File

SEPARATORS = ",", ";", "\t", "|"
SAMPLE_ROWS = 100
TITLE_ROWS = 20  # the most that are looked through for a header, without the empty ones
# A reading needs more than the first share of rows to fit it, and is convincing with the second.
POSSIBLE, CONVINCING = 0.5, 0.9

LINE = re.compile(rb"[^\r\n]*(?:\r\n?|\n|$)")
DECLARATION = re.compile(rb'"?sep=([^\r\n"])"?(?:\r\n?|\n)')  # a first line that Excel obeys
IDENTIFIER = re.compile(r"[a-z_][a-z0-9_]*")
# What a column's name does not have: no letter at all, the end of a sentence, or many words.
NOT_A_NAME = re.compile(r"^[\W\d_]*\d[\W\d_]*$|[.!?。]$|\n|://|.{65}|(\S+ +){5}\S")


class Reading(NamedTuple):
    """One way to read a file."""

    rows: CsvRows  # its first rows that are not empty, from the header on
    names: list[str]
    fit: float  # the share of the rows below the header that have just its columns


def find_reading(file: File, data: bytes, final: bool, options: TextOptions) -> Reading:
    """How to read a file that starts with `data`, or is all of it if `final`.

    Raises if two readings are equally good. If there is none, the result takes the first row for
    the header, so that reading the rows tells what is wrong.
    """
    start, line, separator = 0, 1, options.separator
    if declared := DECLARATION.match(data):
        separator = separator or declared[1].decode(errors="replace")
        start, line = declared.end(), 2
    while line < (options.header_line or 0) and start < len(data):
        start, line = LINE.match(data, start).end(), line + 1  # type: ignore[union-attr]
    tabs = re.search(r"\.tsv(\.\w+)?$", file.location.name, re.IGNORECASE)
    usual = separator or ("\t" if tabs else ",")
    others = [] if separator else [each for each in SEPARATORS if each.encode() in data]
    samples = []
    for each in dict.fromkeys([usual, *others]):
        dialect = Dialect(each, options.quotes is not False)
        rows = CsvRows.scan(data, start, line, dialect, final, SAMPLE_ROWS)
        while len(rows) and rows.having(Trait.EMPTY).all():
            rows = CsvRows.scan(data, rows.stop, rows.next_line, dialect, final, SAMPLE_ROWS)
        samples.append(rows[~rows.having(Trait.EMPTY)])
    plain = [_numbered(each) if options.header_line == 0 else _headed(each) for each in samples]
    found = plain if options.header_line is not None else list(map(_below_any_title, plain))
    if tabs and _is_possible(found[0]):
        return found[0]
    if possible := sorted(filter(_is_possible, found), key=_rank):
        if len(possible) > 1 and _rank(possible[0]) == _rank(possible[1]):
            first, second = (shown(each.rows.dialect.separator) for each in possible[:2])
            raise NeedsOptionError(
                f"{file} is a table both with {first} and with {second} between its cells. Name "
                f"the right one, as in --separator {second} (separator=)."
            )
        return possible[0]
    return plain[0] if options.header_line == 0 else max(plain, key=lambda each: len(each.names))


def look_like_names(cells: Sequence[str]) -> bool:
    """Whether a row looks like a header, and not like data."""
    return not any(NOT_A_NAME.search(each.strip()) for each in cells)


def shown(separator: str) -> str:
    """A separator as it is typed after `--separator`."""
    return "tab" if separator == "\t" else repr(separator)


def _is_possible(reading: Reading) -> bool:
    return len(named_columns(reading.names)) > 1 and reading.fit > POSSIBLE


def _rank(reading: Reading) -> tuple[int, float]:
    """Lower is better: a convincing reading with the shortest title, or else the best fit."""
    return reading.rows.lines[0] if reading.fit >= CONVINCING else 2**62, -reading.fit


def _headed(rows: CsvRows) -> Reading:
    """The reading in which the first of `rows` is the header."""
    names = rows.cells_of(0) if len(rows) else []
    return Reading(rows, names, _fit(rows[1:], names))


def _numbered(rows: CsvRows) -> Reading:
    """The reading without a header, with as many columns as most rows have."""
    width = max(int(np.bincount(rows.widths).argmax()), 1) if len(rows) else 0
    names = list(map(str, range(width)))
    return Reading(rows, names, _fit(rows, names))


def _fit(rows: CsvRows, names: list[str]) -> float:
    if not (len(rows) and names):
        return float(bool(names))
    return 1 - float(rows.misfits(sorted(named_columns(names).values())).mean())


def _below_any_title(plain: Reading) -> Reading:
    """The `plain` reading if it is possible, or else one below a title, if there is one."""
    if _is_possible(plain):
        return plain
    rows, filled = plain.rows, plain.rows.filled()
    for header in np.flatnonzero(filled[1 : TITLE_ROWS + 1] > 1) + 1:
        gap = rows.data[rows.bounds[header - 1, 1] : rows.bounds[header, 0]]
        set_apart = len(gap.splitlines()) > 1  # by an empty row
        short = 2 * filled[:header].max() <= filled[header] and header + 1 < len(rows)
        # A first line such as "text" names the only column, whatever the rows below it hold.
        if set_apart or (short and not IDENTIFIER.fullmatch(rows.text_of(0))):
            reading = _headed(rows[header:])
            if _is_possible(reading):
                return reading if set_apart or look_like_names(reading.names) else plain
    return plain
