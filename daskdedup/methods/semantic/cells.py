"""Divides vectors into cells by k-means, so that a vector is compared only with those near it.

Comparing each vector with every cell would take quadratic time. So neighbouring cells form a
branch, and a vector is compared only with the cells of its nearest branches. All products are of
`coarse` vectors, and so exact. The cells depend on nothing but the sample.
"""

from dataclasses import dataclass
from math import ceil, sqrt
from typing import Self

import numpy as np
from numpy.typing import NDArray

from _daskdedup.vectors.nearest import keep_highest
from _daskdedup.vectors.units import COARSE_LENGTH, coarse, quantize

CELL_ROWS = 128  # the average number of rows that have one cell as their nearest
SAMPLED_A_CELL = 8  # vectors in the sample for each cell
SAMPLED_A_BRANCH = 128  # the most from which the branches are trained, for each branch
MOST_SAMPLED_NUMBERS = 2**27  # 256 MB. A larger corpus has fewer samples a cell, then larger cells
FEWEST_SAMPLED_A_CELL = 4
FEW_ROWS = 8192  # up to here there is one cell, so that every pair is compared
ITERATIONS = 6
BRANCHES_SEARCHED = 6
ROWS_AT_ONCE = 4096

Quantized = NDArray[np.int16]
Coarse = NDArray[np.float32]


def sample_size(rows: int, columns: int) -> int:
    """How many vectors to sample, of so many key `rows` with so many `columns`."""
    if rows <= FEW_ROWS:
        return 0
    return min(rows * SAMPLED_A_CELL // CELL_ROWS, MOST_SAMPLED_NUMBERS // (4 * columns))


@dataclass(frozen=True)
class Cells:
    """The centroids of the cells, grouped in branches. Without any, all space is one cell."""

    branches: Quantized
    starts: NDArray[np.int64]  # the cells of branch i are those from starts[i] to starts[i + 1]
    centroids: Quantized

    @classmethod
    def train(cls, sample: Quantized, rows: int, threshold: float) -> Self:
        """The cells for so many `rows`, from a `sample` of them in a random order."""
        if not len(sample):
            return cls(sample, np.zeros(1, np.int64), sample)
        # The number of cells for each vector of the sample.
        share = min(rows / CELL_ROWS / len(sample), 1 / FEWEST_SAMPLED_A_CELL)
        count = ceil(sqrt(BRANCHES_SEARCHED * share * len(sample)))  # makes `nearest` cheapest
        branches = _k_means(sample[: count * SAMPLED_A_BRANCH], count, threshold)
        labels = _labels(sample, branches)
        used = np.unique(labels)
        members = (_thinned(sample[labels == each], branches[each], threshold) for each in used)
        cells = [_k_means(each, ceil(share * len(each)), threshold) for each in members]
        return cls(branches[used], np.cumsum([0, *map(len, cells)]), np.concatenate(cells))

    def nearest(
        self, vectors: Quantized, probes: int
    ) -> tuple[NDArray[np.intp], NDArray[np.int64]]:
        """Up to `probes` cells near each vector, as the vectors' positions and the cells."""
        if not len(self.branches):
            return np.arange(len(vectors)), np.zeros(len(vectors), np.int64)
        points, searched = coarse(vectors), min(BRANCHES_SEARCHED, len(self.branches))
        highest, branches = _no_scores(len(points), searched)
        everyone = np.arange(len(points))
        keep_highest(points @ coarse(self.branches).T, everyone, 0, highest, branches)

        order = branches.ravel().argsort(kind="stable")
        bounds = branches.ravel()[order].searchsorted(np.arange(len(self.starts)))
        highest, cells = _no_scores(len(points), probes)
        for branch in np.flatnonzero(np.diff(bounds)):
            rows = order[bounds[branch] : bounds[branch + 1]] // searched
            first, stop = self.starts[branch : branch + 2]
            scores = points[rows] @ coarse(self.centroids[first:stop]).T
            keep_highest(scores, rows, first, highest, cells)
        return np.nonzero(cells >= 0)[0], cells[cells >= 0]


def _no_scores(rows: int, count: int) -> tuple[Coarse, NDArray[np.int64]]:
    return np.full((rows, count), -np.inf, np.float32), np.full((rows, count), -1, np.int64)


def _blocks(vectors: Quantized) -> list[Quantized]:
    return [vectors[i : i + ROWS_AT_ONCE] for i in range(0, len(vectors), ROWS_AT_ONCE)]


def _labels(vectors: Quantized, centroids: Quantized) -> NDArray[np.intp]:
    """The nearest centroid of each vector."""
    columns = coarse(centroids).T
    return np.concatenate([(coarse(each) @ columns).argmax(axis=1) for each in _blocks(vectors)])


def _thinned(vectors: Quantized, centroid: Quantized, threshold: float) -> Quantized:
    """Return `vectors`, but with only the first of those that crowd around `centroid`.

    The vectors of that crowd match one another, so they need only one cell, however many they are.
    """
    column = coarse(centroid[np.newaxis])[0]
    products = np.concatenate([coarse(each) @ column for each in _blocks(vectors)])
    near = products >= sqrt(threshold) * COARSE_LENGTH**2
    near[near.argmax()] = False
    return vectors[~near]


def _k_means(vectors: Quantized, count: int, threshold: float) -> Quantized:
    """Up to `count` centroids of length 1, by Lloyd's algorithm from the first vectors.

    Of clusters whose members match one another on average, only one keeps its centroid. Otherwise a
    crowd of near-copies would be spread over many cells, and one copy would stay in each.
    """
    centroids = vectors[:count]
    for _ in range(ITERATIONS):
        labels = _labels(vectors, centroids)
        sizes = np.bincount(labels)
        members = np.split(labels.argsort(), sizes.cumsum()[:-1])
        means = np.array([vectors[each].mean(axis=0) for each in members if len(each)], np.float32)
        centroids = quantize(means)
    means = coarse(means.astype(np.int16))
    alike = np.tril(means @ means.T >= threshold * COARSE_LENGTH**2, -1)
    return centroids[~alike.any(axis=1)]
