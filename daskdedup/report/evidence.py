"""The examples that a report shows, gathered batch by batch in bounded space.

Every batch that meets a thing can tell its final rank, which comes from counts, cluster ids and
hashes of text. So the same examples are chosen however the corpus is split.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import groupby, pairwise
from operator import attrgetter, itemgetter
from typing import Any, Generic, Self, TypeVar

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from _daskdedup.hashing.digests import xxh128
from _daskdedup.keys.rows import run_starts, sort_rows
from daskdedup.methods.base import Method, Outcome, Rows
from daskdedup.methods.clustering import INDEX, Clustering, locate
from daskdedup.methods.documents import Documents
from daskdedup.methods.lines import Lines
from daskdedup.methods.sentences import Sentences
from daskdedup.report.excerpts import Excerpt, Stretch, clip, excerpt

LARGEST = 5
SAMPLED = 10
MEMBERS = 3  # the survivor and two different texts, so one is unlike it if any copy is
PASSAGES = 12
DOCUMENTS = 6
LABEL_CHARS = 80
SEED = 1
SCATTER = 0x9E3779B97F4A7C15  # 2**64 over the golden ratio: its multiples spread evenly

Rank = tuple[int, ...]
T = TypeVar("T", "Exhibit", "Shortlist[Exhibit]")


@dataclass(frozen=True)
class Exhibit:
    """A document, or a passage of one. `a | b` is the earlier."""

    document: int
    text: str  # whole for a member of a cluster, whose similarity is yet to be measured
    language: str | None
    labels: dict[str, str]  # its values in the columns that tell it apart
    kept: bool
    count: int = 0  # the size of its cluster, the passage's frequency, or the pieces cut out
    edit: Excerpt | None = None

    def __or__(self, other: Self) -> Self:
        return min(self, other, key=attrgetter("document"))


@dataclass(frozen=True)
class Shortlist(Generic[T]):
    """The entries of least rank, in order. `a | b` merges two lists, and entries of one rank."""

    limit: int = 0
    entries: dict[Rank, T] = field(default_factory=dict)

    @classmethod
    def of(cls, limit: int, ranks: list[Any], entry: Callable[[NDArray[np.intp]], T]) -> Self:
        """Rank sightings by the columns `ranks`. `entry` gets the ascending places of one rank."""
        places = np.arange(len(ranks[0]))
        rows = sort_rows(np.column_stack([each.astype(np.uint64) for each in (*ranks, places)]))
        bounds = np.append(np.flatnonzero(run_starts(rows, len(ranks))), len(rows))
        runs = (rows[start:stop] for start, stop in pairwise(bounds[: limit + 1]))
        entries = {tuple(run[0, :-1].tolist()): entry(run[:, -1].astype(np.intp)) for run in runs}
        return cls(limit, entries)

    def __iter__(self) -> Iterator[T]:
        return iter(self.entries.values())

    def __or__(self, other: Self) -> Self:
        merged = self.entries | other.entries
        for rank in self.entries.keys() & other.entries.keys():
            merged[rank] = self.entries[rank] | other.entries[rank]
        limit = max(self.limit, other.limit)
        return type(self)(limit, {rank: merged[rank] for rank in sorted(merged)[:limit]})


Cluster = Shortlist[Exhibit]  # the survivor comes first


@dataclass(frozen=True)
class Evidence:
    """The examples of one method's work. `a | b` merges two sets."""

    largest: Shortlist[Cluster] = field(default_factory=Shortlist)
    sampled: Shortlist[Cluster] = field(default_factory=Shortlist)  # may repeat the largest
    indexed: Shortlist[Exhibit] = field(default_factory=Shortlist)
    passages: Shortlist[Exhibit] = field(default_factory=Shortlist)
    edited: Shortlist[Exhibit] = field(default_factory=Shortlist)

    def __or__(self, other: Self) -> Self:
        return type(self)(**{name: ours | vars(other)[name] for name, ours in vars(self).items()})


