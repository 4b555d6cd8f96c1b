"""Where a command's tasks run: threads, a local cluster, or one that exists."""

import logging
import signal
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from math import ceil
from multiprocessing import resource_tracker
from typing import Any, Self

from daskdedup.errors import DedupError, OptionError
from daskdedup.files.storage.urls import without_credentials
from daskdedup.options import Options, names_of, option
from daskdedup.report.terminal import printable

CONNECT_SECONDS = 15

# A job holds the GIL for about 5% of its CPU time, so more threads than this would wait for it.
THREADS_A_PROCESS = 8
BYTES_A_CORE = 128 * 2**20  # less input takes no longer than the processes need to start

_option = partial(option, section="Running")

LOCAL_CLUSTER = {
    # By default a worker that takes 15 s to restart is given up, which can hang the job.
    "distributed.deploy.lost-worker-timeout": "1h",
    "distributed.worker.profile.enabled": False,  # sampling the threads takes the GIL
    # Dask has malloc return memory at once, so each batch would fault its pages in anew.
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": 64 * 2**20,
    "distributed.nanny.pre-spawn-environ.MALLOC_MMAP_THRESHOLD_": 32 * 2**20,
}


@dataclass(frozen=True)
class Compute(Options):
    """The command options that say where tasks run, and whether progress is shown."""

    threads: int | None = _option(
        None,
        "Threads, or threads in each worker. By default, one for each core.",
        least=1,
        metavar="N",
    )
    workers: int | None = _option(None, "Start a local cluster.", least=1, metavar="N")
    memory_limit: str | None = _option(None, "For each of --workers, such as 4GB.", metavar="SIZE")
    scheduler: str | None = _option(None, "Run on this Dask cluster.", metavar="ADDRESS")
    quiet: bool = _option(False, "Show no progress and no summary.", short="-q")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.scheduler and (self.workers or self.threads):
            raise OptionError(
                "A cluster has its own size. Give --scheduler alone, or leave it out."
            )
        if self.memory_limit and not self.workers:
            raise OptionError("--memory-limit applies to each local worker, so it needs --workers.")

    @classmethod
    def take(cls, keywords: dict[str, Any]) -> Self:
        """Remove these options from the `keywords` of a command, and return them."""
        return cls(**{name: keywords.pop(name) for name in keywords.keys() & names_of(cls)})

    def without_local_cluster(self) -> Self:
        """These options without `--workers`, for work that is too short to start processes for."""
        return replace(self, workers=None, memory_limit=None)

    def with_processes(self, threads: int = 1) -> Self:
        """These options with a local cluster on all cores, of at most `threads` for each worker.

        They stay as they are if the user has chosen where to run, or if one worker would do.
        """
        from dask.system import CPU_COUNT

        if self.threads or self.workers or self.scheduler or threads >= CPU_COUNT:
            return self
        workers = ceil(CPU_COUNT / threads)
        return replace(self, workers=workers, threads=ceil(CPU_COUNT / workers))

    def for_job(self, input_bytes: int, holds_gil: bool) -> Self:
        """These options, with processes if threads would mostly wait for the GIL.

        `holds_gil` says that the job's tokenizer runs in Python.
        """
        from dask.system import CPU_COUNT

        if holds_gil:
            return self.with_processes()
        large = input_bytes >= BYTES_A_CORE * CPU_COUNT
        return self.with_processes(THREADS_A_PROCESS) if large else self

    @contextmanager
    def active(self) -> Iterator[None]:
        import dask

        if not (self.workers or self.scheduler):
            with dask.config.set(scheduler="threads", num_workers=self.threads):
                yield
            return

        from distributed import Client
        from distributed.client import FutureCancelledError

        for name in ("distributed", "asyncio", "tornado"):  # errors reach us as exceptions
            logging.getLogger(name).setLevel(logging.CRITICAL)
        with ExitStack() as stack:
            cluster = self.scheduler or self._local_cluster(stack)
            try:
                client = stack.enter_context(Client(cluster, timeout=CONNECT_SECONDS))
            except (OSError, ValueError):
                raise OptionError(
                    f"No Dask scheduler answers at {without_credentials(str(cluster))}. "
                    "Give the address that `dask scheduler` prints, such as tcp://HOST:8786."
                ) from None
            if not self.quiet:
                link = without_credentials(client.dashboard_link)
                print(f"Dashboard: {printable(link)}", file=sys.stderr)
            try:
                yield
            except FutureCancelledError:
                raise DedupError("The scheduler was lost. Run the command again.") from None

    def _local_cluster(self, stack: ExitStack) -> Any:
        import dask
        from dask.system import CPU_COUNT
        from dask.utils import parse_bytes
        from distributed import LocalCluster

        from daskdedup.engine.private.clusters import kill_workers
        from daskdedup.engine.shuffle.scratch import temporary_folder

        assert self.workers
        try:
            limit = parse_bytes(self.memory_limit) if self.memory_limit else "auto"
        except ValueError:
            raise OptionError(
                f"--memory-limit is {self.memory_limit!r}. Write it as 4GB."
            ) from None
        scratch = stack.enter_context(temporary_folder()).path
        stack.enter_context(dask.config.set({**LOCAL_CLUSTER, "temporary-directory": scratch}))
        with _terminal_signals_blocked():
            try:
                cluster = LocalCluster(
                    n_workers=self.workers,
                    threads_per_worker=self.threads or max(1, CPU_COUNT // self.workers),
                    memory_limit=limit,
                    host="127.0.0.1",
                    dashboard_address="127.0.0.1:0",
                    silence_logs=logging.CRITICAL,
                )
            except RuntimeError as error:
                raise DedupError(
                    f"The local workers could not be started: {error.__cause__ or error}. If the "
                    "machine is short of memory or processes, ask for fewer --workers. To run in "
                    "one process, pass --threads without --workers."
                ) from None
            stack.enter_context(cluster)

        def on_exit(error: type[BaseException] | None, *_: object) -> None:
            # A worker may be restarting then, and would print tracebacks if it were closed.
            if error:
                kill_workers(cluster)

        stack.push(on_exit)
        return cluster


@contextmanager
def _terminal_signals_blocked() -> Iterator[None]:
    """Block SIGINT and SIGHUP, so that processes started in the `with` block never get them.

    Ctrl-C and a hang-up reach every process of a terminal, but only the main one may act on them.
    """
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGHUP})
    resource_tracker.ensure_running()  # which unblocks SIGINT, so that is blocked only afterwards
    signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
