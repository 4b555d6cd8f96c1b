"""What the methods share that keep one document of each cluster, and remove the others whole."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from daskdedup.errors import OptionError
from daskdedup.methods.base import Summary
from daskdedup.methods.documents import Documents, Rows
from daskdedup.methods.examples import (
    LARGEST,
    LEAST_SIMILAR,
    SAMPLED,
    Cluster,
    Examples,
    Picker,
    Shortlist,
)
from daskdedup.methods.indexed import Indexed
from daskdedup.methods.outcome import Matches, Outcome, Tally, histogram
from daskdedup.methods.references import INDEXED, REFERENCE
from daskdedup.options import option
from daskdedup.wording import documents_among

MEMBERS = 3  # the survivor and two different texts, so one is unlike it if any copy is
SCATTER = 0x9E3779B97F4A7C15  # 2**64 over the golden ratio: its multiples spread evenly

GIANT_SHARE = 0.01  # a cluster deserves a look from this share of the documents,
GIANT_SIZES = 50, 10_000  # but never below the first size, and always from the second
SIMILARITY_STEPS = 100  # in a histogram


class Members(NamedTuple):
    """The columns of the verdicts. Every member of a cluster has one, the survivor too."""

    document: Rows
    survivor: Rows
    cluster_id: Rows
    cluster_size: Rows  # a survivor that is a reference counts, as in datatrove
    # Only where matches are checked, as the bits of floats:
    similarity: Any = None  # to the survivor, and for that one the least in its cluster
    least: Any = None  # in the cluster

    def stacked(self) -> Rows:
        return np.column_stack([column for column in self if column is not None])


class Ranking(NamedTuple):
    """The order of preference that `keep` asks for. Ties go to the earlier row, and nulls lose."""

    column: str | None  # None: the characters in the text
    descending: bool

    @classmethod
    def parse(cls, keep: str | None) -> Self | None:
        if keep in (None, "first"):
            return None
        if keep == "longest":
            return cls(None, descending=True)
        direction, _, column = str(keep).partition(":")
        if direction in ("max", "min") and column:
            return cls(column, descending=direction == "max")
        raise OptionError(
            f"keep must be 'first', 'longest', 'max:COLUMN' or 'min:COLUMN', not {keep!r}."
        )


@dataclass(frozen=True, kw_only=True)
class KeepsOne(Indexed):
    count_labels: ClassVar = {
        "clusters": "clusters of duplicates",
        "largest_cluster": "documents in the largest cluster",
        "index_matches": "documents removed for a match with an index",
        "against_matches": "documents removed for a match with the other corpus",
    }

    keep: str | None = option(
        None, "Which copy stays: first, longest, max:COLUMN or min:COLUMN.", metavar="RULE"
    )

    @property
    def ranking(self) -> Ranking | None:
        """With one, the engine ends each key row in its document's rank. The least is the best."""
        return Ranking.parse(self.keep)

    def check(self) -> None:
        super().check()
        Ranking.parse(self.keep)

    @property
    def named_columns(self) -> list[str]:
        score = self.ranking and self.ranking.column
        return super().named_columns + ([score] if score else [])

    @property
    def marks(self) -> dict[str, pa.DataType]:
        marks = {"keep": pa.bool_(), "cluster_id": pa.int64(), "cluster_size": pa.int64()}
        return marks | ({} if self.id_column is None else {"survivor": pa.null()})

    def apply(self, documents: Documents, verdicts: Rows, threads: int = 1) -> Outcome:
        rows, verdicts = documents.judged(verdicts)
        members = Members(*verdicts.T)
        keep = np.ones(len(documents), np.bool_)
        ids = np.full(len(documents), -1, np.int64)
        sizes = np.ones(len(documents), np.int64)
        keep[rows] = survives = members.document == members.survivor
        ids[rows], sizes[rows] = members.cluster_id, members.cluster_size
        counts = Counter(clusters=int(survives.sum()))
        references = members.survivor[members.survivor >= REFERENCE]
        indexed = int(np.count_nonzero(references >= INDEXED)) if self.index else 0
        counts.update(+Counter(index_matches=indexed, against_matches=len(references) - indexed))
        marks: dict[str, Any] = {"cluster_id": ids, "cluster_size": sizes}
        histograms = histogram("cluster_sizes", members.cluster_size[survives])
        if members.similarity is not None:
            similarities = np.zeros(len(documents))
            similarities[rows] = members.similarity.view(np.float64)
            marks["similarity"] = pa.array(similarities, mask=keep)
            steps = np.floor((similarities[~keep] * SIMILARITY_STEPS).round(9))
            histograms += histogram("similarities", steps / SIMILARITY_STEPS)
        return Outcome(keep, marks=marks, tally=Tally(counts, histograms))

    def explain(self, documents: Documents, verdicts: Rows) -> Matches:
        rows, verdicts = documents.judged(verdicts)
        members = Members(*verdicts.T)
        bits = members.similarity
        return Matches(rows, members.survivor, None if bits is None else bits.view(np.float64))

    def summarize(self, tally: Tally, position: Callable[[int], int]) -> Summary:
        sizes = tally.histogram("cluster_sizes")
        summary = {"largest_cluster": sizes[-1][0] if sizes else 0, "cluster_sizes": sizes}
        measured = {"similarities": tally.histogram("similarities")} if self.checks_matches else {}
        return summary | measured

    def notes(self, summary: Summary) -> Iterator[str]:
        total = summary["documents_in"]
        giant = min(max(GIANT_SHARE * total, GIANT_SIZES[0]), GIANT_SIZES[1])
        if (size := summary["largest_cluster"]) >= giant:
            yield (
                f"One giant cluster holds {documents_among(size, total)}, and only one of them "
                "stays. The report shows whether they are copies or only share a template."
            )

    @property
    def captions(self) -> dict[str, str]:
        return {
            "removed": "A sample of the matches with an index or another corpus",
            "removed_aside": "These have no survivor to show, since it lies outside this corpus. "
            "The option explain names it.",
        }

    def examples(self, picker: Picker, verdicts: Rows, outcome: Outcome) -> Examples:
        rows, verdicts = picker.documents.judged(verdicts)
        outside = Members(*verdicts.T).survivor >= REFERENCE
        matched, rows, members = rows[outside], rows[~outside], Members(*verdicts[~outside].T)

        def cluster(places: NDArray[np.intp]) -> Cluster:
            these, size = rows[places], int(members.cluster_size[places[0]])
            ranks = [~outcome.keep[these], picker.hashes[these]]
            return Shortlist.of(MEMBERS, ranks, lambda at: picker.example(these[at[0]], size))

        least_similar: Shortlist[Cluster] = Shortlist()
        if members.least is not None:
            ends = np.flatnonzero(members.similarity == members.least)  # with each survivor
            ranks = [members.least[ends], members.cluster_id[ends]]
            least_similar = Shortlist.of(LEAST_SIMILAR, ranks, lambda at: cluster(ends[at]))
        labels = self.cluster_labels(picker.documents[rows], members)
        return Examples(
            largest=Shortlist.of(LARGEST, [~members.cluster_size, members.cluster_id], cluster),
            sampled=Shortlist.of(LARGEST + SAMPLED, [(labels + 1) * np.uint64(SCATTER)], cluster),
            least_similar=least_similar,
            removed=picker.sample(matched, picker.opening),
        )

    def cluster_labels(self, documents: Documents, members: Members) -> Rows:
        """A number for each member's cluster that is the same under any partitioning."""
        return members.cluster_id
