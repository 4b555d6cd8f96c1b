"""Runs tasks whose results are kept: the missing ones only, and one depth of the graph at a time.

Such a task reads its inputs from the folder and gives Dask nothing to hold. So a worker that goes
takes no more with it than the tasks it was running, and the scheduler knows only one wave.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Any
from uuid import uuid4

from dask.task_spec import Task, TaskRef
from dask.typing import Key

from daskdedup.engine.results import RESULTS, Kept, Result
from daskdedup.engine.shuffle.folder import Folder
from daskdedup.errors import OutputError
from daskdedup.files.location import concurrently, explained

SHARED_RESULTS = 8  # that a process remembers, since neighbouring tasks read the same


def finished(tasks: dict[Key, Kept], store: Folder) -> set[Key]:
    """It takes one listing."""
    folder = store.location / RESULTS
    with explained(OutputError, f"Cannot read {folder}"):
        folder.fs.invalidate_cache()
        present = set(folder.fs.find(folder.path))
    return {key for key, each in tasks.items() if each.result.file.path in present}


def waves(
    tasks: dict[Key, Kept], wanted: Iterable[Key], done: set[Key]
) -> Iterator[dict[Key, Task]]:
    """Graphs to run in order, after which the results of `wanted` are there.

    What they need besides `tasks` stays a dependency.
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

    def detached(kept: Kept) -> Task:
        inputs = kept.task.dependencies
        stored = tuple((key, tasks[key].result) for key in inputs if key in tasks)
        others = tuple(key for key in inputs if key not in tasks)
        return Task(kept.task.key, _run, kept, run, stored, others, *map(TaskRef, others))

    return ({key: detached(tasks[key]) for key in row} for row in rows)


def _run(
    kept: Kept, run: str, stored: Sequence[tuple[Key, Result]], others: Sequence[Key], *values: Any
) -> None:
    def load(item: tuple[Key, Result]) -> tuple[Key, Any]:
        return item[0], _load(item[1], run)

    local = len(stored) < 2 or kept.result.store.location.local
    inputs = dict(map(load, stored) if local else concurrently(load, stored))
    kept.run(inputs | dict(zip(others, values, strict=True)))


@lru_cache(SHARED_RESULTS)
def _load(result: Result, run: str) -> Any:
    return result.load()
