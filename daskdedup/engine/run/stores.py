"""Chooses where a graph's blocks and results are stored. That is done before the graph is built."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

import dask

from daskdedup.engine.graph.tokens import token_of
from daskdedup.engine.private.clusters import any_cluster, given_directory, local_cluster
from daskdedup.engine.run import runtime
from daskdedup.engine.shuffle.folder import FolderStore
from daskdedup.engine.shuffle.pages import Store
from daskdedup.engine.shuffle.run_folders import remove_abandoned, run_folder
from daskdedup.engine.shuffle.scratch import Scratch, scratch_folder, temporary_folder
from daskdedup.engine.shuffle.sizes import ShuffleSizes
from daskdedup.engine.step import Step
from daskdedup.files.storage.location import Location, locate
from daskdedup.inputs.sources import FileSource, Source

if TYPE_CHECKING:
    from distributed import LocalCluster

SIZES_SETTING = "daskdedup.shuffle"  # in Dask's configuration, with the fields of `ShuffleSizes`

_running: ContextVar[Store | None] = ContextVar("store", default=None)


def of_frame(source: Source, steps: Sequence[Step], work: Location | None) -> Store:
    """The store of a lazy frame, which any scheduler may compute later.

    If the frame is the input of the job that is being built, it shares that job's store.
    """
    if store := _running.get() or resumable(source, steps, work):
        return store
    remove_abandoned(locate(scratch_folder()))
    return Scratch(shared=not any_cluster(), sizes=_sizes())


@contextmanager
def of_job(source: Source, steps: Sequence[Step], work: Location | None) -> Iterator[Store]:
    """The store of a job that is built and run within this block, on the active scheduler."""
    for folder in filter(None, [locate(scratch_folder()), work]):
        remove_abandoned(folder)
    with ExitStack() as stack:
        store = resumable(source, steps, work) or _for_one_run(stack, work)
        stack.callback(_running.reset, _running.set(store))
        yield store


def resumable(source: Source, steps: Sequence[Step], work: Location | None) -> FolderStore | None:
    """The store in the work folder `work`, where later runs find what this one has finished.

    Returns None without a work folder, or if an input could change without a change of its version,
    as a frame or an index without a manifest could.
    """
    others = [step.other for step in steps]
    sources = [source, *(each.against.source for each in others if each.against)]
    files = all(isinstance(each, FileSource) and each.corpus.versioned for each in sources)
    if work and files and all(index.digest for each in others for index in each.indexes):
        return FolderStore(work / f"stages-{token_of(source)}", _sizes())
    return None


def _sizes() -> ShuffleSizes:
    return ShuffleSizes(**dask.config.get(SIZES_SETTING, {}))


def _for_one_run(stack: ExitStack, work: Location | None) -> Store:
    get = runtime.scheduler()
    if not (client := runtime.client_of(get)):
        return Scratch(shared=runtime.is_local(get), sizes=_sizes())
    if work:
        return FolderStore(stack.enter_context(run_folder(work)), _sizes())
    cluster = local_cluster(client)
    if not (cluster and _on_this_machine(cluster)):
        return Scratch(shared=False, sizes=_sizes())
    folder = stack.enter_context(temporary_folder(given_directory(cluster)))
    return FolderStore(folder, _sizes(), is_scratch=True)


def _on_this_machine(cluster: "LocalCluster") -> bool:
    """Whether the scheduler listens only on this machine, so that all workers must be here."""
    address = urlsplit(cluster.scheduler_address)
    return address.scheme == "inproc" or address.hostname in ("127.0.0.1", "::1", "localhost")
