"""A folder on each worker of a cluster, which lasts no longer than the client that asked for it."""

import asyncio
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from distributed import Client, Scheduler, SchedulerPlugin, Worker, WorkerPlugin


@contextmanager
def on_each_worker(client: Client, name: str) -> Iterator[None]:
    """Give each worker a folder `name` in its local directory, including workers that join later.

    The folders are removed after the block. If the client is killed, the scheduler removes them.
    """
    try:
        client.register_plugin(_RemoveWithClient(name, client.id))
        client.register_plugin(_OwnFolder(name))
        yield
    finally:
        with suppress(OSError, RuntimeError, ValueError):  # the cluster may be what has failed
            if client.status == "running":
                client.unregister_worker_plugin(name)
                client.unregister_scheduler_plugin(name)


class _OwnFolder(WorkerPlugin):
    def __init__(self, name: str) -> None:
        self.name = name

    def setup(self, worker: Worker) -> None:
        with suppress(OSError):  # a worker can do without the folder
            Path(worker.local_directory, self.name).mkdir(mode=0o700)

    async def teardown(self, worker: Worker) -> None:
        folder = Path(worker.local_directory, self.name)
        with suppress(OSError):  # under another name, tasks that still run cannot add to it
            folder = folder.rename(f"{folder}-removed")
        await asyncio.to_thread(shutil.rmtree, folder, ignore_errors=True)


class _RemoveWithClient(SchedulerPlugin):
    """Unregisters the worker plugin of the same `name` when the `client` disconnects."""

    def __init__(self, name: str, client: str) -> None:
        self.name, self._client = name, client

    def remove_client(self, scheduler: Scheduler, client: str) -> None:
        if client == self._client:
            scheduler.remove_plugin(self.name)
            if self.name in scheduler.worker_plugins:
                scheduler.loop.add_callback(scheduler.unregister_worker_plugin, None, self.name)
