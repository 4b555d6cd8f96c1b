"""The examples that a summary and a report show, gathered batch by batch in bounded space.

Every batch that meets a thing can tell its final rank, which comes from counts, cluster ids and
hashes of text. So the same examples are chosen however the corpus is split.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby, pairwise
from operator import attrgetter, itemgetter
from typing import Any, Generic, Self, TypeVar

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from _daskdedup.keys.rows import run_starts, sort_rows
from daskdedup.methods.documents import Documents, Mask, Rows
from daskdedup.wording import clip

LARGEST = 5
SAMPLED = 10
LEAST_SIMILAR = 5
PASSAGES = 12
DOCUMENTS = 6
PASSAGE_CHARS = 500
LABEL_CHARS = 80

Rank = tuple[int, ...]
Stretch = tuple[str, str]  # what two versions of a text have at one place
T = TypeVar("T", "Example", "Shortlist[Example]")


@dataclass(frozen=True)
class Example:
    """A document, or a passage of one. `a | b` is the earlier."""

    document: int
    text: str  # whole for a member of a cluster, whose similarity is yet to be measured
    count: int = 0  # the size of its cluster, the passage's frequency, or the pieces cut out
    kept: bool = True
    language: str | None = None
    labels: dict[str, str] = field(default_factory=dict)  # values that tell its row apart
    stretches: tuple[Stretch, ...] = ()  # before and after an edit
    by_field: str = ""  # a text that was put together, with each field's column and role
    verdict: tuple[int, ...] = ()  # of a lookup, whose passage is yet to be found in the text

    @property
    def shown(self) -> str:
        return self.by_field or self.text

    @property
    def documents(self) -> Documents:
        """Its text as a batch of one."""
        text, language = (
            pa.array([each], pa.large_string()) for each in (self.text, self.language)
        )
        return replace(Documents.of(text), languages=None if self.language is None else language)

    def __or__(self, other: Self) -> Self:
        return min(self, other, key=attrgetter("document"))


@dataclass(frozen=True)
class Shortlist(Generic[T]):
    """The entries of least rank, in order. `a | b` merges two lists, and entries of one rank."""

    limit: int = 0
    entries: dict[Rank, T] = field(default_factory=dict)

    @classmethod
    def of(cls, limit: int, ranks: Iterable[Any], entry: Callable[[NDArray[np.intp]], T]) -> Self:
        """Rank sightings by the columns `ranks`. `entry` gets the ascending places of one rank."""
        columns: list[Rows] = [each.astype(np.uint64, copy=False) for each in ranks]
        rows = sort_rows(np.column_stack([*columns, np.arange(len(columns[0]), dtype=np.uint64)]))
        bounds = np.append(np.flatnonzero(run_starts(rows, len(columns))), len(rows))
        runs = (rows[start:stop] for start, stop in pairwise(bounds[: limit + 1]))
        entries = {tuple(run[0, :-1].tolist()): entry(run[:, -1].astype(np.intp)) for run in runs}
        return cls(limit, entries)

    def __iter__(self) -> Iterator[T]:
        return iter(self.entries.values())

    def __or__(self, other: Self) -> Self:
        if not other.entries and other.limit <= self.limit:
            return self
        merged = self.entries | other.entries
        for rank in self.entries.keys() & other.entries.keys():
            merged[rank] = self.entries[rank] | other.entries[rank]
        limit = max(self.limit, other.limit)
        return type(self)(limit, {rank: merged[rank] for rank in sorted(merged)[:limit]})


Cluster = Shortlist[Example]  # the survivor comes first


@dataclass(frozen=True)
class Examples:
    """The kinds of example that the report can show. `a | b` merges two sets."""

    largest: Shortlist[Cluster] = field(default_factory=Shortlist)
    sampled: Shortlist[Cluster] = field(default_factory=Shortlist)  # may repeat the largest
    least_similar: Shortlist[Cluster] = field(default_factory=Shortlist)
    removed: Shortlist[Example] = field(default_factory=Shortlist)  # shown without a survivor
    passages: Shortlist[Example] = field(default_factory=Shortlist)
    edited: Shortlist[Example] = field(default_factory=Shortlist)
    found: Shortlist[Example] = field(default_factory=Shortlist)  # shown beside a benchmark's item

    def __or__(self, other: Self) -> Self:
        return type(self)(**{name: ours | vars(other)[name] for name, ours in vars(self).items()})


class Picker:
    """Picks examples from one batch, of whose documents a method will `keep` some."""

    def __init__(
        self,
        documents: Documents,
        keep: Mask,
        labels: Mapping[str, pa.ChunkedArray],
        columns: Sequence[str],
    ) -> None:
        self.documents, self.keep = documents, keep
        self.hashes = documents.digests()[:, 0]
        self._labels, self._columns = labels, columns

    def example(self, row: int, count: int = 0, text: str | None = None) -> Example:
        """A whole document, or a passage of it that is clipped."""
        document = self.documents[row : row + 1]
        return Example(
            document=int(document.numbers[0]),
            text=document.texts[0].as_py() if text is None else clip(text, PASSAGE_CHARS),
            count=count,
            kept=bool(self.keep[row]),
            language=document.language,
            labels={name: _label(values[row]) for name, values in self._labels.items()},
            by_field=self._by_field(row) if text is None else "",
        )

    def _by_field(self, row: int) -> str:
        several = len(self._columns) > 1
        lines = (
            f"[{' '.join(filter(None, [column * several, each['role']])) or column}] {each['text']}"
            for column, lists in zip(self._columns, self.documents.fields, strict=False)
            for each in lists[row].as_py()
        )
        return "\n".join(lines)

    def opening(self, row: int) -> Example:
        return self.example(row, text=self.example(row).shown)

    def sample(self, rows: NDArray[np.intp], show: Callable[[int], Example]) -> Shortlist[Example]:
        """A few of `rows` with different texts, chosen by their hashes."""
        return Shortlist.of(DOCUMENTS, [self.hashes[rows]], lambda at: show(rows[at[0]]))


def cut_pieces(pieces: Iterable[str], removed: Mask, end: str) -> Iterator[Stretch]:
    """The stretches of a text that loses some of its pieces, each of which has this `end`."""
    for goes, run in groupby(zip(pieces, removed.tolist(), strict=True), itemgetter(1)):
        text = "".join(piece + end for piece, _ in run)
        yield text, "" if goes else text


def _label(value: pa.Scalar) -> str:
    try:
        return clip(str(value), LABEL_CHARS) if value.is_valid else "null"
    except (ValueError, OverflowError):  # invalid UTF-8, or a date beyond Python's
        return "unreadable"
