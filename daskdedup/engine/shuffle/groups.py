"""Reads sorted rows in blocks that never separate the rows of one key."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter

import numpy as np

from daskdedup.engine.shuffle.pages import Pages
from daskdedup.engine.shuffle.scratch import Scratch
from daskdedup.engine.shuffle.sizes import ShuffleSizes
from daskdedup.methods.core.documents import Rows


def whole_keys(received: Pages, key_columns: int) -> Iterator[tuple[int, Rows | Pages]]:
    """Yield `(bucket, rows)` in sorted order, and never split the rows of one key.

    A key is the first `key_columns` columns. A key with more rows than a block holds comes alone,
    as `Pages` on this machine's disk.
    """
    for bucket, blocks in groupby(received.sorted(), itemgetter(0)):
        regrouped = _regroup(map(itemgetter(1), blocks), key_columns, received)
        yield from ((bucket, keys) for keys in regrouped)


def _regroup(blocks: Iterator[Rows], key_columns: int, received: Pages) -> Iterator[Rows | Pages]:
    held = next(blocks)

    def key(row: Rows) -> list[int]:
        return list(row[:key_columns].tolist())

    def rest_of_key(start: Rows) -> Iterator[tuple[int, Rows]]:
        """Yield all the rows of the key in `start`, and leave the rows after them in `held`."""
        nonlocal held
        yield 0, start
        held = start[:0]
        for block in blocks:
            stop = bisect_right(block, key(start[0]), key=key)
            yield 0, block[:stop]
            if len(held := block[stop:]):
                return

    for block in blocks:
        start = bisect_left(held, key(block[0]), key=key)
        if start:
            yield held[:start]
        held = np.concatenate([held[start:], block]) if start < len(held) else block
        if held.nbytes > received.block_bytes and key(held[0]) == key(held[-1]):
            disk = Scratch(shared=True, sizes=ShuffleSizes(block_bytes=received.block_bytes))
            yield Pages.write(disk, rest_of_key(held), sort=False)
    if len(held):
        yield held
