"""A cluster as the page shows it: its survivor beside a removed copy."""

from typing import NamedTuple, Self

from daskdedup.methods.core.examples import SAMPLED, Cluster, Example, Examples
from daskdedup.report.differences import differences
from daskdedup.report.excerpts import Excerpt, excerpt


class Pair(NamedTuple):
    survivor: Example
    copy: Example
    excerpt: Excerpt
    similarity: float | None

    @classmethod
    def of(cls, cluster: Cluster) -> Self:
        """The copy is one that differs from the survivor, if any does."""
        survivor, *copies = cluster
        copy = next((each for each in copies if each.shown != survivor.shown), copies[0])
        shown = excerpt(differences(survivor.shown, copy.shown))
        return cls(survivor, copy, shown, copy.similarity)


def pairs(examples: Examples) -> tuple[list[Pair], list[Pair]]:
    """The largest clusters, and the sample of the others."""
    largest = list(examples.largest)
    others = [cluster for cluster in examples.sampled if cluster not in largest][:SAMPLED]
    return [Pair.of(each) for each in largest], [Pair.of(each) for each in others]
