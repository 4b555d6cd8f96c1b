"""How running tasks tell their job how far they are, and learn that it has stopped."""

import threading
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, field

import dask
from dask.system import CPU_COUNT
from dask.typing import Key

from daskdedup.engine.private.clusters import current_worker, task_is_cancelled, threads_of

Progress = Callable[[str, float], None]
"""Gets a stage's name and its finished share, from 0 to 1. It may be called from any thread."""

TOPIC = "daskdedup"  # of a cluster's events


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
            worker.log_event(TOPIC, [layer, self.name, self.tasks, task, share])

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

    def update(self, stage: str, tasks: int, task: int, share: float) -> None:
        """Record the finished `share` of one of a stage's `tasks`, and report the stage's total."""
        if self.progress:
            with self.lock:
                gain = share - self.shares.get((stage, task), 0.0)
                self.shares[stage, task] = share
                self.totals[stage] = self.totals.get(stage, 0.0) + gain
                self.progress(stage, round(self.totals[stage] / tasks, 9))


watching: ContextVar[Watch | None] = ContextVar("watch", default=None)


def layer_of(key: Key) -> str:
    """The name that a task shares with the others of its layer."""
    return str(key[0] if isinstance(key, tuple) else key)


def local_threads() -> int:
    return int(dask.config.get("num_workers", None) or CPU_COUNT)
