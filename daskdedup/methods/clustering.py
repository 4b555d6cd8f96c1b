"""What MinHash and exact deduplication share: equal keys give pairs, and pairs give clusters.

The order of the pairs decides the survivors. It is datatrove's: by bucket, key, then document.
"""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from _daskdedup.clusters import forest
from _daskdedup.clusters.pairs import pair_neighbours
from daskdedup.methods.base import Mask, Method, Outcome, Rows
from daskdedup.methods.documents import Documents

INDEX = 2**64 - 1  # stands for every document of an earlier corpus, and always survives


@dataclass(frozen=True, kw_only=True)
class Clustering(Method):
    """A method that keeps one document of each cluster. `cluster` goes between find and apply."""

    marks: ClassVar[dict[str, pa.DataType]] = {
        "keep": pa.bool_(),
        "cluster_id": pa.int64(),
        "cluster_size": pa.int64(),
    }

    def find(self, keys: Rows, indexed: Mask | None = None, index_only: bool = False) -> Rows:
        """Pair each document with the one before it under its key, and the first with `INDEX`."""
        return pair_neighbours(keys, self.key_words, indexed, index_only)

    def apply(self, documents: Documents, verdicts: Rows, threads: int = 1) -> Outcome:
        """Count `clusters` at their survivors, and as `index_matches` the documents without one."""
        rows, verdicts = locate(documents.numbers, verdicts)
        document, survivor, cluster_id, cluster_size = verdicts.T
        keep = np.ones(len(documents), np.bool_)
        ids = np.full(len(documents), -1, np.int64)
        sizes = np.ones(len(documents), np.int64)
        keep[rows], ids[rows], sizes[rows] = document == survivor, cluster_id, cluster_size
        counts = Counter(clusters=int(keep[rows].sum()))
        if matches := int(np.count_nonzero(survivor == INDEX)):
            counts["index_matches"] = matches
        marks = {"keep": keep, "cluster_id": ids, "cluster_size": sizes}
        return Outcome(keep, marks=marks, counts=counts)


def locate(numbers: Rows, verdicts: Rows) -> tuple[NDArray[np.intp], Rows]:
    """The places in `numbers` that have a verdict, and those verdicts."""
    if not len(numbers):
        return np.zeros(0, np.intp), verdicts[:0]
    judged = verdicts[:, 0]  # NumPy's own search would first copy the whole column
    verdicts = verdicts[bisect_left(judged, numbers[0]) : bisect_right(judged, numbers[-1])]
    rows = np.searchsorted(numbers, verdicts[:, 0])
    found = numbers[rows] == verdicts[:, 0]
    return rows[found], verdicts[found]


def thin(pairs: Sequence[Rows]) -> Rows:
    """Concatenate `pairs`, without those that close a cycle.

    Such a pair finds its documents joined already, whatever other pairs come before or between
    these. What is left is no longer than the number of documents that will be removed.
    """
    kept = [part[mask] for part, mask in zip(pairs, forest.joining(pairs), strict=True)]
    return np.concatenate([np.empty((0, 2), np.uint64), *kept])


def cluster(pairs: Sequence[Rows]) -> Rows:
    """`[document, survivor, cluster_id, cluster_size]` for each paired document, by document.

    The survivor may be `INDEX`, which has no row but adds one to the size, as in datatrove.
    """
    return forest.verdicts(pairs)
