"""Stored rows, and the small index by which a task reads only its own range of them.

A block is sorted, cut into pages, and written to one file. The index has a row for each page:

    [bucket, the page's first row..., last, sample, size, file, start, stop, checksum]

`last` is the first column of the page's last row, and `sample` that of a row chosen at random.
`start` and `stop` are offsets in the file. If they are less than `size` apart, the page is
compressed. Buckets are separate key spaces, which sort one after another. They are named only in
the index, so they take no column in the stored rows.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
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
from daskdedup.engine.shuffle.sizes import ShuffleSizes
from daskdedup.errors import DataError
from daskdedup.files.concurrency import concurrently
from daskdedup.methods.core.documents import Rows
from daskdedup.methods.core.lists import only_used
from daskdedup.text.arrow import offsets_of

PAGES = 256  # in a full block. A reader fetches about one page more than it needs from each block

BUCKET, FIRST = 0, 1
LAST, SAMPLE, SIZE, FILE, START, STOP, CHECKSUM = range(-7, 0)

Bound = tuple[int, int]  # a bucket, and a value of the first column
LOWEST, HIGHEST = (0, 0), (2**63, 0)


class BlockFile(Protocol):
    def read_into(self, start: int, out: Bytes) -> int:
        """Fill `out` with the bytes from `start` on, and return how many there were."""


class Store(Protocol):
    """Where a graph's blocks wait between the tasks that write them and those that read them."""

    @property
    def sizes(self) -> ShuffleSizes: ...

    @property
    def shared(self) -> bool:
        """Whether every task can read every block where it lies, so that none has to travel."""

    @property
    def run(self) -> str:
        """A name for this run, which tells its results from those that earlier runs cached."""

    def put(self, data: Bytes, series: str) -> BlockFile:
        """Store the bytes of a block, and return the file from which to read them.

        `series` names a set of blocks that can be freed at about the same time, such as a
        shuffle's.
        """


class DamagedError(DataError):
    """The error for a block or a cached result that is missing or has changed."""


