"""Stored rows, and the small index by which a task reads just its range of them.

A block is written sorted and cut into pages. Its index has a row for each page:

    [bucket, the page's first row..., last, sample, size, file, start, stop, checksum]

`last` and `sample` are the first column of the page's last row and of one at random. A page that
takes less than its `size` is compressed. Buckets are key spaces that sort one after another, and
that cost no column in the stored rows.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import pairwise
from typing import Any, Protocol, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from _daskdedup.hashing.digests import xxh128
from _daskdedup.keys.rows import sort_rows
from daskdedup.engine.shuffle import blocks
from daskdedup.engine.shuffle.blocks import Block, Bytes
from daskdedup.engine.shuffle.scratch import LocalBlock
from daskdedup.errors import DataError
from daskdedup.files.location import concurrently
from daskdedup.methods.documents import Rows
from daskdedup.text.arrow import offsets_of

BLOCK_BYTES = 16 * 2**20  # what a task gathers before it writes, and reads at a time
PAGES = 256  # in a block. A reader gets about one page too many from each
PAGE_BYTES = 2**12  # at least

BUCKET, FIRST = 0, 1
LAST, SAMPLE, SIZE, FILE, START, STOP, CHECKSUM = range(-7, 0)

Bound = tuple[int, int]  # a bucket, and a value of the first column
LOWEST, HIGHEST = (0, 0), (2**63, 0)


class File(Protocol):
    def read_into(self, start: int, out: Bytes) -> int:
        """Fill `out` with the bytes from `start` on, and return how many there were."""


class Store(Protocol):
    @property
    def shared(self) -> bool:
        """Whether every task can read what any has put."""

    @property
    def token(self) -> str: ...

    @property
    def run(self) -> str:
        """Tells this run's results from those that earlier runs have left."""

    def put(self, data: Bytes, series: str) -> File:
        """The blocks of one `series` are needed for about as long."""


class DamagedError(DataError):
    """Something that a task stored is missing or has changed."""


