"""Chooses where a graph's blocks and results are stored. That is done before the graph is built."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

import dask
from dask.utils import parse_bytes

from daskdedup.engine.graph.tokens import token_of
from daskdedup.engine.private.clusters import any_cluster, given_directory, local_cluster
from daskdedup.engine.run import runtime
from daskdedup.engine.scan.column_cache import CacheFolder
from daskdedup.engine.shuffle.folder import FolderStore
from daskdedup.engine.shuffle.pages import Store
from daskdedup.engine.shuffle.run_folders import new_name, remove_abandoned, run_folder
from daskdedup.engine.shuffle.scratch import Scratch, scratch_folder, temporary_folder
from daskdedup.engine.shuffle.sizes import ShuffleSizes
from daskdedup.engine.step import Step
from daskdedup.files.storage.location import Location, locate
from daskdedup.inputs.sources import FileSource, Source

if TYPE_CHECKING:
    from distributed import LocalCluster

SIZES_SETTING = "daskdedup.shuffle"  # in Dask's configuration, with the fields of `ShuffleSizes`
SPARE_SETTING = "daskdedup.cache-spare"  # the room on a disk that the column cache leaves free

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
def of_job(
    source: Source, steps: Sequence[Step], work: Location | None, staging: Location | None = None
) -> Iterator[Store]:
    """The store of a job that is built and run within this block, on the active scheduler.

    `staging` is a folder of the job's output, which all workers can therefore reach.
    """
    for folder in filter(None, [locate(scratch_folder()), work]):
        remove_abandoned(folder)
    with ExitStack() as stack:
        store = resumable(source, steps, work) or _for_one_run(stack, work, staging)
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


def _for_one_run(stack: ExitStack, work: Location | None, staging: Location | None) -> Store:
    get = runtime.scheduler()
    if not (client := runtime.client_of(get)):
        return Scratch(shared=runtime.is_local(get), sizes=_sizes())
    cluster = local_cluster(client)
    if cluster and _on_this_machine(cluster) and not work:
        folder = stack.enter_context(temporary_folder(given_directory(cluster)))
        return FolderStore(folder, _sizes(), is_scratch=True)
    if shared := work or staging:
        return FolderStore(stack.enter_context(run_folder(shared)), _sizes())
    return Scratch(shared=False, sizes=_sizes())


@contextmanager
def cache_folder(needs: Mapping[str, int]) -> Iterator[CacheFolder]:
    """The folder for a job's `ColumnCache`, on the active scheduler. It is gone after this block.

    The processes of one machine share a folder. Other workers each have their own. `needs` has the
    bytes that the job will write into folders of this machine.
    """
    spare = parse_bytes(dask.config.get(SPARE_SETTING, "2GB"))
    client = runtime.client_of(runtime.scheduler())
    cluster = client and local_cluster(client)
    if not client or (cluster and _on_this_machine(cluster)):
        parent = (given_directory(cluster) if cluster else None) or scratch_folder()
        with run_folder(locate(parent)) as folder:
            yield CacheFolder(folder.path, spare, needs)
        return
    from daskdedup.engine.run.worker_folders import on_each_worker  # which imports distributed

    runtime.require_installed(client)
    with on_each_worker(client, name := new_name()):
        yield CacheFolder(name, spare)  # the job's other data lies on shared storage


def _on_this_machine(cluster: "LocalCluster") -> bool:
    """Whether the scheduler listens only on this machine, so that all workers must be here."""
    address = urlsplit(cluster.scheduler_address)
    return address.scheme == "inproc" or address.hostname in ("127.0.0.1", "::1", "localhost")