@dataclass(frozen=True, eq=False)
class Pages:
    """A view of rows that a shuffle has stored: an index of pages, and the files they are in.

    It holds only the rows whose bucket and first column lie from `low` up to `high`. They can be
    read many times.
    """

    index: Rows = field(default_factory=lambda: np.empty((0, 9), np.uint64))
    files: Sequence[BlockFile] = ()
    columns: int = blocks.TABLE
    low: Bound = LOWEST
    high: Bound = HIGHEST
    block_bytes: int = ShuffleSizes.block_bytes  # how much is read at a time

    @classmethod
    def write(
        cls,
        store: Store,
        parts: Iterable[tuple[int, Block]],
        sort: bool = True,
        compress: bool = False,
        series: str = "",
    ) -> Self:
        """Write the `(bucket, rows)` in `parts` to `store`, and return their `Pages`.

        Without `sort`, the rows keep their order. With `compress`, zstd is used.
        `series` is as in `Store.put`.
        """
        written, held, size = [], defaultdict(list), 0
        write = partial(cls._write_one, store, series, sort, compress)
        for bucket, block in parts:
            held[bucket].append(block)
            if (size := size + block.nbytes) >= store.sizes.block_bytes:
                written.append(write(held))
                held, size = defaultdict(list), 0
        return cls.unite(*written, *([write(held)] if held else []))

    @classmethod
    def _write_one(
        cls, store: Store, series: str, sort: bool, compress: bool, held: dict[int, list[Block]]
    ) -> Self:
        buckets = sorted(held)
        parts = [blocks.join(held.pop(bucket)) for bucket in buckets]
        ends = np.cumsum([len(part) for part in parts])
        block = blocks.join([blocks.sort(part) for part in parts] if sort else parts)
        del parts
        if not len(block):
            return cls(columns=blocks.columns_of(block))
        full, least = store.sizes.block_bytes, store.sizes.page_bytes
        pages = min(block.nbytes // least, PAGES * block.nbytes // full + PAGES // 2)
        bounds = np.union1d(np.arange(0, len(block), -(-len(block) // max(pages, 1))), ends)
        data, offsets = blocks.encode(block, bounds)

        keys, starts = blocks.keys_of(block), bounds[:-1]
        index = np.zeros((len(starts), FIRST + keys.shape[1] - LAST), np.uint64)
        index[:, BUCKET] = np.take(buckets, ends.searchsorted(starts, side="right"))
        index[:, FIRST:LAST], index[:, LAST] = keys[starts], keys[bounds[1:] - 1, 0]
        index[:, SIZE] = np.diff(offsets)
        data, offsets = blocks.compress(data, offsets, blocks.columns_of(block), zstd=compress)
        index[:, START], index[:, STOP] = offsets[:-1], offsets[1:]
        index[:, CHECKSUM] = xxh128(_as_array(data, offsets))[:, 0]
        chance = (index[:, CHECKSUM] >> np.uint64(1)).view(np.int64)
        index[:, SAMPLE] = keys[starts + chance % np.diff(bounds), 0]
        return cls(index, [store.put(data, series)], blocks.columns_of(block), block_bytes=full)

    @classmethod
    def unite(cls, *parts: Self) -> Self:
        """All the rows of `parts`, in that order. They must have the same `low` and `high`."""
        full = [part for part in parts if part.files]
        if len(full) < 2:
            return max(full or parts, key=lambda part: part.columns, default=cls())
        index = np.concatenate([part.index for part in full])
        before = np.cumsum([0, *(len(part.files) for part in full[:-1])], dtype=np.uint64)
        index[:, FILE] += before.repeat([len(part.index) for part in full])
        return replace(full[0], index=index, files=[file for part in full for file in part.files])

    def between(self, low: Bound, high: Bound) -> Self:
        """The rows from `low` up to, but without, `high`.

        A bound is a bucket and a value of the first column. The result keeps no hold on the files
        that have none of those rows.
        """
        low, high = max(low, self.low), min(high, self.high)
        bucket, first, last = (self.index[:, column] for column in (BUCKET, FIRST, LAST))
        above = (bucket > low[0]) | ((bucket == low[0]) & (last >= low[1]))
        below = (bucket < high[0]) | ((bucket == high[0]) & (first < high[1]))
        index = self.index[above & below & (low < high)]
        files = only_used(self.files, index[:, FILE])
        return type(self)(index, files, self.columns, low, high, self.block_bytes)

    def holding(self, values: Rows) -> Self:
        """Only the pages whose first column may have one of these ascending `values`."""
        first, last = self.index[:, FIRST], self.index[:, LAST]
        needed = values.searchsorted(first) < values.searchsorted(last, side="right")
        return replace(self, index=self.index[needed])

    @property
    def sizes(self) -> NDArray[np.int64]:
        return self.index[:, SIZE].view(np.int64)

    @property
    def stored_bytes(self) -> int:
        return int((self.index[:, STOP] - self.index[:, START]).sum())

    @property
    def nbytes(self) -> int:
        return int(self.sizes.sum())

    def __iter__(self) -> Iterator[Block]:
        """The rows as they were stored, in blocks of bounded size."""
        for start, stop in self._batches(self.sizes):
            yield from (block for _, block in self._read(self.index[start:stop]))

    def rows(self) -> Rows:
        """Read all the rows into one matrix, as they were stored. They must be rows of uint64."""
        rows: Rows = blocks.join(list(self) or [np.empty((0, self.columns), np.uint64)])
        return rows

    def sorted(self) -> Iterator[tuple[int, Block]]:
        """The rows in ascending order, in blocks of bounded size, each with its bucket.

        Pages are read in the order of their first rows. Every row that sorts before the first row
        of the next unread page can then be yielded. The rest waits, and is at most one page from
        each stored block.
        """
        index = sort_rows(self.index)
        held: dict[int, list[Block]] = defaultdict(list)
        for start, stop in self._batches(index[:, SIZE].view(np.int64)):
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

    def sorted_blocks(self) -> Iterable[Block]:
        """The blocks of `sorted` without their buckets. The result can be read many times."""
        return _SortedBlocks(self)

    def _batches(self, sizes: NDArray[np.int64]) -> Iterable[tuple[int, int]]:
        """Group pages of these `sizes` into about a block's worth each, as `(start, stop)`."""
        numbers = (sizes.cumsum() - sizes) // self.block_bytes
        return _runs(numbers[1:] != numbers[:-1]) if len(sizes) else ()

    def _read(self, index: Rows) -> Iterator[tuple[int, Block]]:
        """Read the pages in `index`, and yield `(bucket, rows)` once for each bucket.

        A bucket's pages keep the order of `index`.
        """
        data, offsets = self._fetch(index)
        pages = _as_array(data, offsets)
        if (damaged := xxh128(pages)[:, 0] != index[:, CHECKSUM]).any():
            raise DamagedError(f"{self.files[index[damaged.argmax(), FILE]]} is damaged.")
        if (index[1:, BUCKET] < index[:-1, BUCKET]).any():
            order = index[:, BUCKET].argsort(kind="stable")
            index, pages = index[order], pages.take(order)
            data, offsets = np.frombuffer(pages.buffers()[2], np.uint8), offsets_of(pages)
        data, offsets = blocks.decompress(
            data, offsets, index[:, SIZE].view(np.int64), self.columns
        )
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
        """Return the bytes of the pages in `index`, end to end, and each page's offset in them.

        Adjacent pages share a request.
        """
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
    def _is_local(self) -> bool:
        return any(isinstance(file, LocalBlock) for file in self.files)

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle the pages' bytes too, if their files have no names for another process to open."""
        rest = self.columns, self.low, self.high, self.block_bytes
        if not self._is_local:
            return type(self), (self.index, self.files, *rest)
        data, offsets = self._fetch(self.index)
        index = self.index.copy()
        index[:, START], index[:, STOP] = offsets[:-1], offsets[1:]
        return _arrive, (data, index, len(self.files), *rest)

    def __sizeof__(self) -> int:
        """The bytes that must travel if a cluster moves this object to another worker."""
        return self.index.nbytes + (self.stored_bytes if self._is_local else 0)


@dataclass(frozen=True)
class _SortedBlocks:
    pages: Pages

    def __iter__(self) -> Iterator[Block]:
        return (block for _, block in self.pages.sorted())


def _arrive(data: Bytes, index: Rows, files: int, *rest: Any) -> Pages:
    return Pages(index, [LocalBlock.of(data, "arrived")] * files, *rest)


def _as_array(data: Bytes, offsets: NDArray[np.int64]) -> pa.LargeStringArray:
    return pa.LargeStringArray.from_buffers(len(offsets) - 1, *map(pa.py_buffer, (offsets, data)))


def _runs(breaks: NDArray[np.bool_]) -> Iterator[tuple[int, int]]:
    """Split a sequence into ranges `(start, stop)`. A range ends after item i if `breaks[i]`."""
    return pairwise([0, *(breaks.nonzero()[0] + 1).tolist(), len(breaks) + 1])
