"""Runs the cached tasks whose results are missing, in waves: one depth of the graph at a time.

Each task reads its inputs from the folder and writes its result there, so Dask holds no data. A
worker that is lost therefore costs only the tasks that it was running, and the scheduler has to
know only one wave.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Any
from uuid import uuid4

from dask.task_spec import Task, TaskRef
from dask.typing import Key

from daskdedup.engine.graph.cache import RESULTS, CachedTask, ResultFile
from daskdedup.engine.shuffle.folder import FolderStore
from daskdedup.errors import OutputError
from daskdedup.files.concurrency import concurrently
from daskdedup.files.errors import explained

SHARED_RESULTS = 8  # kept in memory by a process, since neighbouring tasks read the same ones


def finished(tasks: dict[Key, CachedTask], store: FolderStore) -> set[Key]:
    """The keys of the tasks whose results are in the folder."""
    folder = store.location / RESULTS
    with explained(OutputError, f"Cannot read {folder}"):
        folder.fs.invalidate_cache()
        present = set(folder.find())
    return {key for key, each in tasks.items() if each.result.file.path in present}


def waves(
    tasks: dict[Key, CachedTask], wanted: Iterable[Key], done: set[Key]
) -> Iterator[dict[Key, Task]]:
    """Yield the graphs to run, one after another, to cache the results of `wanted`.

    The tasks in `done` have their results in the folder already, and are left out.

    A dependency that is not among the cached `tasks` is left for Dask to provide.
    """
    depths: dict[Key, int] = {}

    def depth(key: Key) -> int:
        if key not in depths and key in tasks and key not in done:
            depths[key] = 1 + max(map(depth, tasks[key].task.dependencies), default=0)
        return depths.get(key, 0)

    rows: list[list[Key]] = [[] for _ in range(max(map(depth, wanted), default=0))]
    for key in filter(depths.__contains__, tasks):
        rows[depths[key] - 1].append(key)
    run = uuid4().hex

    def detached(cached: CachedTask) -> Task:
        inputs = cached.task.dependencies
        stored = tuple((key, tasks[key].result) for key in inputs if key in tasks)
        others = tuple(key for key in inputs if key not in tasks)
        return Task(cached.task.key, _run, cached, run, stored, others, *map(TaskRef, others))

    return ({key: detached(tasks[key]) for key in row} for row in rows)


def _run(
    cached: CachedTask,
    run: str,
    stored: Sequence[tuple[Key, ResultFile]],
    others: Sequence[Key],
    *values: Any,
) -> None:
    def load(item: tuple[Key, ResultFile]) -> tuple[Key, Any]:
        return item[0], _load(item[1], run)

    local = len(stored) < 2 or cached.result.store.location.local
    inputs = dict(map(load, stored) if local else concurrently(load, stored))
    cached.run(inputs | dict(zip(others, values, strict=True)))


@lru_cache(SHARED_RESULTS)
def _load(result: ResultFile, run: str) -> Any:
    return result.load()
