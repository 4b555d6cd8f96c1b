"""What the engine needs to know of clusters and workers, and distributed has no public call for."""

import os
import signal
import sys
from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from dask.typing import Key

if TYPE_CHECKING:
    from distributed import Client, LocalCluster, Worker


def may_be_distributed() -> bool:
    """Whether `distributed` is imported. If not, this process has no client and no worker."""
    return "distributed" in sys.modules


def any_cluster() -> bool:
    """Whether this process has a running client or a scheduler.

    If so, a graph that is being built may be meant for a cluster. Any client can compute a frame,
    not only the default one, and a scheduler may build the frame's graph itself.
    """
    if not may_be_distributed():
        return False
    from distributed import Client, Scheduler

    return bool(Scheduler._instances) or any(c.status == "running" for c in Client._instances)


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


def task_is_cancelled(worker: "Worker") -> bool:
    """Whether no client wants the result of the task that this thread is running."""
    task = worker.state.tasks.get(worker.get_current_task())
    return task is None or task.state == "cancelled"


def threads_of(worker: "Worker") -> int:
    return worker.state.nthreads


def memory_limit_of(worker: "Worker") -> int | None:
    return worker.memory_manager.memory_limit


def running_keys(worker: "Worker") -> set[Key]:
    return worker.active_keys


def stop_waiting(client: "Client", keys: Iterable[Key]) -> None:
    """Make every wait for one of these tasks raise `CancelledError`.

    The tasks themselves end when their futures are released. `Client.cancel` is of no use here: the
    scheduler fails an assertion if a cancelled task has a dependent for which there is no future.
    """

    def cancel_futures() -> None:
        for key in keys:
            if state := client.futures.get(key):
                state.cancel()

    assert client.loop
    client.loop.add_callback(cancel_futures)


class WorkerStatus(NamedTuple):
    """A worker as the scheduler saw it at its latest heartbeat."""

    address: str
    paused: bool
    busy: bool  # whether it is running a task, which a paused worker still finishes
    memory: int
    memory_limit: int


def workers_of(client: "Client") -> list[WorkerStatus]:
    """The status of every worker of the cluster.

    In older versions of Dask, `Client.scheduler_info` may list only the first five.
    """
    assert client.scheduler
    return [
        WorkerStatus(
            address,
            paused=each["status"] == "paused",
            busy=bool(each["metrics"].get("task_counts", {}).get("executing")),
            memory=each["metrics"].get("memory", 0),
            memory_limit=each["memory_limit"] or 0,
        )
        for address, each in client.sync(client.scheduler.identity, n_workers=-1)["workers"].items()
    ]


def last_status_change(client: "Client", address: str) -> float:
    """When a worker was last paused or resumed, by the scheduler's clock, or else 0."""
    events = client.get_events(address)
    return max(
        (at for at, each in events if each.get("action") == "worker-status-change"), default=0
    )


def killed_for_memory(client: "Client") -> set[int]:
    """The process ids of the workers that their nannies have killed for passing the limit."""
    return {event["pid"] for _, event in client.get_events("worker-restart-memory")}


def local_cluster(client: "Client") -> "LocalCluster | None":
    from distributed import LocalCluster

    return client.cluster if isinstance(client.cluster, LocalCluster) else None


def given_directory(cluster: "LocalCluster") -> str | None:
    """The `local_directory` that the cluster was given for its workers, if any."""
    directory = cluster.new_spec["options"].get("local_directory")
    return str(directory) if directory else None


def wants_workers(cluster: "LocalCluster") -> bool:
    """Whether the cluster is meant to have any worker at the moment.

    An adaptive cluster that has scaled to zero is not, nor is one that was made without workers.
    """
    return bool(cluster.worker_spec)


def worker_processes(cluster: "LocalCluster") -> list[int | None]:
    """The process id of each worker that runs or is starting, or None if it has no id yet."""
    from distributed import Status

    ended = Status.closed, Status.failed
    # `cluster.workers` lacks those that are still being started for the first time.
    return [
        getattr(each, "pid", None) for each in list(cluster._created) if each.status not in ended
    ]


def kill_workers(cluster: "LocalCluster") -> None:
    """End the worker processes at once, and keep their nannies from restarting them."""
    from distributed import Status

    async def kill() -> None:
        for nanny in cluster.workers.values():
            if nanny.status == Status.running:
                nanny.close_gracefully()
                if pid := nanny.pid:
                    with suppress(ProcessLookupError):
                        os.kill(pid, signal.SIGKILL)

    cluster.sync(kill)
