"""What applying a method to a batch of documents gives."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from daskdedup.methods.core.documents import Mask, Rows
from daskdedup.methods.core.examples import Example, Examples, Picker, Shortlist


@dataclass(frozen=True)
class Tally:
    """Counts of what a method did to some documents, in bounded space. `a | b` adds two."""

    counts: Counter[str] = field(default_factory=Counter)
    histograms: dict[str, Counter[Any]] = field(default_factory=dict)  # by name
    maxima: dict[str, int] = field(default_factory=dict)
    # The most frequent pieces of text that were cut, each with a few documents that lost it.
    frequent: Shortlist[Shortlist[Example]] = field(default_factory=Shortlist)

    def __or__(self, other: Self) -> Self:
        counts, histograms = self.counts.copy(), self.histograms.copy()
        counts.update(other.counts)  # unlike +, this keeps the zeros
        for name, theirs in other.histograms.items():
            histograms[name] = histograms.get(name, Counter()).copy()
            histograms[name].update(theirs)
        maxima = {name: max(n, self.maxima.get(name, n)) for name, n in other.maxima.items()}
        return type(self)(counts, histograms, self.maxima | maxima, self.frequent | other.frequent)

    def histogram(self, name: str) -> list[list[Any]]:
        """The histogram of this name, as `[value, count]` for each value in ascending order."""
        return sorted(map(list, self.histograms.get(name, Counter()).items()))


def histogram(values: NDArray[Any]) -> Counter[Any]:
    distinct, counts = np.unique(values, return_counts=True)
    return Counter(dict(zip(distinct.tolist(), counts.tolist(), strict=True)))


class Matches(NamedTuple):
    """For some documents of a batch, the match that justifies what was done to each."""

    rows: NDArray[np.intp]  # their positions in the batch, ascending
    documents: Rows  # the number of each one's match
    similarities: NDArray[np.float64] | None = None
    names: pa.LargeStringArray | None = None  # of the matches, if those are not documents


@dataclass(frozen=True)
class Outcome:
    """What a method decided about each document of a batch."""

    keep: Mask
    text: pa.LargeStringArray | None = None  # the edited texts, with the input's nulls
    marks: dict[str, Any] = field(default_factory=dict)  # the arrays besides "keep" and "text"
    tally: Tally = field(default_factory=Tally)
    matches: Matches | None = None  # by default, the match in each document's first verdict
    # Chooses examples for a report, if one is wanted. By default they are a sample of the changes.
    examples: Callable[[Picker], Examples] | None = None
