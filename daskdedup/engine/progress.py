"""How running tasks tell their job how far they are, and learn that it has stopped."""

import threading
from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import dask
from dask.system import CPU_COUNT
from dask.typing import Key

from daskdedup.engine.private.clusters import current_worker, task_is_cancelled, threads_of

if TYPE_CHECKING:
    from distributed import Worker

Progress = Callable[[str, float], None]
"""Gets a stage's name and its finished share, from 0 to 1. It may be called from any thread."""

TOPIC = "daskdedup"  # of a cluster's events
# A worker reports a stage of this many tasks once a second, and a smaller one more often.
TASKS_A_SECOND = 10_000


class Stopped(Exception):
    """The exception that ends a task whose run has failed or was interrupted."""


@dataclass(frozen=True)
class Tracker:
    """The object to which the tasks of one stage report, for that stage's progress bar."""

    name: str
    tasks: int

    def advance(self, task: int, share: float = 1.0) -> None:
        """Report the finished `share` of one task. Raises `Stopped` if the job has ended."""
        if watch := watching.get():
            if watch.stopped.is_set():
                raise Stopped
            watch.update(self.name, self.tasks, task, share)
        elif worker := current_worker():
            if task_is_cancelled(worker):
                raise Stopped
            layer = layer_of(worker.get_current_task())  # which tells this job from others
            _report(worker, (layer, self.name, self.tasks, task), share)

    def reading(self, task: int, blocks: Iterable[Any], total: int) -> Iterator[Any]:
        """Yield `blocks`, and report the share of their `total` bytes that the task has read.

        The share stays below 1, so the task must still report its end.
        """
        done = 0
        for block in blocks:
            self.advance(task, min(done / total, 0.99))
            done += block.nbytes
            yield block

    def threads(self) -> int:
        """How many threads a task may use: more than one only if there are too few tasks."""
        worker = current_worker()
        return max(1, (threads_of(worker) if worker else local_threads()) // self.tasks)


@dataclass
class Watch:
    """One run's progress and its stop signal, on the client. It adds up what tasks report."""

    progress: Progress | None
    stopped: threading.Event = field(default_factory=threading.Event)
    lock: threading.Lock = field(default_factory=threading.Lock)
    shares: dict[tuple[str, int], float] = field(default_factory=dict)
    totals: dict[str, float] = field(default_factory=dict)
    open: set[str] = field(default_factory=set)  # the stages that have begun and not ended

    def update(self, stage: str, tasks: int, task: int, share: float) -> None:
        """Record the finished `share` of one of a stage's `tasks`, and report the stage's total."""
        with self.lock:
            if self.progress:
                gain = share - self.shares.get((stage, task), 0.0)
                self.shares[stage, task] = share
                self.totals[stage] = self.totals.get(stage, 0.0) + gain
                total = round(self.totals[stage] / tasks, 9)
                self.open = self.open | {stage} if total < 1 else self.open - {stage}
                self.progress(stage, total)

    def finish(self) -> None:
        """Report the end of each stage whose last events have not arrived."""
        with self.lock:
            for stage in self.open:
                assert self.progress
                self.progress(stage, 1.0)
            self.progress = None


watching: ContextVar[Watch | None] = ContextVar("watch", default=None)


_unsent: dict[str, dict[tuple[str, str, int, int], float]] = {}  # by the worker's address
_unsent_lock = threading.Lock()


def _report(worker: "Worker", task: tuple[str, str, int, int], share: float) -> None:
    """Send a task's progress to the client soon, in one event with that of the worker's others.

    Events pass through the scheduler, which would be kept busy by one for each batch.
    """

    def send() -> None:
        with _unsent_lock:
            shares = _unsent.pop(worker.address)
        worker.log_event(TOPIC, [[*each, latest] for each, latest in shares.items()])

    with _unsent_lock:
        if worker.address not in _unsent:
            worker.loop.add_callback(worker.loop.call_later, task[2] / TASKS_A_SECOND, send)
        _unsent.setdefault(worker.address, {})[task] = share


def layer_of(key: Key) -> str:
    """The name that a task shares with the others of its layer."""
    return str(key[0] if isinstance(key, tuple) else key)


def local_threads() -> int:
    return int(dask.config.get("num_workers", None) or CPU_COUNT)
