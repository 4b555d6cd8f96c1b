"""The tasks between a shuffle's senders and its receivers. Their number grows only linearly.

No task reads from more than `fan_in` others. If there are more senders or receivers than that, the
rows are first divided into a few wide ranges. Each group of senders gets one task for each range,
which merges the group's rows there. Each range is then a smaller shuffle of its own.
"""

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import islice, pairwise
from math import ceil, log
from time import time
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np
from dask.task_spec import Task, TaskRef

from _daskdedup.keys.rows import sort_rows
from daskdedup.engine.graph.builder import Builder, call
from daskdedup.engine.graph.cache import Holds
from daskdedup.engine.shuffle.blocks import Block
from daskdedup.engine.shuffle.pages import BUCKET, HIGHEST, LOWEST, SAMPLE, Bound, Pages, Store
from daskdedup.methods.core.documents import ROW_BITS, Rows

FEW_SENDERS = 16  # a shuffle by key may have this many ranges, even if it has fewer senders

T = TypeVar("T")


Sending = Generator[Block, None, Any]
"""Yields a task's blocks, and may return something small that later tasks need to know.

An array of three dimensions stands for one block in each bucket. At least one sender must yield a
matrix, even an empty one, so that the receivers learn its number of columns.
"""


@dataclass(frozen=True)
class Sent:
    """The result of a task that sends rows into a shuffle: its pages and its return value."""

    pages: Pages
    returned: Any = None
    time: float = field(default_factory=time)

    def __sizeof__(self) -> int:
        return self.pages.__sizeof__()


class KeySample(NamedTuple):
    """A sample of the keys that some of a shuffle's senders wrote, with their return values."""

    keys: Rows  # `[bucket, first column, the bytes of rows that this one stands for]`
    returned: list[Any]  # by each sender
    time: float  # when the last of them was done


