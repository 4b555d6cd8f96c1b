"""A cluster as on many machines: each process has its own scratch folder, and any can be killed."""

import asyncio
import logging
import multiprocessing
import os
import signal
import socket
import tempfile
from contextlib import ExitStack

import psutil
from distributed import Client, Scheduler, Worker, WorkerPlugin

from daskdedup.engine.scan.batches import Scan
from daskdedup.files.read.partitions import FilePartition

_context = multiprocessing.get_context("forkserver")  # so that a new worker is ready at once
_context.set_forkserver_preload(["distributed", "daskdedup.dataframe.job"])


def _serve(folder, port, is_worker):
    async def serve():
        local = {"host": "127.0.0.1", "dashboard": False, "dashboard_address": "127.0.0.1:0"}
        address = f"tcp://127.0.0.1:{port}"
        server = (
            Worker(address, nthreads=1, **local) if is_worker else Scheduler(port=port, **local)
        )
        async with server:
            await server.finished()

    logging.disable(logging.CRITICAL)
    tempfile.tempdir = folder
    asyncio.run(serve())


class ReadLog(WorkerPlugin):
    """Has every worker add a byte to a file whenever a pass begins to read a partition.

    With `files`, only those count that are not read from the cache.
    """

    def __init__(self, path, files=False):
        self.path, self.patched = path, (FilePartition, "read") if files else (Scan, "__iter__")

    def setup(self, worker):
        read = getattr(*self.patched)

        def logged(*given):
            with open(self.path, "ab") as log:
                log.write(b".")
            return read(*given)

        setattr(*self.patched, logged)

    def take(self):
        count = os.path.getsize(self.path)
        os.remove(self.path)
        return count


class Cluster(ExitStack):
    """Within the block, `client` is its client. That is not Dask's default scheduler."""

    def __enter__(self):
        with socket.create_server(("127.0.0.1", 0)) as free:
            self._port = free.getsockname()[1]
        with ExitStack() as undo:
            undo.push(self)
            self.scheduler = self._start(is_worker=False)
            self.workers = [self._start(is_worker=True) for _ in range(2)]
            self.address = f"tcp://127.0.0.1:{self._port}"
            self.client = self.enter_context(
                Client(self.address, set_as_default=False, timeout=120)
            )
            self.client.wait_for_workers(2, timeout=120)
            undo.pop_all()
        return self

    def replace_oldest_worker(self):
        os.kill(self.workers.pop(0).pid, signal.SIGKILL)
        self.workers.append(self._start(is_worker=True))

    def _start(self, is_worker):
        folder = self.enter_context(tempfile.TemporaryDirectory())
        process = _context.Process(target=_serve, args=(folder, self._port, is_worker), daemon=True)
        process.start()
        self.callback(process.join)
        self.callback(process.kill)
        return psutil.Process(process.pid)
