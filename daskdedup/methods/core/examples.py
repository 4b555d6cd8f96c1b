"""The examples that a summary and a report show, gathered batch by batch in bounded space.

Each example has a priority, which comes from counts, cluster ids and hashes of its text. Those with
the lowest values are kept. So the same ones are chosen however the corpus is partitioned.
"""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby, pairwise
from operator import attrgetter, itemgetter
from typing import Any, Generic, NamedTuple, Self, TypeVar

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from _daskdedup.keys.rows import run_starts, sort_rows
from daskdedup.methods.core.documents import Documents, Mask, Rows
from daskdedup.wording import clip

LARGEST = 5
SAMPLED = 10
LEAST_SIMILAR = 5
PASSAGES = 12
DOCUMENTS = 6
PASSAGE_CHARS = 500
LABEL_CHARS = 200
AROUND_BYTES = 120  # of the text on each side of a passage
PASSAGE_END_BYTES = 400  # of each end of a long passage, where it is shown within that text

Priority = tuple[int, ...]
Stretch = tuple[str, str]  # a part of a text before and after an edit, or in each of two documents
T = TypeVar("T", "Example", "Shortlist[Example]")


class Leak(NamedTuple):
    """The place at which a document holds an item of a benchmark."""

    benchmark: str
    item: int
    item_text: str
    overlap: float  # the share of the item that is there
    start: int  # in characters of the document's text
    stop: int
    rephrased: bool = False  # if so, the document only rewords the item, and `overlap` is a cosine


@dataclass(frozen=True)
class Example:
    """A document or a passage for the report. `a | b` is the one from the earlier document."""

    document: int
    text: str
    count: int = 0  # the size of its cluster, how often the passage occurs, or the pieces cut out
    kept: bool = True
    language: str | None = None
    labels: dict[str, str] = field(default_factory=dict)  # values of columns that identify its row
    similarity: float | None = None  # to its survivor
    stretches: tuple[Stretch, ...] = ()  # of an edited document, or in and around a passage
    by_field: str = ""  # for a text from several fields: the text with each field's column and role
    verdict: tuple[int, ...] = ()  # for the method, whose `annotate` may turn it into a `leak`
    leak: Leak | None = None

    @property
    def shown(self) -> str:
        return self.by_field or self.text

    def as_batch(self) -> Documents:
        """Its text as a batch of one document."""
        text, language = (
            pa.array([each], pa.large_string()) for each in (self.text, self.language)
        )
        return replace(Documents.of(text), languages=None if self.language is None else language)

    def __or__(self, other: Self) -> Self:
        return min(self, other, key=attrgetter("document"))


@dataclass(frozen=True)
class Shortlist(Generic[T]):
    """The `limit` or fewer entries with the lowest values of priority, in ascending order.

    `a | b` merges two shortlists. Two entries of one priority are merged with `|` too.
    """

    limit: int = 0
    entries: dict[Priority, T] = field(default_factory=dict)
    total: int = 0  # a count that `|` adds up, such as of the documents that the entries stand for

    @classmethod
    def of(
        cls, limit: int, priorities: Iterable[Any], entry: Callable[[NDArray[np.intp]], T]
    ) -> Self:
        """Make a shortlist of the candidates with the `limit` lowest distinct priorities.

        `priorities` is some arrays, and candidate i's priority is the tuple of their i-th values.
        For each priority that is chosen, `entry` gets the positions of the candidates that have it,
        and returns the entry for them.
        """
        columns: list[Rows] = [each.astype(np.uint64, copy=False) for each in priorities]
        rows = sort_rows(np.column_stack([*columns, np.arange(len(columns[0]), dtype=np.uint64)]))
        bounds = np.append(np.flatnonzero(run_starts(rows, len(columns))), len(rows))
        runs = (rows[start:stop] for start, stop in pairwise(bounds[: limit + 1]))
        entries = {tuple(run[0, :-1].tolist()): entry(run[:, -1].astype(np.intp)) for run in runs}
        return cls(limit, entries)

    def __iter__(self) -> Iterator[T]:
        return iter(self.entries.values())

    def map(self, change: Callable[[T], T]) -> Self:
        return replace(self, entries={key: change(each) for key, each in self.entries.items()})

    def __or__(self, other: Self) -> Self:
        if not other.entries and not other.total and other.limit <= self.limit:
            return self
        merged = self.entries | other.entries
        for key in self.entries.keys() & other.entries.keys():
            merged[key] = self.entries[key] | other.entries[key]
        limit = max(self.limit, other.limit)
        entries = {key: merged[key] for key in sorted(merged)[:limit]}
        return type(self)(limit, entries, self.total + other.total)


Cluster = Shortlist[Example]  # the survivor comes first


