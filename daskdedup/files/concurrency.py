"""Threads for work that mostly waits, such as requests to a store."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from typing import TypeVar

REQUESTS = 32  # requests under way at once, which also bounds the number of open files
SCANS = 8  # files whose rows are read at once, each with a batch in memory
T = TypeVar("T")
R = TypeVar("R")


def concurrently(
    function: Callable[[T], R], items: Iterable[T], threads: int = REQUESTS
) -> list[R]:
    """Map `function` over `items` on threads. The first failure cancels the calls not yet begun."""
    pool, waiting, results = ThreadPoolExecutor(threads), iter(items), list[R]()
    try:
        while batch := list(islice(waiting, 128 * threads)):  # a future takes over a kilobyte
            results += pool.map(function, batch) if len(batch) > 1 else map(function, batch)
        return results
    finally:
        pool.shutdown(cancel_futures=True)


def ahead(fetch: Callable[[T], R], items: Iterable[T], window: int) -> Iterator[R]:
    """Map `fetch` lazily and in order, working on up to `window` items ahead of the consumer."""
    pool, pending = ThreadPoolExecutor(window), deque[Future[R]]()
    try:
        for item in items:
            pending.append(pool.submit(fetch, item))
            if len(pending) > window:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
