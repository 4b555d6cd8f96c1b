"""Chooses where the blocks and results of a graph wait. That is done once, before it is built."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from dask.tokenize import tokenize

from daskdedup import __version__
from daskdedup.engine import runtime
from daskdedup.engine.private.clusters import any_cluster, given_directory, local_cluster
from daskdedup.engine.run_folders import remove_abandoned, run_folder
from daskdedup.engine.shuffle.folder import Folder
from daskdedup.engine.shuffle.pages import Store
from daskdedup.engine.shuffle.scratch import Scratch, scratch_folder, temporary_folder
from daskdedup.engine.sources import FileSource, Source
from daskdedup.engine.step import Step
from daskdedup.files.location import Location, locate

if TYPE_CHECKING:
    from distributed import LocalCluster

_running: ContextVar[Store | None] = ContextVar("store", default=None)


def of_frame(source: Source, steps: Sequence[Step]) -> Store:
    """For a lazy frame, which any scheduler may compute, unless it feeds the job being built."""
    if store := _running.get() or resumable(source, steps):
        return store
    remove_abandoned(locate(scratch_folder()))
    return Scratch(shared=not any_cluster())


@contextmanager
def of_job(source: Source, steps: Sequence[Step]) -> Iterator[Store]:
    """For a job that is built and run within this block, on the active scheduler."""
    remove_abandoned(locate(scratch_folder()))
    if work := _work_folder(steps):
        remove_abandoned(work)
    with ExitStack() as stack:
        store = resumable(source, steps) or _for_one_run(stack, work)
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
        return Folder(stack.enter_context(run_folder(work)))
    cluster = local_cluster(client)
    if not (cluster and _on_this_machine(cluster)):
        return Scratch(shared=False)
    folder = stack.enter_context(temporary_folder(given_directory(cluster)))
    return Folder(folder, is_scratch=True)


def _on_this_machine(cluster: "LocalCluster") -> bool:
    """Whether no worker can join from elsewhere."""
    address = urlsplit(cluster.scheduler_address)
    return address.scheme == "inproc" or address.hostname in ("127.0.0.1", "::1", "localhost")