@dataclass(frozen=True)
class Examples:
    """One step's examples for the report, in a shortlist for each kind. `a | b` merges two."""

    largest: Shortlist[Cluster] = field(default_factory=Shortlist)
    sampled: Shortlist[Cluster] = field(default_factory=Shortlist)  # may repeat the largest
    least_similar: Shortlist[Cluster] = field(default_factory=Shortlist)
    removed: Shortlist[Example] = field(default_factory=Shortlist)  # shown without a survivor
    passages: Shortlist[Example] = field(default_factory=Shortlist)
    # Lines that were cut, each with its `total`. `Lines.annotate` makes `passages` of the best.
    lines: Shortlist[Shortlist[Example]] = field(default_factory=Shortlist)
    edited: Shortlist[Example] = field(default_factory=Shortlist)
    found: Shortlist[Example] = field(default_factory=Shortlist)  # each has a `leak`

    def __or__(self, other: Self) -> Self:
        return type(self)(**{name: ours | vars(other)[name] for name, ours in vars(self).items()})


class CutText(NamedTuple):
    """One document's text as UTF-8, with the ranges of bytes that are cut from it."""

    data: bytes
    cuts: list[tuple[int, int]]  # in ascending order

    @classmethod
    def of_pieces(cls, pieces: Sequence[bytes], removed: Iterable[bool]) -> Self:
        """Make it from the text's lines or sentences, and a flag for each that is cut."""
        cuts, start = [], 0
        for goes, run in groupby(zip(pieces, removed, strict=True), itemgetter(1)):
            stop = start + sum(len(piece) for piece, _ in run)
            if goes:
                cuts.append((start, stop))
            start = stop
        return cls(b"".join(pieces), cuts)

    def stretches(self, start: int = 0, stop: int | None = None) -> Iterator[Stretch]:
        """Yield the parts of the text, or of some of its bytes, as `(before, after)` the cuts."""
        stop = len(self.data) if stop is None else min(stop, len(self.data))
        at = bisect_right(self.cuts, start, key=itemgetter(1))
        while start < stop:
            first, last = self.cuts[at] if at < len(self.cuts) else (stop, stop)
            goes = first <= start
            end = min(last if goes else first, stop)
            text = self.data[start:end].decode(errors="ignore")  # a range may split a character
            yield text, "" if goes else text
            start, at = end, at + goes

    def around(self, start: int, stop: int) -> tuple[Stretch, ...]:
        """The stretches of a passage and of the text on both sides. An ellipsis marks omissions."""
        first, last = max(start - AROUND_BYTES, 0), stop + AROUND_BYTES
        if stop - start <= 2 * PASSAGE_END_BYTES:
            shown = [*self.stretches(first, last)]
        else:
            head = self.stretches(first, start + PASSAGE_END_BYTES)
            shown = [*head, (" … ", ""), *self.stretches(stop - PASSAGE_END_BYTES, last)]
        omitted = [("…", "…")]
        return (*omitted * (first > 0), *shown, *omitted * (last < len(self.data)))


class Picker:
    """One batch of documents, with methods that make examples for the report from its rows.

    `keep` marks the documents that stay.
    """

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
        """An example of the document in this row, or, if `text` is given, of that passage of it.

        `count` is the number shown with it: its cluster's size, or how often the passage occurs.
        """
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

    def passage(self, row: int, count: int, text: CutText, start: int, stop: int) -> Example:
        """An example of the bytes from `start` to `stop` that are cut from this row's `text`."""
        opening = text.data[start : min(stop, start + 5 * PASSAGE_CHARS)].decode(errors="ignore")
        return replace(
            self.example(row, count, opening.strip()), stretches=text.around(start, stop)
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
        """An example that shows only the start of the document in this row."""
        return self.example(row, text=self.example(row).shown)

    def sample(self, rows: NDArray[np.intp], show: Callable[[int], Example]) -> Shortlist[Example]:
        """Choose a few of `rows` with different texts, by the hashes of those texts.

        `show` makes the example for each chosen row.
        """
        return Shortlist.of(DOCUMENTS, [self.hashes[rows]], lambda at: show(rows[at[0]]))

    def changes(
        self,
        edited: pa.LargeStringArray | None,
        stretches: Callable[[int], Iterable[Stretch]] | None = None,
        pieces_cut: Any = None,
    ) -> Examples:
        """A sample of the removed documents or, if there are `edited` texts, of the edited ones.

        `stretches` gets a row, and yields each part of its text as `(before, after)` the edit.
        `pieces_cut` has the number of lines, sentences or bytes cut from each document.
        """
        if edited is None:
            return Examples(removed=self.sample(np.flatnonzero(~self.keep), self.opening))

        def edit(row: int) -> Example:
            whole = [(self.documents.texts[row].as_py(), edited[row].as_py())]
            example = self.example(row, 0 if pieces_cut is None else int(pieces_cut[row]), "")
            return replace(example, stretches=tuple(stretches(row) if stretches else whole))

        return Examples(edited=self.sample(self.documents.differing(edited), edit))


def _label(value: pa.Scalar) -> str:
    try:
        return clip(str(value), LABEL_CHARS) if value.is_valid else "null"
    except (ValueError, OverflowError):  # invalid UTF-8, or a date beyond Python's
        return "unreadable"
