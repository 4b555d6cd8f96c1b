"""A cluster as the page shows it: its survivor beside a removed copy."""

from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa

from daskdedup.methods.base import Method, Rows
from daskdedup.methods.documents import Documents
from daskdedup.methods.minhash import MinHash
from daskdedup.report.differences import differences
from daskdedup.report.evidence import SAMPLED, Cluster, Evidence, Exhibit
from daskdedup.report.excerpts import Excerpt, excerpt


class Pair(NamedTuple):
    survivor: Exhibit
    copy: Exhibit
    excerpt: Excerpt
    similarity: float | None  # of MinHash's shingles; the exact method has none

    @classmethod
    def of(cls, cluster: Cluster, method: Method) -> Self:
        survivor, *copies = cluster
        copy = next((each for each in copies if each.text != survivor.text), copies[0])
        similarity = None
        if isinstance(method, MinHash):
            ours, theirs = _shingles(survivor, method), _shingles(copy, method)
            shared = len(np.intersect1d(ours, theirs, assume_unique=True))
            similarity = shared / (len(ours) + len(theirs) - shared)
        return cls(survivor, copy, excerpt(differences(survivor.text, copy.text)), similarity)


def pairs(evidence: Evidence, method: Method) -> tuple[list[Pair], list[Pair]]:
    """The largest clusters, and the sample of the others."""
    largest = list(evidence.largest)
    others = [cluster for cluster in evidence.sampled if cluster not in largest][:SAMPLED]
    return [Pair.of(each, method) for each in largest], [Pair.of(each, method) for each in others]


def _shingles(exhibit: Exhibit, method: MinHash) -> Rows:
    document = Documents.of(pa.array([exhibit.text], pa.large_string()))
    if exhibit.language is not None:
        document = replace(document, languages=pa.array([exhibit.language], pa.large_string()))
    return np.unique(method.shingles(document)[0])
