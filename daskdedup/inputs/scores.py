"""Scores that are stored as strings. If they spell numbers or dates, `keep` compares them as such.

That is decided for the whole column, so that the result does not depend on its partitions.
"""

from collections import Counter
from dataclasses import dataclass, field
from enum import Enum
from typing import Self

import pyarrow as pa
import pyarrow.compute as pc

from daskdedup.errors import DataError
from daskdedup.wording import clip

MISSING = "", "na", "n/a", "#n/a", "null", "none", "nan"  # in any case
INTEGER = r"^-?\d{1,38}$"
NUMBER = r"(?i)^[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity)$"
DATE = r"^\d{4}-\d\d-\d\d"
# Numbers and dates that mean different things in different countries, such as 1,5 and 01/02/2024.
REGIONAL = r"^([-+]?[\d.]+,[\d.,]+$|\d\d?[/.]\d\d?[/.]\d{4})"


class Spelling(Enum):
    """The kind of value that all the strings in `keep`'s column spell."""

    INTEGERS = "integers"
    NUMBERS = "numbers"
    DATES = "dates"
    TEXT = "text"

    def parse(self, strings: pa.ChunkedArray) -> pa.ChunkedArray:
        """Convert `strings` to the numbers or times that they spell. Text is returned as it is."""
        if self is Spelling.TEXT:
            return strings
        cells = _without_missing(strings)
        if self is Spelling.DATES:
            return _microseconds(cells)
        return cells.cast(pa.decimal128(38, 0) if self is Spelling.INTEGERS else pa.float64())


@dataclass(frozen=True)
class Census:
    """Counts of the strings in `keep`'s column that spell integers, numbers and dates.

    `a | b` adds two of them.
    """

    counts: Counter[str] = field(default_factory=Counter)
    example: str = ""  # the error for the first string that is neither a number nor a date

    @classmethod
    def of(cls, strings: pa.ChunkedArray, place: str, typed: bool) -> Self:
        """Count one batch. `place` names the file and the column, for an error.

        `typed` is False for a format such as CSV, in which even numbers are strings.
        """
        cells = _without_missing(strings).drop_null()
        numbers, dates = (pc.match_substring_regex(cells, each) for each in (NUMBER, DATE))
        try:
            _microseconds(cells.filter(dates))
        except pa.ArrowInvalid:
            dates = pc.and_(dates, False)
        others = cells.filter(pc.invert(pc.or_(numbers, dates)))
        counts = Counter(
            values=len(cells),
            integers=_count(pc.match_substring_regex(cells, INTEGER)),
            numbers=_count(numbers),
            dates=_count(dates),
            regional=_count(pc.match_substring_regex(others, REGIONAL)),
            untyped=0 if typed else len(cells),
        )
        shown = others or cells.filter(dates)
        return cls(counts, _refusal(place, shown[0].as_py()) if shown else "")

    def __or__(self, other: Self) -> Self:
        return type(self)(self.counts + other.counts, self.example or other.example)

    def spelling(self) -> Spelling:
        """The kind of value that all the counted strings spell, or else `TEXT`.

        Raises if the column seems meant for numbers or dates, and holds something else too.
        """
        counts = self.counts
        for each in Spelling:
            if counts[each.value] == counts["values"] > 0:
                return each
        if counts["untyped"] or 2 * (counts["numbers"] + counts["regional"]) > counts["values"]:
            raise DataError(self.example)
        return Spelling.TEXT


def _without_missing(strings: pa.ChunkedArray) -> pa.ChunkedArray:
    cells = pc.utf8_trim_whitespace(strings)
    return pc.if_else(pc.is_in(pc.ascii_lower(cells), pa.array(MISSING, cells.type)), None, cells)


def _microseconds(dates: pa.ChunkedArray) -> pa.ChunkedArray:
    """Parse ISO dates and times into microseconds since 1970. One without a zone is in UTC."""
    zoned = pc.match_substring_regex(dates, r":.*[-+Z]")
    naive = pc.if_else(zoned, None, dates).cast(pa.timestamp("us"))
    aware = pc.if_else(zoned, dates, None).cast(pa.timestamp("us", "UTC"))
    return pc.coalesce(naive.cast(pa.int64()), aware.cast(pa.int64()))


def _count(mask: pa.ChunkedArray) -> int:
    return int(pc.sum(mask, min_count=0).as_py())


def _refusal(place: str, value: str) -> str:
    return (
        f"{place} must hold numbers such as 1234.5, or else dates such as 2024-01-31, but it has "
        f"{clip(value, 40)!r} among them. Write them all one way, or choose another column."
    )
