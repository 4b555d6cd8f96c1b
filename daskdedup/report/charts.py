"""The numbers behind the charts. The template draws them, in percent of each chart's size."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from math import log10
from typing import Any, NamedTuple

SIZE_STEPS = (2, 3, 4, 5, 10, 20, 50, *(10**power for power in range(2, 19)))


class Bar(NamedTuple):
    least: int
    most: int
    clusters: int
    removed: int
    length: float  # on a logarithmic scale, so that one giant cluster shows beside many pairs


def size_bars(cluster_sizes: Iterable[Sequence[int]]) -> list[Bar]:
    """Group pairs `[size, clusters]` into a bar for each range of sizes, up to the largest."""
    clusters: Counter[int] = Counter()
    removed: Counter[int] = Counter()
    for size, count in cluster_sizes:
        step = sum(size >= least for least in SIZE_STEPS) - 1
        clusters[step] += count
        removed[step] += count * (size - 1)
    longest = log10(1 + max(clusters.values(), default=1))
    return [
        Bar(
            SIZE_STEPS[step],
            SIZE_STEPS[step + 1] - 1,
            clusters[step],
            removed[step],
            100 * log10(1 + clusters[step]) / longest,
        )
        for step in range(max(clusters, default=-1) + 1)
    ]


class Band(NamedTuple):
    least: float
    removed: int  # with a similarity from `least` up to the next band's
    from_here: int  # with at least that similarity
    length: float


def similarity_bands(similarities: Iterable[Sequence[Any]]) -> list[Band]:
    """Group pairs `[similarity, removals]` into bars 0.05 wide, from the least similar up to 1."""
    counts: Counter[int] = Counter()
    for similarity, removed in similarities:
        counts[round(100 * similarity) // 5] += removed
    return [
        Band(
            step / 20,
            counts[step],
            sum(counts[above] for above in range(step, 21)),
            100 * counts[step] / max(counts.values()),
        )
        for step in range(min(counts, default=21), 21)
    ]


class Curve(NamedTuple):
    """The curve of the chance that MinHash matches two documents, against their similarity."""

    chance: Callable[[float], float]

    def similarity(self, chance: float) -> float:
        """The similarity at which a match has this `chance`, to a thousandth."""
        return bisect_left(range(1001), chance, key=lambda step: self.chance(step / 1000)) / 1000

    @property
    def points(self) -> str:
        return " ".join(f"{x / 2},{100 - 100 * self.chance(x / 200):.1f}" for x in range(201))
