"""A bounded choice of things to show, which does not depend on how the corpus was split.

Every batch that meets a thing knows its final priority. So a thing that is among the best overall
is among the best of each such batch, and none of its examples is lost on the way.
"""

from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from _daskdedup.keys.rows import run_starts, sort_rows

MAX_SAMPLES = 20
MAX_EXAMPLES = 3
MAX_CHARS = 2000


class Example(NamedTuple):
    document: int
    text: str  # ends in "…" if it was clipped


class Sample(NamedTuple):
    """A line, a passage or a cluster, with the first documents in which it was met."""

    priority: int
    key: tuple[int, ...]
    examples: tuple[Example, ...]


@dataclass(frozen=True)
class Samples:
    """The samples of highest priority, in descending order. `a | b` merges two sets."""

    best: tuple[Sample, ...] = ()

    @classmethod
    def of(
        cls, ranks: NDArray[np.uint64], documents: NDArray[np.uint64], texts: pa.LargeStringArray
    ) -> Self:
        """Choose among sightings, each with a row `[priority, key...]`, a document and a text.

        Of several sightings of a thing in one document, the first counts.
        """
        words = ranks.shape[1]
        order = np.arange(len(ranks), dtype=np.uint64)
        rows = sort_rows(np.column_stack([~ranks, documents, order]))
        rows = rows[run_starts(rows, words + 1)]
        bounds = np.append(np.flatnonzero(run_starts(rows, words)), len(rows))[: MAX_SAMPLES + 1]
        runs = [rows[start:stop][:MAX_EXAMPLES] for start, stop in pairwise(bounds.tolist())]
        shown = iter(_clipped(texts.take(np.concatenate([rows[:0], *runs])[:, -1])))
        best = []
        for run in runs:
            priority, *key = (~run[0, :words]).tolist()
            examples = tuple(Example(number, next(shown)) for number in run[:, words].tolist())
            best.append(Sample(priority, tuple(key), examples))
        return cls(tuple(best))

    def __or__(self, other: Self) -> Self:
        found: defaultdict[tuple[int, tuple[int, ...]], set[Example]] = defaultdict(set)
        for priority, key, examples in self.best + other.best:
            found[priority, key].update(examples)
        ranks = sorted(found, reverse=True)[:MAX_SAMPLES]
        best = (Sample(*rank, tuple(sorted(found[rank])[:MAX_EXAMPLES])) for rank in ranks)
        return type(self)(tuple(best))


def _clipped(texts: pa.LargeStringArray) -> list[str]:
    heads = pc.utf8_slice_codeunits(texts, 0, MAX_CHARS + 1).to_pylist()
    return [text if len(text) <= MAX_CHARS else text[: MAX_CHARS - 1] + "…" for text in heads]