@dataclass(frozen=True, eq=False)
class Pages:
    """The rows from `low` up to `high` in some pages. They can be read many times."""

    index: Rows = field(default_factory=lambda: np.empty((0, 9), np.uint64))
    files: Sequence[File] = ()
    columns: int = blocks.TABLE
    low: Bound = LOWEST
    high: Bound = HIGHEST

    @classmethod
    def write(
        cls,
        store: Store,
        parts: Iterable[tuple[int, Block]],
        sort: bool = True,
        compress: bool = False,
        series: str = "",
    ) -> Self:
        """Store blocks, each with its bucket. Without `sort`, a bucket's rows keep their order."""
        written, held, size = [], defaultdict(list), 0
        put = partial(store.put, series=series)
        for bucket, block in parts:
            held[bucket].append(block)
            if (size := size + block.nbytes) >= BLOCK_BYTES:
                written.append(cls._write_one(put, held, sort, compress))
                held, size = defaultdict(list), 0
        return cls.unite(*written, *([cls._write_one(put, held, sort, compress)] if held else []))

    @classmethod
    def _write_one(
        cls, put: Callable[[Bytes], File], held: dict[int, list[Block]], sort: bool, compress: bool
    ) -> Self:
        buckets = sorted(held)
        parts = [blocks.join(held.pop(bucket)) for bucket in buckets]
        ends = np.cumsum([len(part) for part in parts])
        block = blocks.join([blocks.sort(part) for part in parts] if sort else parts)
        del parts
        if not len(block):
            return cls(columns=blocks.columns_of(block))
        pages = min(block.nbytes // PAGE_BYTES, PAGES * block.nbytes // BLOCK_BYTES + PAGES // 2)
        bounds = np.union1d(np.arange(0, len(block), -(-len(block) // max(pages, 1))), ends)
        data, offsets = blocks.encode(block, bounds)

        keys, starts = blocks.keys_of(block), bounds[:-1]
        index = np.zeros((len(starts), FIRST + keys.shape[1] - LAST), np.uint64)
        index[:, BUCKET] = np.take(buckets, ends.searchsorted(starts, side="right"))
        index[:, FIRST:LAST], index[:, LAST] = keys[starts], keys[bounds[1:] - 1, 0]
        index[:, SIZE] = np.diff(offsets)
        if compress:
            data, offsets = blocks.compress(data, offsets)
        index[:, START], index[:, STOP] = offsets[:-1], offsets[1:]
        index[:, CHECKSUM] = xxh128(_as_array(data, offsets))[:, 0]
        chance = (index[:, CHECKSUM] >> np.uint64(1)).view(np.int64)
        index[:, SAMPLE] = keys[starts + chance % np.diff(bounds), 0]
        return cls(index, [put(data)], blocks.columns_of(block))

    @classmethod
    def unite(cls, *parts: Self) -> Self:
        """All the rows of `parts`, which have one range, in their order."""
        full = [part for part in parts if part.files]
        if len(full) < 2:
            return max(full or parts, key=lambda part: part.columns, default=cls())
        index = np.concatenate([part.index for part in full])
        before = np.cumsum([0, *(len(part.files) for part in full[:-1])], dtype=np.uint64)
        index[:, FILE] += before.repeat([len(part.index) for part in full])
        return replace(full[0], index=index, files=[file for part in full for file in part.files])

    def between(self, low: Bound, high: Bound) -> Self:
        """The part in this range. It holds on to no other files than it needs."""
        low, high = max(low, self.low), min(high, self.high)
        bucket, first, last = (self.index[:, column] for column in (BUCKET, FIRST, LAST))
        above = (bucket > low[0]) | ((bucket == low[0]) & (last >= low[1]))
        below = (bucket < high[0]) | ((bucket == high[0]) & (first < high[1]))
        index = self.index[above & below & (low < high)]
        used = np.flatnonzero(np.bincount(numbers := index[:, FILE].view(np.int64)))
        index[:, FILE] = used.searchsorted(numbers)
        return type(self)(index, [self.files[i] for i in used.tolist()], self.columns, low, high)

    @property
    def sizes(self) -> NDArray[np.int64]:
        return self.index[:, SIZE].view(np.int64)

    @property
    def compressed(self) -> bool:
        return bool((self.index[:, STOP] - self.index[:, START] < self.index[:, SIZE]).any())

    @property
    def nbytes(self) -> int:
        return int(self.sizes.sum())

    def __iter__(self) -> Iterator[Block]:
        """The rows as they were stored, in blocks of bounded size."""
        for start, stop in _batches(self.sizes):
            yield from (block for _, block in self._read(self.index[start:stop]))

    def rows(self) -> Rows:
        """All rows of a matrix at once, as they were stored."""
        rows: Rows = blocks.join(list(self) or [np.empty((0, self.columns), np.uint64)])
        return rows

    def sorted(self) -> Iterator[tuple[int, Block]]:
        """The rows in ascending order, in blocks of bounded size, each with its bucket.

        Pages are read in the order of their first rows. So all rows up to the first of the next
        page are at hand, and what must wait is at most one page of each stored block.
        """
        index = sort_rows(self.index)
        held: dict[int, list[Block]] = defaultdict(list)
        for start, stop in _batches(index[:, SIZE].view(np.int64)):
            batch = index[start:stop]
            mixed = (batch[:, FILE] != batch[0, FILE]).any()
            for bucket, block in self._read(batch[np.lexsort(batch[:, [START, FILE]].T)]):
                held[bucket].append(block)
            for bucket in sorted(held):
                several = mixed or len(held[bucket]) > 1
                block = blocks.join(held.pop(bucket))
                block = blocks.sort(block) if several else block
                if stop < len(index) and bucket == index[stop, BUCKET]:
                    fence = index[stop, FIRST:LAST].tolist()
                    ready = bisect_right(blocks.keys_of(block), fence, key=np.ndarray.tolist)
                    block, held[bucket] = block[:ready], [blocks.detached(block[ready:])]
                if len(block):
                    yield bucket, block

    def _read(self, index: Rows) -> Iterator[tuple[int, Block]]:
        """One block for each bucket, with its pages in the order given."""
        data, offsets = self._fetch(index)
        pages = _as_array(data, offsets)
        if (damaged := xxh128(pages)[:, 0] != index[:, CHECKSUM]).any():
            raise DamagedError(f"{self.files[index[damaged.argmax(), FILE]]} is damaged.")
        if (index[1:, BUCKET] < index[:-1, BUCKET]).any():
            order = index[:, BUCKET].argsort(kind="stable")
            index, pages = index[order], pages.take(order)
            data, offsets = np.frombuffer(pages.buffers()[2], np.uint8), offsets_of(pages)
        data, offsets = blocks.decompress(data, offsets, index[:, SIZE].view(np.int64))
        for start, stop in _runs(index[1:, BUCKET] != index[:-1, BUCKET]):
            bucket = int(index[start, BUCKET])
            block = blocks.decode(data[offsets[start] : offsets[stop]], self.columns)
            if bucket in (self.low[0], self.high[0]):
                keys = blocks.keys_of(block)[:, 0]
                within = keys >= (self.low[1] if bucket == self.low[0] else 0)
                if bucket == self.high[0]:
                    within &= keys < self.high[1]
                block = block if within.all() else blocks.select(block, within)
            if len(block):
                yield bucket, block

    def _fetch(self, index: Rows) -> tuple[Bytes, NDArray[np.int64]]:
        """The pages end to end, and their offsets. Neighbouring ones take one request."""
        offsets = np.zeros(len(index) + 1, np.int64)
        offsets[1:] = (index[:, STOP] - index[:, START]).cumsum()
        data = np.empty(offsets[-1], np.uint8)

        def fetch(run: tuple[int, int]) -> None:
            file, out = self.files[index[run[0], FILE]], data[offsets[run[0]] : offsets[run[1]]]
            if file.read_into(int(index[run[0], START]), out) < len(out):
                raise DamagedError(f"{file} is damaged.")

        apart = (index[1:, FILE] != index[:-1, FILE]) | (index[1:, START] != index[:-1, STOP])
        if apart.any() and getattr(self.files[0], "remote", False):
            concurrently(fetch, _runs(apart))
        else:
            for run in _runs(apart):
                fetch(run)
        return data, offsets

    @property
    def _travels(self) -> bool:
        return any(isinstance(file, LocalBlock) for file in self.files)

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process cannot open a nameless file, so it gets the pages themselves."""
        if not self._travels:
            return type(self), (self.index, self.files, self.columns, self.low, self.high)
        data, offsets = self._fetch(self.index)
        index = self.index.copy()
        index[:, START], index[:, STOP] = offsets[:-1], offsets[1:]
        return _arrive, (data, index, len(self.files), self.columns, self.low, self.high)

    def __sizeof__(self) -> int:
        """Tells a cluster what it costs to move this."""
        return self.index.nbytes + (self.nbytes if self._travels else 0)


def _arrive(data: Bytes, index: Rows, files: int, columns: int, low: Bound, high: Bound) -> Pages:
    return Pages(index, [LocalBlock.of(data, "arrived")] * files, columns, low, high)


def _as_array(data: Bytes, offsets: NDArray[np.int64]) -> pa.LargeStringArray:
    return pa.LargeStringArray.from_buffers(len(offsets) - 1, *map(pa.py_buffer, (offsets, data)))


def _runs(breaks: NDArray[np.bool_]) -> Iterator[tuple[int, int]]:
    """The start and stop of each run, where `breaks[i]` parts item i from the next."""
    return pairwise([0, *(breaks.nonzero()[0] + 1).tolist(), len(breaks) + 1])


def _batches(sizes: NDArray[np.int64]) -> Iterable[tuple[int, int]]:
    numbers = (sizes.cumsum() - sizes) // BLOCK_BYTES
    return _runs(numbers[1:] != numbers[:-1]) if len(sizes) else ()
