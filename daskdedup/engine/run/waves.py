"""Runs the cached tasks whose results are missing, in waves: one depth of the graph at a time.

Each task reads its inputs from the folder and writes its result there, so Dask holds no data. A
worker that is lost therefore costs only the tasks that it was running, and the scheduler has to
know only one wave.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from math import ceil
from typing import TYPE_CHECKING, Any, NamedTuple
from uuid import uuid4

from dask.task_spec import Task, TaskRef
from dask.typing import Key

from daskdedup.engine.graph.builder import TaskGraph, nested_arguments
from daskdedup.engine.graph.cache import RESULTS, CachedTask, ResultFile
from daskdedup.engine.private.clusters import current_worker
from daskdedup.engine.progress import layer_of
from daskdedup.engine.scan.batches import scan_in
from daskdedup.engine.scan.column_cache import CachedPartition
from daskdedup.engine.shuffle.folder import FolderStore
from daskdedup.errors import OutputError
from daskdedup.files.concurrency import concurrently
from daskdedup.files.errors import explained

if TYPE_CHECKING:
    from distributed import Client

SHARED_RESULTS = 8  # kept in memory by a process, since neighbouring tasks read the same ones


class Detached(NamedTuple):
    """A cached task, with the files from which it reads the results of the tasks before it."""

    cached: CachedTask
    inputs: list[tuple[Key, ResultFile]]


def finished(tasks: dict[Key, CachedTask], store: FolderStore) -> set[Key]:
    """The keys of the tasks whose results are in the folder."""
    folder = store.location / RESULTS
    with explained(OutputError, f"Cannot read {folder}"):
        folder.fs.invalidate_cache()
        present = set(folder.find())
    return {key for key, each in tasks.items() if each.result.file.path in present}


def waves(tasks: dict[Key, CachedTask], wanted: Iterable[Key], done: set[Key]) -> list[list[Key]]:
    """The keys of the tasks to run, one wave after another, to cache the results of `wanted`.

    The tasks in `done` have their results in the folder already, and are left out.
    """
    depths: dict[Key, int] = {}

    def depth(key: Key) -> int:
        if key not in depths and key in tasks and key not in done:
            depths[key] = 1 + max(map(depth, tasks[key].task.dependencies), default=0)
        return depths.get(key, 0)

    rows: list[list[Key]] = [[] for _ in range(max(map(depth, wanted), default=0))]
    for key in filter(depths.__contains__, tasks):
        rows[depths[key] - 1].append(key)
    return rows


class WaveRunner:
    """Runs waves of the cached `tasks`. Dask provides any of the `uncached` ones that they need."""

    def __init__(self, tasks: dict[Key, CachedTask], uncached: TaskGraph) -> None:
        self._tasks, self._uncached, self._run = tasks, uncached, uuid4().hex
        self._holders: dict[str, str] = {}  # the worker that has read each cached partition

    def graph(self, keys: Iterable[Key]) -> tuple[TaskGraph, list[Key]]:
        """A graph that runs these tasks, and the keys to ask for."""
        tasks = [self._as_one(group) for group in self._groups(keys)]
        needed = {key: self._uncached[key] for task in tasks for key in task.dependencies}
        return {task.key: task for task in tasks} | needed, [task.key for task in tasks]

    def run_on(self, client: "Client", keys: list[Key]) -> None:
        """Run a wave on a cluster, and release each task as soon as it is done.

        Dask would run an unreleased task again if its worker left. A task that reads a cached
        partition goes to the worker that has it, unless that one has left or another is idle.
        """
        from distributed import as_completed

        partitions = {key: name for key in keys if (name := self._partition_of(key))}
        by_worker = defaultdict(list)
        for key in keys:
            by_worker[self._holders.get(partitions.get(key, ""))].append(key)
        futures = []
        try:
            for worker, own in by_worker.items():
                place = {"workers": [worker], "allow_other_workers": True} if worker else {}
                futures += client.get(*self.graph(own), sync=False, **place)
            for future in as_completed(futures, loop=client.loop):
                name = partitions.get(future.key)
                if future.status != "finished" or (name and name not in self._holders):
                    self._holders[name or ""] = future.result()
                future.release()
        finally:
            for future in futures:
                future.release()

    def _groups(self, keys: Iterable[Key]) -> Iterator[list[Key]]:
        """Group neighbouring tasks of a long stage, so that the scheduler has fewer to handle.

        A task that reads the corpus takes much longer than the others, and stays alone.
        """
        stages = defaultdict(list)
        for key in keys:
            stage, scans = layer_of(key).rpartition("-")[0], bool(scan_in(self._tasks[key].task))
            stages[stage, scans].append(key)
        for (_, scans), own in stages.items():
            most = self._tasks[own[0]].result.store.sizes.stage_tasks
            size = 1 if scans else ceil(len(own) / most)
            yield from (own[i : i + size] for i in range(0, len(own), size))

    def _as_one(self, keys: list[Key]) -> Task:
        tasks, work, others = self._tasks, [], dict[Key, None]()
        for key in keys:
            inputs = tasks[key].task.dependencies
            work.append(Detached(tasks[key], [(k, tasks[k].result) for k in inputs if k in tasks]))
            others |= dict.fromkeys(k for k in inputs if k not in tasks)
        return Task(keys[0], _run, work, self._run, tuple(others), *map(TaskRef, others))

    def _partition_of(self, key: Key) -> str | None:
        """The name of the partition that a task reads, if only one worker's cache will have it."""
        scan = scan_in(self._tasks[key].task)
        for each in nested_arguments(scan) if scan else ():
            if isinstance(each, CachedPartition) and each.is_on_one_worker:
                return each.name
        return None


def _run(work: Sequence[Detached], run: str, others: Sequence[Key], *values: Any) -> str | None:
    """Run some tasks, and return the address of the worker, if this is one."""

    def load(item: tuple[Key, ResultFile]) -> tuple[Key, Any]:
        return item[0], _load(item[1], run)

    for cached, stored in work:
        local = len(stored) < 2 or cached.result.store.location.local
        inputs = dict(map(load, stored) if local else concurrently(load, stored))
        cached.run(inputs | dict(zip(others, values, strict=True)))
    worker = current_worker()
    return worker.address if worker else None


@lru_cache(SHARED_RESULTS)
def _load(result: ResultFile, run: str) -> Any:
    return result.load()
