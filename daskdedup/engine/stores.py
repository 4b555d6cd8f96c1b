"""Chooses where the blocks and results of a graph wait. That is done once, before it is built."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING
from urllib.parse import urlsplit
from uuid import uuid4

from dask.tokenize import tokenize

from daskdedup import __version__
from daskdedup.engine import runtime
from daskdedup.engine.private.clusters import any_cluster
from daskdedup.engine.results import discard
from daskdedup.engine.shuffle.folder import Folder
from daskdedup.engine.shuffle.pages import Store
from daskdedup.engine.shuffle.scratch import Scratch, writing_scratch
from daskdedup.engine.sources import FileSource, Source
from daskdedup.engine.step import Step
from daskdedup.files.location import Location, locate

if TYPE_CHECKING:
    from distributed import Client

_running: ContextVar[Store | None] = ContextVar("store", default=None)


def of_frame(source: Source, steps: Sequence[Step]) -> Store:
    """For a lazy frame, which any scheduler may compute, unless it feeds the job being built."""
    return _running.get() or resumable(source, steps) or Scratch(shared=not any_cluster())


@contextmanager
def of_job(source: Source, steps: Sequence[Step]) -> Iterator[Store]:
    """For a job that is built and run within this block, on the active scheduler."""
    with ExitStack() as stack:
        store = resumable(source, steps) or _for_one_run(stack, _work_folder(steps))
        stack.callback(_running.reset, _running.set(store))
        yield store


def resumable(source: Source, steps: Sequence[Step]) -> Folder | None:
    """The place in the work folder where later runs find what this one finishes.

    There is none unless a change to the input would show without reading it.
    """
    work = _work_folder(steps)
    indexes = [index for step in steps for index in step.indexes]
    sources = [source, *(step.against.source for step in steps if step.against)]
    files = all(isinstance(each, FileSource) and each.corpus.versioned for each in sources)
    if work and files and all(index.digest for index in indexes):
        return Folder(work / f"stages-{tokenize(__version__, source.token, source.divisions)}")
    return None


def _work_folder(steps: Sequence[Step]) -> Location | None:
    return next((step.checkpoints.folder for step in steps if step.checkpoints), None)


def _for_one_run(stack: ExitStack, work: Location | None) -> Store:
    get = runtime.scheduler()
    if not (client := runtime.client_of(get)):
        return Scratch(shared=runtime.is_local(get))
    if work:
        stack.callback(discard, folder := work / f"run-{uuid4().hex}")
        return Folder(folder)
    if not _on_this_machine(client):
        return Scratch(shared=False)
    with writing_scratch() as parent:
        temporary = TemporaryDirectory(prefix="daskdedup-", dir=parent, ignore_cleanup_errors=True)
    return Folder(locate(stack.enter_context(temporary)), is_scratch=True)


def _on_this_machine(client: "Client") -> bool:
    """Whether this process started the workers, and none can join from elsewhere."""
    from distributed import LocalCluster

    if not isinstance(client.cluster, LocalCluster):
        return False
    address = urlsplit(client.cluster.scheduler_address)
    return address.scheme == "inproc" or address.hostname in ("127.0.0.1", "::1", "localhost")