class Shuffle:
    """The rows that a layer of tasks has stored for other tasks to receive.

    Each method is one way to divide the rows, or to get the senders' return values. It gives tasks
    to nest in the receiving tasks.
    """

    def __init__(
        self, graph: Builder, name: str, senders: Sequence[TaskRef], compress: bool
    ) -> None:
        self._graph, self._name, self._senders, self._compress = graph, name, senders, compress
        self._shared, self._sizes = graph.store.shared, graph.store.sizes
        self._fan = self._sizes.fan_in if self._shared else self._sizes.unshared_fan_in
        self._groups = self._grouped(senders)

    @classmethod
    def of(
        cls,
        graph: Builder,
        name: str,
        senders: Iterable[Task],
        sort: bool = True,
        compress: bool = False,
    ) -> Self:
        """Add `senders` to the graph as a layer, and return the shuffle of their rows.

        Each sender gives a `Sending`, which is a generator of blocks.

        Without `sort` the rows keep their order, and cannot be divided by key or by partition.
        """
        tasks = (call(_send, each, graph.store, sort, compress, name) for each in senders)
        return cls(graph, name, graph.add(name, tasks, Holds.OWN_PAGES), compress)

    def by_key(self, expected_bytes: int) -> list[Task]:
        """Divide the rows into ascending ranges of keys, which hold about equally many bytes.

        Returns a task to nest for each range, which gives its `Pages`. `expected_bytes` estimates
        the size of all rows, and sets only the number of ranges. If it is too high, the last ranges
        are empty. If it is too low, each task has more to read.
        """
        each, senders = self._sizes.range_bytes, len(self._senders)
        ranges = min(ceil(expected_bytes / each), max(senders, FEW_SENDERS))
        bundle = min(max(2 * each * senders // max(expected_bytes, 1), 1), self._sizes.bundle)
        return self._route(range(max(ranges, 1)), True, bundle)

    def by_partition(self, partitions: int | Sequence[int]) -> list[Task]:
        """Divide the rows by the partition of the document in their first column.

        Returns a task to nest for each partition, which gives its `Pages`. `partitions` is their
        count, or the ascending numbers of all that may get rows.
        """
        numbers = range(partitions) if isinstance(partitions, int) else partitions
        return self._route(numbers, False, self._sizes.bundle)

    def by_sender(self) -> list[Task]:
        """For each sender, a task to nest that gives the `Pages` which it wrote."""
        return [call(_unite, sender) for sender in self._senders]

    def whole(self) -> Task:
        """A task to nest that gives all the rows as one `Pages`, in the order of the senders."""
        return call(Pages.unite, *self._gathered) if self._shared else call(_unite, *self._senders)

    def return_values(self) -> Task:
        """A task to nest that gives a list with the return value of each sender."""
        return call(_returned, *self._samples)

    def return_value_of_each(self) -> list[Task]:
        """For each sender, a task to nest that gives its return value."""
        groups = zip(self._groups, self._samples, strict=True)
        return [
            call(_returned_by, sample, i) for group, sample in groups for i in range(len(group))
        ]

    def finished(self) -> Task:
        """A task to nest that gives the time at which the last sender was done."""
        return call(_time, *self._samples)

    def _route(self, receivers: Sequence[int], by_key: bool, bundle: int) -> list[Task]:
        """For each receiver, a task to nest that gives its `Pages`.

        With `by_key` the receivers get ranges of keys, and otherwise they are partitions. `bundle`
        is as in `_divide`. A large shuffle calls this again for each level of merging.
        """
        graph, name = self._graph, self._name
        levels = ceil(log(max(len(self._senders), len(receivers), 2), self._fan) - 1e-9)
        ranges = _evenly(receivers, ceil(len(receivers) ** (1 / levels) - 1e-9))
        bounds: Any = [(0, each[0] << ROW_BITS) for each in ranges[1:]]
        if by_key and bounds:
            samples = graph.reduce(
                f"{name}-sample", partial(_thin, self._sizes.samples), self._samples
            )
            shares = [len(each) for each in ranges]
            least = self._sizes.range_bytes // 8
            bounds = graph.add_one(f"{name}-bounds", call(_bounds, samples, shares, least))
        routed = []
        for each, parts in zip(ranges, self._divide(bounds, len(ranges), bundle), strict=True):
            if levels == 1:
                routed += parts
            else:
                rest = len(each), graph.store, self._compress, f"{name}-merge"
                merges = graph.add(
                    f"{name}-merge", (call(_merge, p, *rest) for p in parts), Holds.EARLIER_PAGES
                )
                merged = Shuffle(graph, f"{name}-merge", merges, self._compress)
                routed += merged._route(each, by_key, bundle)
        return routed

    def _divide(self, bounds: Any, ranges: int, bundle: int) -> Iterator[list[Task]]:
        """For each of the `ranges` between `bounds`, yield a task for each group of senders.

        The task gives the group's `Pages` in that range. Where results travel between workers, the
        pages of up to `bundle` senders travel together.
        """
        if self._shared:
            for i in range(ranges):
                yield [call(_part, pages, bounds, i) for pages in self._gathered]
            return
        # Each piece that travels is a task. Bundling neighbouring senders makes fewer pieces.
        groups = [_evenly(group, ceil(len(group) / bundle)) for group in self._groups]
        bundles = self._bundled([senders for group in groups for senders in group])
        for i in range(ranges):
            pieces = iter(self._extract(bundles, "piece", _piece, bounds, i))
            yield [call(Pages.unite, *islice(pieces, len(group))) for group in groups]

    def _bundled(self, bundles: list[Sequence[TaskRef]]) -> list[TaskRef]:
        """For each list of senders in `bundles`, a task that unites their pages in one `Sent`."""
        several = (call(Sent, call(_unite, *senders)) for senders in bundles if len(senders) > 1)
        united = iter(self._graph.add(f"{self._name}-bundle", several))
        return [next(united) if len(senders) > 1 else senders[0] for senders in bundles]

    @cached_property
    def _gathered(self) -> list[TaskRef]:
        tasks = (call(_unite, *group) for group in self._groups)
        return self._graph.add(f"{self._name}-gather", tasks, Holds.EARLIER_PAGES)

    @cached_property
    def _samples(self) -> list[TaskRef]:
        """A task for each group of `fan_in` or fewer senders, which gives their `KeySample`."""
        groups = self._grouped(self._extract(self._senders, "sample", _sample))
        tasks = (call(_join, self._sizes.samples, *group) for group in groups)
        return self._graph.add(f"{self._name}-group-sample", tasks)

    def _grouped(self, senders: Sequence[Any]) -> list[Any]:
        return _evenly(senders, ceil(len(senders) / self._fan))

    def _extract(
        self, senders: Sequence[TaskRef], name: str, function: Callable[..., Any], *arguments: Any
    ) -> Sequence[Task | TaskRef]:
        """For each sender, a task that picks a part of its result with `function`.

        `function` gets the sender's `Sent`, followed by `arguments`.

        Where results travel between workers, each part is a task of its own beside its sender, so
        that only the part travels.
        """
        tasks = [call(function, sender, *arguments) for sender in senders]
        if self._shared:
            return tasks
        # A cluster's scheduler never moves a task whose name begins like this to another worker.
        return self._graph.add(f"split-shuffle-0-{self._name}-{name}", tasks)


def _send(sending: Sending, store: Store, sort: bool, compress: bool, name: str) -> Sent:
    returned = None

    def parts() -> Iterator[tuple[int, Block]]:
        nonlocal returned
        while True:
            try:
                block = next(sending)
            except StopIteration as stop:
                returned = stop.value
                return
            yield from enumerate(block if getattr(block, "ndim", 0) == 3 else [block])

    pages = Pages.write(store, parts(), sort, compress, name)
    return Sent(pages, returned)


def _evenly(items: Sequence[T], parts: int) -> list[Any]:
    ends = (len(items) * i // parts for i in range(parts + 1))
    return [items[start:stop] for start, stop in pairwise(ends)]


def _unite(*sent: Sent) -> Pages:
    return Pages.unite(*(each.pages for each in sent))


def _part(pages: Pages, bounds: list[Bound], i: int) -> Pages:
    return pages.between(*[LOWEST, *bounds, HIGHEST][i : i + 2])


def _piece(sent: Sent, bounds: list[Bound], i: int) -> Pages:
    return _part(sent.pages, bounds, i)


def _merge(pages: Pages, receivers: int, store: Store, compress: bool, name: str) -> Sent:
    """Merge the many small blocks in `pages` into a few large ones in `store`.

    The blocks stay as they are if there are at most two, or if each of the `receivers` gets at
    least `piece_bytes` from a block on average.
    """
    least = store.sizes.piece_bytes * len(pages.files) * receivers
    if len(pages.files) <= 2 or pages.nbytes >= least:
        return Sent(pages)
    merged = Pages.write(store, pages.sorted(), False, compress, name)
    return Sent(replace(merged, columns=pages.columns, low=pages.low, high=pages.high))


def _sample(sent: Sent) -> KeySample:
    pages = sent.pages
    keys = np.column_stack([pages.index[:, [BUCKET, SAMPLE]], pages.sizes.view(np.uint64)])
    return KeySample(keys, [sent.returned], sent.time)


def _join(most: int, *samples: KeySample) -> KeySample:
    return _thin(most, *samples)._replace(returned=_returned(*samples))


def _returned(*samples: KeySample) -> list[Any]:
    return [value for each in samples for value in each.returned]


def _returned_by(sample: KeySample, sender: int) -> Any:
    return sample.returned[sender]


def _time(*samples: KeySample) -> float:
    return max(each.time for each in samples)


def _thin(most: int, *samples: KeySample) -> KeySample:
    """Merge `samples` into one sorted sample of no more than `most` keys.

    Each key is weighted by the bytes of rows that it stands for, and the total weight is kept.
    """
    keys = sort_rows(np.concatenate([each.keys for each in samples]))
    if len(keys) > most:
        weights = keys[:, 2].cumsum()
        step = weights[-1] // np.uint64(most)
        keys = keys[weights.searchsorted(np.arange(most, dtype=np.uint64) * step + step // 2)]
        keys[:, 2] = step
    return KeySample(keys, [], _time(*samples))


def _bounds(sample: KeySample, shares: list[int], least: int) -> list[Bound]:
    """The keys at which to cut the sampled rows into ranges, in proportion to `shares`.

    One share gets no fewer than `least` bytes, so the last ranges may be empty.
    """
    weights = sample.keys[:, 2].cumsum()
    each = max(least, sample.keys[:, 2].sum() / sum(shares))
    places = weights.searchsorted(np.cumsum(shares[:-1]) * each, side="right")
    bounds = [*map(tuple, sample.keys[:, :2].tolist()), HIGHEST]
    return [bounds[place] for place in places]
