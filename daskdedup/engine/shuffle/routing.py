"""The tasks between a shuffle's senders and its receivers. There are about as many as of those.

No task reads from more than `fan` others. If there are more senders or receivers than that, the
rows are first divided into a few wide ranges: each group of senders gets one task for each range,
which merges its share. Each range is then a smaller shuffle of its own.
"""

from collections.abc import Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from math import ceil, log
from time import time
from typing import Any, NamedTuple, TypeVar

import numpy as np
from dask.task_spec import Task, TaskRef

from _daskdedup.keys.rows import sort_rows
from daskdedup.engine.builder import Builder, call
from daskdedup.engine.shuffle.blocks import Block
from daskdedup.engine.shuffle.pages import BUCKET, HIGHEST, LOWEST, SAMPLE, Bound, Pages, Store
from daskdedup.methods.documents import ROW_BITS, Rows

FAN = 64
FAN_UNSHARED, BUNDLE = 16, 4  # where blocks travel as the results of tasks
PIECE_BYTES = 2**18  # a task merges its blocks if their readers would get less than this from each
RANGE_BYTES = 32 * 2**20  # what a receiver by key is meant to get
FEW_SENDERS = 16  # there are no more ranges than senders, or than this
SAMPLES = 2048

T = TypeVar("T")


Sending = Generator[Block, None, Any]
"""Yields a task's blocks, and returns a note: anything small that later tasks need to know.

An array of three dimensions is a block for each bucket. Some sender must yield a matrix, even an
empty one, to tell the receivers its number of columns.
"""


@dataclass(frozen=True)
class Sent:
    """The result of a sending task."""

    pages: Pages
    note: Any = None
    time: float = field(default_factory=time)

    def __sizeof__(self) -> int:
        return self.pages.__sizeof__()


class Outline(NamedTuple):
    """What some senders sent, without the rows."""

    samples: Rows  # `[bucket, first column, the bytes that it stands for]`
    notes: list[Any]
    time: float


