"""A cluster as the page shows it: its survivor beside a removed copy."""

from typing import NamedTuple, Self

from daskdedup.methods.base import Method
from daskdedup.methods.examples import SAMPLED, Cluster, Example, Examples
from daskdedup.report.differences import differences
from daskdedup.report.excerpts import Excerpt, excerpt


class Pair(NamedTuple):
    survivor: Example
    copy: Example
    excerpt: Excerpt
    similarity: float | None

    @classmethod
    def of(cls, cluster: Cluster, method: Method) -> Self:
        survivor, *copies = cluster
        copy = next((each for each in copies if each.shown != survivor.shown), copies[0])
        shown = excerpt(differences(survivor.shown, copy.shown))
        return cls(survivor, copy, shown, method.similarity(survivor, copy))


def pairs(examples: Examples, method: Method) -> tuple[list[Pair], list[Pair]]:
    """The largest clusters, and the sample of the others."""
    largest = list(examples.largest)
    others = [cluster for cluster in examples.sampled if cluster not in largest][:SAMPLED]
    return [Pair.of(each, method) for each in largest], [Pair.of(each, method) for each in others]
