"""Applies the verdicts of a method that keeps one document of each cluster, its survivor."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from daskdedup.methods.core.documents import Documents, Rows
from daskdedup.methods.core.examples import (
    LARGEST,
    LEAST_SIMILAR,
    SAMPLED,
    Cluster,
    Example,
    Examples,
    Picker,
    Shortlist,
)
from daskdedup.methods.core.outcome import Matches, Outcome, Tally, histogram
from daskdedup.methods.core.references import INDEXED, REFERENCE
from daskdedup.methods.core.usage import Usage

# An example of a cluster has the survivor and two different texts. So if any copy differs from the
# survivor, the example has one that does.
MEMBERS = 3
SCATTER = 0x9E3779B97F4A7C15  # 2**64 over the golden ratio, whose multiples spread evenly
SIMILARITY_STEPS = 100  # in the summary's histogram


class Members(NamedTuple):
    """The columns of verdicts on clusters. Each member has a verdict, the survivor too."""

    document: Rows
    survivor: Rows
    cluster_id: Rows
    cluster_size: Rows  # a survivor that is a reference counts, as in datatrove
    # Only where matches are verified. Both hold the bits of a float64.
    similarity: Any = None  # to the survivor. The survivor itself has the cluster's `least`
    least: Any = None  # the least similarity in the cluster
    component: Any = None  # the first of all documents that matches connect with this one

    @classmethod
    def alone(cls, documents: Rows, components: Rows) -> Self:
        """Verdicts on documents that are in no cluster, but in a component with others."""
        ones, zeros = np.ones_like(documents), np.zeros_like(documents)
        return cls(documents, documents, ~zeros, ones, zeros, zeros, components)

    def stacked(self) -> Rows:
        return np.column_stack([column for column in self if column is not None])


@dataclass(frozen=True)
class KeepsOne:
    """The `marks` and `apply` of a method that keeps only the survivor of each cluster.

    The method's verdicts must have the columns of `Members`.
    """

    usage: Usage
    verified: bool = False  # whether the verdicts have similarities
    # For sampling clusters: a number for each document's cluster that does not depend on how the
    # corpus is partitioned. It is needed only if the cluster ids do depend on that.
    cluster_labels: Callable[[Documents], Rows] | None = None

    @property
    def marks(self) -> dict[str, pa.DataType]:
        marks = {"keep": pa.bool_(), "cluster_id": pa.int64(), "cluster_size": pa.int64()}
        marks["survivor"] = pa.null()
        verified = {"similarity": pa.float64(), "component": pa.int64()}
        return marks | (verified if self.verified else {})

    def apply(self, documents: Documents, verdicts: Rows) -> Outcome:
        rows, verdicts = documents.judged(verdicts)
        components = documents.numbers.copy()
        if self.verified:
            members = Members(*verdicts.T)
            components[rows], clustered = members.component, members.cluster_size > 1
            rows, verdicts = rows[clustered], verdicts[clustered]
        members = Members(*verdicts.T)
        keep = np.ones(len(documents), np.bool_)
        ids = np.full(len(documents), -1, np.int64)
        sizes = np.ones(len(documents), np.int64)
        keep[rows] = members.document == members.survivor
        ids[rows], sizes[rows] = members.cluster_id, members.cluster_size
        marks: dict[str, Any] = {"cluster_id": ids, "cluster_size": sizes}
        matches = Matches(rows, members.survivor)
        if members.similarity is not None:
            matches = matches._replace(similarities=members.similarity.view(np.float64))
            similarities = np.zeros(len(documents))
            similarities[rows] = matches.similarities
            marks["component"] = components
            marks["similarity"] = pa.array(similarities, mask=keep)
        examples = partial(self._examples, rows, verdicts)
        return Outcome(keep, None, marks, self._tally(members), matches, examples)

    def _tally(self, members: Members) -> Tally:
        survives = members.document == members.survivor
        references = members.survivor[members.survivor >= REFERENCE]
        indexed = int(np.count_nonzero(references >= INDEXED)) if self.usage.has_index else 0
        counts = Counter(clusters=int(survives.sum()))
        counts.update(+Counter(index_matches=indexed, against_matches=len(references) - indexed))
        sizes = members.cluster_size[survives]
        histograms = {"cluster_sizes": histogram(sizes)}
        if self.verified:
            removed = members.similarity[~survives].view(np.float64)
            steps = np.floor((removed * SIMILARITY_STEPS).round(9))
            histograms["similarities"] = histogram(steps / SIMILARITY_STEPS)
        return Tally(counts, histograms, {"largest_cluster": int(sizes.max(initial=0))})

    def _examples(self, rows: NDArray[np.intp], verdicts: Rows, picker: Picker) -> Examples:
        outside = Members(*verdicts.T).survivor >= REFERENCE
        matched, rows, members = rows[outside], rows[~outside], Members(*verdicts[~outside].T)

        def member(place: int) -> Example:
            example = picker.example(rows[place], int(members.cluster_size[place]))
            if members.similarity is None:
                return example
            return replace(example, similarity=float(members.similarity[place].view(np.float64)))

        def cluster(places: NDArray[np.intp]) -> Cluster:
            priorities = [~picker.keep[rows[places]], picker.hashes[rows[places]]]
            return Shortlist.of(MEMBERS, priorities, lambda at: member(places[at[0]]))

        least_similar: Shortlist[Cluster] = Shortlist()
        if members.least is not None:
            # These are each cluster's least similar member, and its survivor.
            ends = np.flatnonzero(members.similarity == members.least)
            priorities = [members.least[ends], members.cluster_id[ends]]
            least_similar = Shortlist.of(LEAST_SIMILAR, priorities, lambda at: cluster(ends[at]))
        labels = members.cluster_id
        if self.cluster_labels:
            labels = self.cluster_labels(picker.documents[rows])
        return Examples(
            largest=Shortlist.of(LARGEST, [~members.cluster_size, members.cluster_id], cluster),
            sampled=Shortlist.of(LARGEST + SAMPLED, [(labels + 1) * np.uint64(SCATTER)], cluster),
            least_similar=least_similar,
            removed=picker.sample(matched, picker.opening),
        )
