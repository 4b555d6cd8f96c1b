"""Runs a graph on the active scheduler, with progress and a prompt stop."""

import contextlib
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import dask
import dask.threaded
from dask.base import get_scheduler
from dask.system import CPU_COUNT
from dask.typing import Key

if TYPE_CHECKING:
    from distributed import Client, Worker

Progress = Callable[[str, float], None]
"""Gets a stage's name and its finished share, from 0 to 1. It may be called from any thread."""

TaskGraph = dict[Key, Any]

TOPIC = "daskdedup"
PATIENCE = 30  # seconds to wait for the tasks of a failed run to stop


class Stopped(Exception):
    """Ends a task whose run has failed or was interrupted."""


@dataclass(frozen=True)
class Stage:
    """A set of like tasks, which tell it how far they are."""

    name: str
    tasks: int
    token: str  # tells this job's events from those of others on the same cluster

    def advance(self, task: int, share: float = 1.0) -> None:
        if watch := _watch.get():
            if watch.stopped.is_set():
                raise Stopped
            watch.update(self.name, self.tasks, task, share)
        elif worker := current_worker():
            state = worker.state.tasks.get(worker.get_current_task())
            if state is None or state.state == "cancelled":
                raise Stopped
            worker.log_event(TOPIC, [self.token, self.name, self.tasks, task, share])

    def threads(self) -> int:
        """How many threads a task may use: more than one only if there are too few tasks."""
        worker = current_worker()
        return max(1, (worker.state.nthreads if worker else _local_threads()) // self.tasks)


@dataclass
class _Watch:
    progress: Progress | None
    stopped: threading.Event = field(default_factory=threading.Event)
    lock: threading.Lock = field(default_factory=threading.Lock)
    shares: dict[tuple[str, int], float] = field(default_factory=dict)
    totals: dict[str, float] = field(default_factory=dict)

    def update(self, stage: str, tasks: int, task: int, share: float) -> None:
        if self.progress:
            with self.lock:
                gain = share - self.shares.get((stage, task), 0.0)
                self.shares[stage, task] = share
                self.totals[stage] = self.totals.get(stage, 0.0) + gain
                self.progress(stage, round(self.totals[stage] / tasks, 9))


_watch: ContextVar[_Watch | None] = ContextVar("watch", default=None)


def may_be_distributed() -> bool:
    """No process has a client or a worker unless it has imported them."""
    return "distributed" in sys.modules


def current_worker() -> "Worker | None":
    """The worker whose task this thread is running, if any."""
    if not may_be_distributed():
        return None
    from distributed import get_worker

    try:
        (worker := get_worker()).get_current_task()
    except (ValueError, KeyError):  # no worker, or a thread that one of its tasks has started
        return None
    return worker


def _local_threads() -> int:
    return int(dask.config.get("num_workers", None) or CPU_COUNT)


def compute(graph: TaskGraph, wanted: Any, progress: Progress | None = None) -> Any:
    """The value of a `TaskRef`, or of nested lists of them. No task outlasts this call."""
    key, watch, get = _keys(wanted), _Watch(progress), dask.threaded.get
    if may_be_distributed() or dask.config.get("scheduler", None) not in (None, "threads"):
        get = get_scheduler() or get  # which imports distributed
    if client := getattr(get, "__self__", None):
        with _watching_cluster(client, graph, watch):
            return get(graph, key)
    reset = _watch.set(watch)
    try:
        if get is not dask.threaded.get:
            return get(graph, key)
        with ThreadPoolExecutor(
            _local_threads(), initializer=_watch.set, initargs=(watch,)
        ) as pool:
            try:
                return get(graph, key, pool=pool)
            finally:
                watch.stopped.set()
    finally:
        _watch.reset(reset)


def _keys(wanted: Any) -> Any:
    return [_keys(each) for each in wanted] if isinstance(wanted, list) else wanted.key


@contextlib.contextmanager
def _watching_cluster(client: "Client", graph: TaskGraph, watch: _Watch) -> Iterator[None]:
    tokens = _tokens(graph)

    def listen(event: tuple[float, list[Any]]) -> None:
        token, *update = event[1]
        if token in tokens:
            watch.update(*update)

    if watch.progress:
        client.subscribe_topic(TOPIC, listen)
    try:
        yield
    except BaseException:
        deadline = time.monotonic() + PATIENCE
        with contextlib.suppress(OSError):  # the cluster itself may be what failed
            while time.monotonic() < deadline and _busy(client, tokens):
                time.sleep(0.05)
        raise
    finally:
        if watch.progress and client.status == "running":
            client.unsubscribe_topic(TOPIC)


def _busy(client: "Client", tokens: set[str]) -> bool:
    running = client.run(_running_tokens, on_error="ignore")
    return any(not tokens.isdisjoint(each) for each in running.values())


def _running_tokens(dask_worker: "Worker") -> list[str]:
    return list(_tokens(dask_worker.active_keys))


def _tokens(keys: Iterable[Key]) -> set[str]:
    """What the names of these tasks end in, which tells one job from another."""
    return {str(key[0]).rpartition("-")[2] for key in keys if isinstance(key, tuple)}