class Witness:
    """Picks examples from what a method did to one batch."""

    def __init__(
        self,
        documents: Documents,
        verdicts: Rows,
        outcome: Outcome,
        labels: Mapping[str, pa.ChunkedArray],
    ) -> None:
        self.documents, self.verdicts, self.outcome = documents, verdicts, outcome
        self.labels = labels
        self.hashes = xxh128(documents.texts)[:, 0]

    def evidence(self, method: Method) -> Evidence:
        if isinstance(method, Clustering):
            return self._clusters()
        assert isinstance(method, Sentences | Lines)
        passages = self._lines() if isinstance(method, Lines) else self._passages(method)
        return Evidence(passages=passages, edited=self._edited(method))

    def _clusters(self) -> Evidence:
        rows, verdicts = locate(self.documents.numbers, self.verdicts)
        indexed = verdicts[:, 1] == INDEX
        matches, rows, (_, _, ids, sizes) = rows[indexed], rows[~indexed], verdicts[~indexed].T

        def cluster(places: NDArray[np.intp]) -> Cluster:
            members, size = rows[places], int(sizes[places[0]])
            ranks = [~self.outcome.keep[members], self.hashes[members]]
            return Shortlist.of(MEMBERS, ranks, lambda at: self._exhibit(members[at[0]], size))

        def match(row: int) -> Exhibit:
            return self._exhibit(row, text=clip(self.documents.texts[row].as_py()))

        return Evidence(
            largest=Shortlist.of(LARGEST, [~sizes, ids], cluster),
            sampled=Shortlist.of(LARGEST + SAMPLED, [(ids + SEED) * np.uint64(SCATTER)], cluster),
            indexed=self._sample(matches, match),
        )

    def _lines(self) -> Shortlist[Exhibit]:
        entries = {}
        for count, key, [(document, text), *_] in self.outcome.samples.best[:PASSAGES]:
            row = int(self.documents.numbers.searchsorted(np.uint64(document)))
            entries[tuple(-word for word in (count, *key))] = self._exhibit(row, count, clip(text))
        return Shortlist(PASSAGES, entries)

    def _passages(self, method: Sentences) -> Shortlist[Exhibit]:
        """A passage is a run of windows that are equally frequent, known by its first one."""
        rows, verdicts = locate(self.documents.numbers, self.verdicts)
        documents, windows, hashes, counts = verdicts.T
        runs = np.column_stack([documents, windows - np.arange(len(rows), dtype=np.uint64), counts])
        starts = np.flatnonzero(run_starts(runs, 3))
        lengths = np.diff(starts, append=len(windows)) + method.config.n_sentences - 1
        rows, groups = rows[starts], self.documents.groups

        def passage(places: NDArray[np.intp]) -> Exhibit:
            row, start, length = rows[places[0]], starts[places[0]], lengths[places[0]]
            sentences = method.split(self.documents[row : row + 1]).strings
            shown = sentences.slice(int(windows[start]), int(length)).to_pylist()
            text = (" " if method.config.split_sentences else "\n").join(shown)
            return self._exhibit(row, int(counts[start]), clip(text))

        ranks = [~counts[starts], hashes[starts], *([] if groups is None else [groups[rows]])]
        return Shortlist.of(PASSAGES, ranks, passage)

    def _edited(self, method: Sentences | Lines) -> Shortlist[Exhibit]:
        removed = self.outcome.marks["removed"]

        def edit(row: int) -> Exhibit:
            stretches = _cuts(method, self.documents[row : row + 1], self.verdicts)
            return replace(self._exhibit(row, int(removed[row]), ""), edit=excerpt(stretches))

        return self._sample(np.flatnonzero(removed), edit)

    def _sample(self, rows: NDArray[np.intp], show: Callable[[int], Exhibit]) -> Shortlist[Exhibit]:
        return Shortlist.of(DOCUMENTS, [self.hashes[rows]], lambda at: show(rows[at[0]]))

    def _exhibit(self, row: int, count: int = 0, text: str | None = None) -> Exhibit:
        document = self.documents[row : row + 1]
        return Exhibit(
            document=int(document.numbers[0]),
            text=document.texts[0].as_py() if text is None else text,
            language=document.language,
            labels={name: _label(values[row]) for name, values in self.labels.items()},
            kept=bool(self.outcome.keep[row]),
            count=count,
        )


def _cuts(method: Sentences | Lines, document: Documents, verdicts: Rows) -> Iterator[Stretch]:
    """One document, in stretches that stay and stretches that go."""
    if isinstance(method, Lines):
        pieces, end = document.texts[0].as_py().split("\n"), "\n"
        removed = np.zeros(len(pieces), np.bool_)
        removed[method.judge(method.places(document), verdicts)[:, -1]] = True
    else:
        sentences, _, removed, _ = method.cut(document, verdicts)
        pieces, end = sentences.strings.to_pylist(), "" if method.config.split_sentences else "\n"
    for goes, run in groupby(zip(pieces, removed.tolist(), strict=True), itemgetter(1)):
        text = "".join(piece + end for piece, _ in run)
        yield text, "" if goes else text


def _label(value: pa.Scalar) -> str:
    try:
        return clip(str(value), LABEL_CHARS) if value.is_valid else "null"
    except (ValueError, OverflowError):  # invalid UTF-8, or a date beyond Python's
        return "unreadable"
