"""What applying a method gives."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from daskdedup.methods.documents import Mask, Rows
from daskdedup.methods.examples import Example, Examples, Shortlist


@dataclass(frozen=True)
class Tally:
    """What a method did, in bounded space. `a | b` adds two."""

    counts: Counter[str] = field(default_factory=Counter)
    histograms: Counter[tuple[str, Any]] = field(default_factory=Counter)  # by name and value
    frequent: Shortlist[Shortlist[Example]] = field(default_factory=Shortlist)  # for the summary
    examples: Examples = field(default_factory=Examples)  # for a report

    def __or__(self, other: Self) -> Self:
        counts, histograms = self.counts.copy(), self.histograms.copy()
        counts.update(other.counts)  # unlike +, this keeps the zeros
        histograms.update(other.histograms)
        return type(self)(
            counts,
            histograms,
            self.frequent | other.frequent,
            self.examples | other.examples,
        )

    def histogram(self, name: str) -> list[list[Any]]:
        """`[value, count]` in ascending order."""
        found = (item for item in self.histograms.items() if item[0][0] == name)
        return sorted([value, count] for (_, value), count in found)


def histogram(name: str, values: NDArray[Any]) -> Counter[tuple[str, Any]]:
    distinct, counts = np.unique(values, return_counts=True)
    pairs = zip(distinct.tolist(), counts.tolist(), strict=True)
    return Counter({(name, value): count for value, count in pairs})


@dataclass(frozen=True)
class Outcome:
    """What a method decided about each document of a batch."""

    keep: Mask
    text: pa.LargeStringArray | None = None  # after editing, nulls restored; None if never edited
    marks: dict[str, Any] = field(default_factory=dict)  # the arrays besides "keep" and "text"
    tally: Tally = field(default_factory=Tally)


class Matches(NamedTuple):
    """Why some documents of a batch have a verdict."""

    rows: NDArray[np.intp]  # ascending
    documents: Rows  # what each one matched
    similarities: NDArray[np.float64] | None = None
    names: pa.LargeStringArray | None = None  # of the matches, if they are no documents
