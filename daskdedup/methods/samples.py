"""A bounded choice of things to show, which does not depend on how the corpus was split.

Every batch that meets a thing knows its final priority. So a thing that is among the best overall
is among the best of each such batch, and none of its examples is lost on the way.
"""

from collections import defaultdict
from dataclasses import dataclass
from itertools import islice, pairwise
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from _daskdedup.rows import run_starts, sort_rows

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
        starts = [*np.flatnonzero(run_starts(rows, words))[: MAX_SAMPLES + 1], len(rows)]
        best = []
        for start, stop in islice(pairwise(starts), MAX_SAMPLES):
            priority, *key = (~rows[start, :words]).tolist()
            sightings = rows[start:stop][:MAX_EXAMPLES, words:].tolist()
            examples = tuple(Example(document, _clip(texts[at])) for document, at in sightings)
            best.append(Sample(priority, tuple(key), examples))
        return cls(tuple(best))

    def __or__(self, other: Self) -> Self:
        found: defaultdict[tuple[int, tuple[int, ...]], set[Example]] = defaultdict(set)
        for priority, key, examples in self.best + other.best:
            found[priority, key].update(examples)
        ranks = sorted(found, reverse=True)[:MAX_SAMPLES]
        best = (Sample(*rank, tuple(sorted(found[rank])[:MAX_EXAMPLES])) for rank in ranks)
        return type(self)(tuple(best))


def _clip(scalar: pa.LargeStringScalar) -> str:
    # Cut before decoding, for the text may be huge. A character has at most four bytes.
    text = str(scalar.as_buffer()[: 4 * (MAX_CHARS + 1)], "utf-8", "ignore")
    return text if len(text) <= MAX_CHARS else text[: MAX_CHARS - 1] + "…"
