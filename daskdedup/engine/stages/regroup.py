"""The tasks that read a signing task's key rows where they lie: to sample them, or to send them on.

With these, a method can choose its keys after it has seen the corpus, without another scan.
"""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from _daskdedup.keys.rows import run_starts
from daskdedup.engine.graph.routing import Sending
from daskdedup.engine.progress import Tracker
from daskdedup.engine.shuffle.pages import LOWEST, Pages
from daskdedup.engine.stages.sign import Statistics
from daskdedup.methods.core.documents import Rows
from daskdedup.methods.core.lists import Lists


def sample(keys: Pages, statistics: Statistics, size: Callable[[int, int], int]) -> Sending:
    """Yield one partition's part of the sample, which is the rows with the least hashes."""
    if keys.files and (wanted := size(statistics.all_keys, keys.columns)):
        yield from _firsts(keys.between(LOWEST, (0, (2**64 - 1) * wanted // statistics.all_keys)))


def of_sample(
    function: Callable[[Rows, int], object], sampled: Pages, statistics: Statistics
) -> object:
    blocks = list(_firsts(sampled)) or [np.empty((0, 0), np.uint64)]
    return function(np.concatenate(blocks), statistics.all_keys)


def assign(
    keys: Pages, function: Callable[[Rows], Lists], tracker: Tracker, number: int
) -> Sending:
    yield from map(function, tracker.reading(number, keys, keys.nbytes))
    tracker.advance(number)


def search(
    received: Pages,
    function: Callable[[Iterable[Lists]], Iterator[Rows]],
    tracker: Tracker,
    number: int,
) -> Sending:
    yield from function(tracker.reading(number, received.sorted_blocks(), received.nbytes))
    tracker.advance(number)


def _firsts(pages: Pages) -> Iterator[Rows]:
    """Yield sorted blocks that have only the first row of each hash."""
    last = None
    for block in pages.sorted_blocks():
        firsts = run_starts(block, 1)
        firsts[0], last = block[0, 0] != last, block[-1, 0]
        yield block[firsts]