class Shuffle:
    """What a row of tasks has sent. Its methods return tasks to nest in the receivers."""

    def __init__(self, graph: Builder, name: str, senders: Sequence[TaskRef]) -> None:
        self._graph, self._name, self._senders = graph, name, senders
        self._shared = graph.store.shared
        self._fan = FAN if self._shared else FAN_UNSHARED
        self._groups = _evenly(senders, ceil(len(senders) / self._fan))

    @classmethod
    def of(
        cls, graph: Builder, name: str, senders: Iterable[Task], sort: bool, compress: bool
    ) -> "Shuffle":
        """Add a row of tasks, each of which gives a `Sending`."""
        return cls(
            graph,
            name,
            graph.add(name, (call(_send, s, graph.store, sort, compress, name) for s in senders)),
        )

    def by_key(self, expected_bytes: int) -> list[Task]:
        """`Pages` for ascending ranges of the first column, of about equal size as measured.

        The estimate sets only the number of tasks. If it is too high the last ones get nothing,
        and if it is too low each streams more.
        """
        ranges = min(ceil(expected_bytes / RANGE_BYTES), max(len(self._senders), FEW_SENDERS))
        bundle = 2 * RANGE_BYTES * len(self._senders) // max(expected_bytes, 1)
        return self._route(range(max(ranges, 1)), True, min(max(bundle, 1), BUNDLE))

    def by_partition(self, partitions: int | Sequence[int]) -> list[Task]:
        """For each partition, the `Pages` whose first column is the number of a document there.

        `partitions` is their count, or the ascending numbers of all that may get rows.
        """
        numbers = range(partitions) if isinstance(partitions, int) else partitions
        return self._route(numbers, False, BUNDLE)

    def by_sender(self) -> list[Task]:
        """The `Pages` of each sender."""
        return [call(_unite, sender) for sender in self._senders]

    def whole(self) -> Task:
        """All `Pages`, in the order of the senders."""
        return call(Pages.unite, *self._gathered) if self._shared else call(_unite, *self._senders)

    def notes(self) -> Task:
        """The notes of all senders, for a single task."""
        return call(_notes, *self._outlines)

    def note_of_each(self) -> list[Task]:
        groups = zip(self._groups, self._outlines, strict=True)
        return [call(_note, outline, i) for group, outline in groups for i in range(len(group))]

    def finished(self) -> Task:
        """The time at which the last sender was done."""
        return call(_time, *self._outlines)

    def _route(self, receivers: Sequence[int], by_key: bool, bundle: int) -> list[Task]:
        graph, name = self._graph, self._name
        levels = ceil(log(max(len(self._senders), len(receivers), 2), self._fan) - 1e-9)
        ranges = _evenly(receivers, ceil(len(receivers) ** (1 / levels) - 1e-9))
        cuts: Any = [(0, each[0] << ROW_BITS) for each in ranges[1:]]
        if by_key and cuts:
            samples = graph.reduce(f"{name}-sample", _thin, self._outlines)
            shares = [len(each) for each in ranges]
            cuts = graph.append(f"{name}-cut", call(_cuts, samples, shares, RANGE_BYTES // 8))
        routed = []
        for each, parts in zip(ranges, self._divide(cuts, len(ranges), bundle), strict=True):
            if levels == 1:
                routed += parts
            else:
                merges = (
                    call(_merge, part, len(each), graph.store, f"{name}-merge") for part in parts
                )
                merged = Shuffle(graph, f"{name}-merge", graph.add(f"{name}-merge", merges))
                routed += merged._route(each, by_key, bundle)
        return routed

    def _divide(self, cuts: Any, ranges: int, bundle: int) -> Iterator[list[Task]]:
        """For each range, the pages of each group of senders there."""
        if self._shared:
            for i in range(ranges):
                yield [call(_part, pages, cuts, i) for pages in self._gathered]
            return
        # Each piece that travels is a task. To have fewer, some neighbours are brought together.
        groups = [
            [self._bundle(s) for s in _evenly(g, ceil(len(g) / bundle))] for g in self._groups
        ]
        for i in range(ranges):
            pieces = ([self._beside(s, "piece", _piece, cuts, i) for s in g] for g in groups)
            yield [call(Pages.unite, *each) for each in pieces]

    def _bundle(self, senders: Sequence[TaskRef]) -> TaskRef:
        if len(senders) == 1:
            return senders[0]
        return self._graph.append(f"{self._name}-bundle", call(Sent, call(_unite, *senders)))

    @cached_property
    def _gathered(self) -> list[TaskRef]:
        return self._graph.add(f"{self._name}-gather", (call(_unite, *g) for g in self._groups))

    @cached_property
    def _outlines(self) -> list[TaskRef]:
        groups = ([self._beside(s, "outline", _outline) for s in each] for each in self._groups)
        return self._graph.add(f"{self._name}-outline", (call(_join, *each) for each in groups))

    def _beside(self, sender: TaskRef, name: str, function: Any, *arguments: Any) -> Any:
        """Take a part of what `sender` sent. If that would travel, only the part does."""
        task = call(function, sender, *arguments)
        if self._shared:
            return task
        # A cluster's scheduler does not move tasks whose names begin like this.
        return self._graph.append(f"split-shuffle-0-{self._name}-{name}", task)


def _send(sending: Sending, store: Store, sort: bool, compress: bool, name: str) -> Sent:
    note = None

    def parts() -> Iterator[tuple[int, Block]]:
        nonlocal note
        while True:
            try:
                block = next(sending)
            except StopIteration as stop:
                note = stop.value
                return
            yield from enumerate(block if getattr(block, "ndim", 0) == 3 else [block])

    pages = Pages.write(store, parts(), sort, compress, name)
    return Sent(pages, note)


def _evenly(items: Sequence[T], parts: int) -> list[Any]:
    bounds = (len(items) * i // parts for i in range(parts + 1))
    return [items[start:stop] for start, stop in pairwise(bounds)]


def _unite(*sent: Sent) -> Pages:
    return Pages.unite(*(each.pages for each in sent))


def _part(pages: Pages, cuts: list[Bound], i: int) -> Pages:
    return pages.between(*[LOWEST, *cuts, HIGHEST][i : i + 2])


def _piece(sent: Sent, cuts: list[Bound], i: int) -> Pages:
    return _part(sent.pages, cuts, i)


def _merge(pages: Pages, receivers: int, store: Store, name: str) -> Sent:
    if len(pages.files) <= 2 or pages.nbytes >= PIECE_BYTES * len(pages.files) * receivers:
        return Sent(pages)
    merged = Pages.write(store, pages.sorted(), False, pages.compressed, name)
    return Sent(replace(merged, columns=pages.columns, low=pages.low, high=pages.high))


def _outline(sent: Sent) -> Outline:
    pages = sent.pages
    samples = np.column_stack([pages.index[:, [BUCKET, SAMPLE]], pages.sizes.view(np.uint64)])
    return Outline(samples, [sent.note], sent.time)


def _join(*outlines: Outline) -> Outline:
    return _thin(*outlines)._replace(notes=_notes(*outlines))


def _notes(*outlines: Outline) -> list[Any]:
    return [note for each in outlines for note in each.notes]


def _note(outline: Outline, i: int) -> Any:
    return outline.notes[i]


def _time(*outlines: Outline) -> float:
    return max(each.time for each in outlines)


def _thin(*outlines: Outline) -> Outline:
    """At most `SAMPLES` sorted samples that stand for the same bytes."""
    samples = sort_rows(np.concatenate([each.samples for each in outlines]))
    if len(samples) > SAMPLES:
        weights = samples[:, 2].cumsum()
        step = weights[-1] // np.uint64(SAMPLES)
        samples = samples[
            weights.searchsorted(np.arange(SAMPLES, dtype=np.uint64) * step + step // 2)
        ]
        samples[:, 2] = step
    return Outline(samples, [], _time(*outlines))


def _cuts(outline: Outline, shares: list[int], least: int) -> list[Bound]:
    """Where to divide the rows in proportion to `shares`, giving each share `least` bytes."""
    weights = outline.samples[:, 2].cumsum()
    each = max(least, outline.samples[:, 2].sum() / sum(shares))
    places = weights.searchsorted(np.cumsum(shares[:-1]) * each, side="right")
    bounds = [*map(tuple, outline.samples[:, :2].tolist()), HIGHEST]
    return [bounds[place] for place in places]
