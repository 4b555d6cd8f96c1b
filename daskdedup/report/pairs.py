"""A cluster as the page shows it: its survivor beside a removed copy."""

from typing import NamedTuple, Self

from daskdedup.methods.core.examples import SAMPLED, Cluster, Example, Examples
from daskdedup.report.differences import differences
from daskdedup.report.excerpts import Excerpt, excerpt


class Pair(NamedTuple):
    """A cluster's survivor and one removed copy, with an excerpt of their differences."""

    survivor: Example
    copy: Example
    excerpt: Excerpt
    similarity: float | None

    @classmethod
    def of(cls, cluster: Cluster) -> Self:
        """Pair the cluster's survivor with a copy whose text differs, or else with its first."""
        survivor, *copies = cluster
        copy = next((each for each in copies if each.shown != survivor.shown), copies[0])
        shown = excerpt(differences(survivor.shown, copy.shown))
        return cls(survivor, copy, shown, copy.similarity)


def pairs(examples: Examples) -> tuple[list[Pair], list[Pair]]:
    """Return a `Pair` for each of the largest clusters, and one for each of a sample of others."""
    largest = list(examples.largest)
    others = [cluster for cluster in examples.sampled if cluster not in largest][:SAMPLED]
    return [Pair.of(each) for each in largest], [Pair.of(each) for each in others]
