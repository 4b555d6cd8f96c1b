"""The columns of the rows with which `lines` works."""

from typing import NamedTuple, Self

from daskdedup.methods.core.documents import Rows


class Places(NamedTuple):
    """The columns of rows that each stand for one line of one document, with the line's hash."""

    key: Rows
    document: Rows
    line: Rows

    @classmethod
    def of(cls, rows: Rows) -> Self:
        return cls(rows[:, :-2], rows[:, -2], rows[:, -1])


class Frequent(NamedTuple):
    """The columns of the verdicts after `Lines.arrange`, with a row for each frequent line."""

    key: Rows
    total: Rows  # the documents that have it
    first: Rows  # the first of them

    @classmethod
    def of(cls, rows: Rows) -> Self:
        return cls(rows[:, :-2], rows[:, -2], rows[:, -1])


class Removals(NamedTuple):
    """The columns of rows that each stand for a line to remove."""

    key: Rows
    total: Rows
    first: Rows
    document: Rows
    line: Rows

    @classmethod
    def of(cls, rows: Rows) -> Self:
        return cls(rows[:, :-4], *rows[:, -4:].T)
