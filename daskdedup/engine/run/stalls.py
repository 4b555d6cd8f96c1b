"""Ends a job that its cluster cannot work on, where Dask would wait for ever.

Dask pauses a worker that uses most of its memory limit, and resumes it when the memory is freed.
If the worker is running no task, nothing will free it. Dask also restarts workers without end if
they die before they get a task, and does not replace a local worker that fails to restart.
"""

import logging
import threading
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, NamedTuple

import dask
from dask.typing import Key
from dask.utils import format_bytes, parse_timedelta

from daskdedup.engine.private import clusters
from daskdedup.engine.private.clusters import WorkerStatus
from daskdedup.errors import DedupError

if TYPE_CHECKING:
    from distributed import Client

TIMEOUT_SETTING = "daskdedup.stall-timeout"  # in Dask's configuration
DEFAULT_TIMEOUT = "20s"
CHECKS_PER_TIMEOUT = 10
FAILED_STARTS = 3  # after which the workers are not expected to come back

MORE_MEMORY = (
    "Give each worker more memory with --memory-limit (memory_limit= of the cluster), or fewer "
    "threads."
)


class Stall(NamedTuple):
    """A reason why no task of the job can run at the moment."""

    message: str
    state: object = None  # if this differs at the next check, the workers have done something


@contextmanager
def failing_on_stall(client: "Client", keys: Collection[Key]) -> Iterator[None]:
    """Make the `with` block's wait for the tasks of `keys` fail if the cluster has stalled.

    A cluster has stalled if no worker can run those tasks for `daskdedup.stall-timeout`.

    A cluster that has no workers, and may get some from elsewhere, is waited for without limit.
    """
    from distributed import CancelledError, KilledWorker

    monitor = _Monitor(client, keys)
    thread = threading.Thread(target=monitor.run, daemon=True)
    thread.start()
    try:
        yield
    except KilledWorker as error:
        raise DedupError(
            "Workers died again and again on one task, most likely for lack of memory. "
            f"{MORE_MEMORY}"
        ) from error
    except CancelledError:
        if monitor.lasting_stall:
            raise DedupError(
                f"The job can make no progress. {monitor.lasting_stall.message}"
            ) from None
        raise
    finally:
        monitor.ended.set()
        thread.join()


class _Monitor:
    """A loop that looks at a cluster's workers for a stall, until its event `ended` is set."""

    def __init__(self, client: "Client", keys: Collection[Key]) -> None:
        self.ended = threading.Event()
        self.lasting_stall: Stall | None = None
        self._client, self._keys = client, keys
        self._local = clusters.local_cluster(client)
        self._timeout = parse_timedelta(dask.config.get(TIMEOUT_SETTING, DEFAULT_TIMEOUT))
        self._stall: Stall | None = None
        self._stalled_since = 0.0
        self._said_waiting = False
        # Process ids. Both are reset whenever there is a worker that is not paused.
        self._killed_earlier: set[int] | None = None
        self._started: set[int] = set()

    def run(self) -> None:
        while True:
            # A check may fail because a worker has just left, and then the next one succeeds.
            # If the scheduler is lost, the job learns of that from its own futures.
            with suppress(Exception):
                self._poll()
            if self.ended.wait(self._timeout / CHECKS_PER_TIMEOUT):
                return

    def _poll(self) -> None:
        if not self.lasting_stall:
            before, self._stall = self._stall, self._find_stall()
            if not (before and self._stall and before.state == self._stall.state):
                self._stalled_since = time.monotonic()
            elif time.monotonic() - self._stalled_since >= self._timeout:
                self.lasting_stall = self._stall
        if self.lasting_stall:  # at every check, since the job may have been between two waves
            clusters.stop_waiting(self._client, self._keys)

    def _find_stall(self) -> Stall | None:
        workers = clusters.workers_of(self._client)
        if any(not each.paused for each in workers):
            self._killed_earlier, self._started = None, set()
        elif stall := self._dying_workers():
            return stall
        if workers:
            self._said_waiting = False
            return self._paused_workers(workers)
        if self._local and clusters.wants_workers(self._local):
            if clusters.worker_processes(self._local):  # they are being started
                return None
            return Stall(
                "All workers of the local cluster have ended, and none is being restarted. The "
                f"usual cause is a lack of memory. {MORE_MEMORY}"
            )
        if not self._said_waiting:
            self._said_waiting = True
            logging.getLogger(__name__).warning("Waiting for a worker to join the cluster.")
        return None

    def _dying_workers(self) -> Stall | None:
        """A stall, if several workers have died since one was last connected and not paused."""
        killed = clusters.killed_for_memory(self._client)
        if self._killed_earlier is None:
            self._killed_earlier = killed
        dead = killed - self._killed_earlier
        if self._local:  # where deaths from other causes can be seen too
            alive = set(filter(None, clusters.worker_processes(self._local)))
            self._started |= alive
            dead |= self._started - alive
        if len(dead) < FAILED_STARTS:
            return None
        return Stall(
            "Its workers die again and again before they can run a task, most likely because the "
            f"memory limit is below what an idle worker needs. {MORE_MEMORY}"
        )

    def _paused_workers(self, workers: Sequence[WorkerStatus]) -> Stall | None:
        """A stall, if the job waits only for workers that are paused and are running no task."""
        idle = {each.address: each for each in workers if each.paused and not each.busy}
        if not idle:
            return None
        if len(idle) < len(workers):
            # Other workers do not always take over the tasks that a paused one was given.
            given = self._client.processing().items()
            holders = {address for address, keys in given if any(k in self._keys for k in keys)}
            if not holders or not holders <= idle.keys():
                return None
            idle = {address: idle[address] for address in holders}
        worker = idle[min(idle)]
        return Stall(
            f"Dask has paused the worker {worker.address} for lack of memory, and no other can "
            f"take over. It uses {format_bytes(worker.memory)} of its limit of "
            f"{format_bytes(worker.memory_limit)} while it runs no task. {MORE_MEMORY}",
            state={(each, clusters.last_status_change(self._client, each)) for each in idle},
        )
