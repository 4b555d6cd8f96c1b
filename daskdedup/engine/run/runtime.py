"""Runs a graph on the active scheduler, with progress and a prompt stop."""

import logging
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from importlib.util import find_spec
from itertools import chain
from typing import TYPE_CHECKING, Any, TypeVar
from uuid import uuid4

import dask
import dask.local
import dask.multiprocessing
import dask.threaded
from dask.base import get_scheduler
from dask.core import flatten
from dask.task_spec import Task
from dask.typing import Key

from daskdedup import __version__
from daskdedup.engine.graph.builder import TaskGraph, nested_arguments
from daskdedup.engine.graph.cache import CachedTask, UncachedTask, discard
from daskdedup.engine.private.clusters import may_be_distributed, running_keys
from daskdedup.engine.progress import (
    TOPIC,
    Progress,
    Tracker,
    Watch,
    layer_of,
    local_threads,
    watching,
)
from daskdedup.engine.run import waves
from daskdedup.engine.run.freeing import Freeing
from daskdedup.engine.run.stalls import failing_on_stall
from daskdedup.engine.shuffle.folder import FolderStore
from daskdedup.engine.shuffle.pages import DamagedError
from daskdedup.errors import DedupError

if TYPE_CHECKING:
    from distributed import Client, Worker

T = TypeVar("T")
Get = Callable[..., Any]  # a scheduler: it takes a graph and keys, and gives their values

EARLIER = -1  # the task number under which all that earlier runs finished is reported
PATIENCE = 30  # seconds to wait for the tasks of a failed run to stop


def scheduler() -> Get:
    if may_be_distributed() or dask.config.get("scheduler", None) not in (None, "threads"):
        return get_scheduler() or dask.threaded.get  # which imports distributed
    return dask.threaded.get


def client_of(get: Get) -> "Client | None":
    return getattr(get, "__self__", None)


def is_local(get: Get) -> bool:
    return get in (dask.threaded.get, dask.local.get_sync, dask.multiprocessing.get)


def compute(graph: TaskGraph, wanted: Any, progress: Progress | None = None) -> Any:
    """Run `graph`, and return the values of `wanted`: a `TaskRef`, or nested lists of them.

    No task is left running after this call, even if it raises.
    """
    keys = _nested(lambda ref: ref.key, wanted)
    cached = {key: task.func for key, task in _tasks_of_kind(graph, CachedTask).items()}
    uncached = _tasks_of_kind(graph, UncachedTask)
    if not cached or len(cached) + len(uncached) < len(graph):
        with _running(graph, Watch(progress)) as get:
            return get(graph, keys)
    store = next(iter(cached.values())).result.store
    try:
        return _compute_missing(cached, uncached, store, keys, Watch(progress))
    except DamagedError as error:
        discard(store.location)
        logging.getLogger(__name__).warning("%s Starting again.", error)
        return _compute_missing(cached, uncached, store, keys, Watch(progress))


def call_each(name: str, work: Sequence[Callable[[], T]], progress: Progress | None) -> list[T]:
    """Run each function in `work` as a task, and return their results. None of them is cached."""
    layer = f"{name}-{uuid4().hex}"
    tasks = [Task((layer, number), each) for number, each in enumerate(work)]
    graph = {task.key: task for task in tasks}
    return list(compute(graph, [task.ref() for task in tasks], progress)) if tasks else []


def _tasks_of_kind(graph: TaskGraph, kind: type) -> TaskGraph:
    return {key: task for key, task in graph.items() if isinstance(getattr(task, "func", 0), kind)}


def _compute_missing(
    tasks: dict[Key, CachedTask], uncached: TaskGraph, store: FolderStore, keys: Any, watch: Watch
) -> Any:
    done = waves.finished(tasks, store)
    pending = waves.waves(tasks, flatten([keys]), done)
    stages = Counter(_tracker_of(tasks[key].task) for key in tasks.keys() - chain(*pending))
    for stage in filter(None, stages):
        watch.update(stage.name, stage.tasks, EARLIER, stages[stage])
    runner, freeing = waves.WaveRunner(tasks, uncached), Freeing(tasks, store)
    stored = _layers(done)
    with _running(tasks, watch) as get:
        for number, wave in enumerate(pending):
            if client := client_of(get):
                runner.run_on(client, wave)
            else:
                get(*runner.graph(wave))
            stored |= _layers(wave)
            stored -= freeing.free(stored, _layers(chain(*pending[number + 1 :])))
    return _nested(lambda key: tasks[key].result.load(), keys)


def _tracker_of(task: Task) -> Tracker | None:
    """The tracker to which the task reports, if it has one."""
    return next((each for each in nested_arguments(task) if isinstance(each, Tracker)), None)


def _nested(function: Callable[[Any], Any], items: Any) -> Any:
    return [_nested(function, each) for each in items] if type(items) is list else function(items)


@contextmanager
def _running(keys: Collection[Key], watch: Watch) -> Iterator[Get]:
    """Give the active scheduler's `get` function, with which to run the tasks of `keys`.

    The tasks report their progress to `watch`, and stop when the `with` block is left.
    """
    get = scheduler()
    if client := client_of(get):
        with _watching_cluster(client, _layers(keys), watch), failing_on_stall(client, keys):
            yield get
        return
    reset = watching.set(watch)
    try:
        with ThreadPoolExecutor(
            local_threads(), initializer=watching.set, initargs=(watch,)
        ) as pool:
            try:
                yield partial(get, pool=pool) if get is dask.threaded.get else get
            finally:
                watch.stopped.set()
    finally:
        watching.reset(reset)


@contextmanager
def _watching_cluster(client: "Client", layers: set[str], watch: Watch) -> Iterator[None]:
    def listen(event: tuple[float, list[Any]]) -> None:
        for layer, *update in event[1]:
            if layer in layers:
                watch.update(*update)

    require_installed(client)
    if listens := bool(watch.progress):
        client.subscribe_topic(TOPIC, listen)
    try:
        yield
        watch.finish()
    except BaseException:
        deadline = time.monotonic() + PATIENCE
        with suppress(OSError):  # the cluster itself may be what failed
            while time.monotonic() < deadline and _busy(client, layers):
                time.sleep(0.05)
        raise
    finally:
        if listens and client.status == "running":
            client.unsubscribe_topic(TOPIC)


def require_installed(client: "Client") -> None:
    """Raise unless daskdedup is installed on the scheduler and on every worker.

    Dask's own error would be a long one about pickles, or about workers that die.
    """

    def installed() -> bool:  # a local function is pickled with its code
        return find_spec("daskdedup") is not None

    workers = client.run(installed, on_error="ignore")
    lacking = [f"the worker {address}" for address, found in workers.items() if not found]
    for where in lacking if client.run_on_scheduler(installed) else ["the scheduler"]:
        raise DedupError(
            f"daskdedup is not installed on {where}. Install version {__version__} on the "
            "scheduler and on every worker."
        )


def _busy(client: "Client", layers: set[str]) -> bool:
    running = client.run(_running_layers, on_error="ignore")
    return any(not layers.isdisjoint(each) for each in running.values())


def _running_layers(dask_worker: "Worker") -> list[str]:
    return list(_layers(running_keys(dask_worker)))


def _layers(keys: Iterable[Key]) -> set[str]:
    return set(map(layer_of, keys))
