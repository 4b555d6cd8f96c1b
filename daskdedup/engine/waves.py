"""Runs tasks whose results are kept: the missing ones only, and one depth of the graph at a time.

Such a task reads its inputs from the folder and gives Dask nothing to hold. So a worker that goes
takes no more with it than the tasks it was running, and the scheduler knows only one wave.
"""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any
from uuid import uuid4

from dask.task_spec import Task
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


def waves(tasks: dict[Key, Kept], wanted: Iterable[Key], done: set[Key]) -> list[dict[Key, Task]]:
    """Graphs to run in order, after which the results of `wanted` are there."""
    depths: dict[Key, int] = {}

    def depth(key: Key) -> int:
        if key not in depths:
            inputs = tasks[key].task.dependencies
            depths[key] = 0 if key in done else 1 + max(map(depth, inputs), default=0)
        return depths[key]

    found: list[dict[Key, Task]] = [{} for _ in range(max(map(depth, wanted), default=0))]
    run = uuid4().hex
    for key, kept in tasks.items():
        if depths.get(key):
            inputs = [(each, tasks[each].result) for each in kept.task.dependencies]
            found[depths[key] - 1][key] = Task(key, _run, kept, inputs, run)
    return found


def _run(kept: Kept, inputs: list[tuple[Key, Result]], run: str) -> None:
    def load(item: tuple[Key, Result]) -> tuple[Key, Any]:
        return item[0], _load(item[1], run)

    local = len(inputs) < 2 or kept.result.store.location.local
    kept.run(dict(map(load, inputs) if local else concurrently(load, inputs)))


@lru_cache(SHARED_RESULTS)
def _load(result: Result, run: str) -> Any:
    return result.load()
