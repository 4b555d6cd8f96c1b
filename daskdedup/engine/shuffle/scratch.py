"""The store of a job without a work folder: files on the disk of each process.

The files have no names. The system frees such a file when the last reference to it goes, so not
even a killed process leaves scratch data behind. Data that several processes must open needs names,
and lies in a folder that a later run can remove (see `run_folders`).
"""

import multiprocessing
import os
import shutil
import tempfile
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar
from uuid import uuid4

import dask

from daskdedup.engine.private.clusters import current_worker
from daskdedup.engine.shuffle import run_folders
from daskdedup.engine.shuffle.blocks import Bytes
from daskdedup.engine.shuffle.sizes import ShuffleSizes
from daskdedup.errors import OutputError
from daskdedup.files.storage.location import Location, locate

# A file takes blocks until it has this size, and also this share of the bytes in all open files.
# So files grow with the data, and a terabyte needs only 200 descriptors.
FILE_BYTES, FILE_SHARE = 128 * 2**20, 1 / 24
CURE = (
    "Set DASK_TEMPORARY_DIRECTORY to a folder on a disk with room, or the workers' "
    "local_directory if they were given one."
)


def scratch_folder() -> str:
    """The folder for this process's scratch data.

    That is a worker's local directory, or else Dask's temporary directory, or else the system's.
    """
    if worker := current_worker():
        return worker.local_directory
    return str(dask.config.get("temporary-directory", None) or tempfile.gettempdir())


@contextmanager
def writing_scratch(folder: str | None = None) -> Iterator[str]:
    """Give `folder`, or else the scratch folder, and create it if it is missing.

    An `OSError` in the `with` block becomes an error that says how to choose another folder.
    """
    folder = folder or scratch_folder()
    try:
        if not os.path.isdir(folder):
            os.makedirs(folder, exist_ok=True)
        yield folder
    except OSError as error:
        failure = f"Cannot write scratch data in {folder}: {error.strerror}."
        raise OutputError(f"{failure} {CURE}") from None


@contextmanager
def temporary_folder(parent: str | None = None) -> Iterator[Location]:
    """Give a new folder that only this user can open, and remove it after the `with` block.

    It lies in `parent`, or else in the scratch folder. Folders that dead runs left there are
    removed first.
    """
    run_folders.remove_abandoned(place := locate(parent or scratch_folder()))
    with run_folders.run_folder(place) as folder:
        with writing_scratch(place.path):
            os.mkdir(folder.path, mode=0o700)
        yield folder


class _NamelessFile:
    def __init__(self, folder: str) -> None:
        self.size = 0
        with tempfile.TemporaryFile(dir=folder) as file:
            self.descriptor = os.dup(file.fileno())
        weakref.finalize(self, os.close, self.descriptor)


_open: weakref.WeakSet[_NamelessFile] = weakref.WeakSet()
_latest: weakref.WeakValueDictionary[tuple[str, str], _NamelessFile] = weakref.WeakValueDictionary()
_lock = threading.Lock()


@dataclass(frozen=True)
class LocalBlock:
    """A block in a temporary file that has no name, so that no other process can open it."""

    file: _NamelessFile
    position: int

    @classmethod
    def of(cls, data: Bytes, series: str) -> "LocalBlock":
        """Append `data` to a nameless file, and return it as a block.

        `series` names a set of blocks that are freed at about the same time. A file is freed only
        with its last block, so two series never share one.
        """
        with writing_scratch() as folder:
            with _lock:
                file = _latest.get((folder, series))
                most = max(FILE_BYTES, FILE_SHARE * sum(each.size for each in _open))
                if file is None or file.size >= most:
                    _open.add(file := _NamelessFile(folder))
                    _latest[folder, series] = file
                position, file.size = file.size, file.size + len(data)
            done = 0
            while done < len(data):
                done += os.pwrite(file.descriptor, data[done:].data, position + done)
        return cls(file, position)

    def read_into(self, start: int, out: Bytes) -> int:
        done = 0
        while done < len(out):
            done += os.preadv(self.file.descriptor, [out[done:].data], self.position + start + done)
        return done


@dataclass(frozen=True)
class NamedBlock:
    """A block in a file that the other processes of this machine can open."""

    path: Path

    def read_into(self, start: int, out: Bytes) -> int:
        with self.path.open("rb") as file:
            file.seek(start)
            return file.readinto(out.data)


@dataclass(frozen=True)
class Scratch:
    """A store that keeps each block on the disk of the process that made it.

    If the store is `shared`, all tasks run on one machine. Otherwise blocks travel between a
    cluster's workers as the results of tasks. A graph of either kind is right on any scheduler,
    only slower on the other. Under Dask's "processes" scheduler every result would pass through the
    parent process, so there the blocks are named files, in a folder that the parent removes.
    """

    run: ClassVar = ""

    shared: bool
    sizes: ShuffleSizes = ShuffleSizes()
    parent: int = field(default_factory=os.getpid)
    folder: Path = field(default_factory=lambda: Path(scratch_folder(), run_folders.new_name()))

    def __post_init__(self) -> None:
        weakref.finalize(self, shutil.rmtree, self.folder, ignore_errors=True)

    def __dask_tokenize__(self) -> str:
        return "one machine" if self.shared else "cluster"

    def put(self, data: Bytes, series: str) -> LocalBlock | NamedBlock:
        parent = multiprocessing.parent_process()
        if parent is None or parent.pid != self.parent or current_worker():
            return LocalBlock.of(data, series)
        path = self.folder / uuid4().hex
        with writing_scratch(str(self.folder.parent)):
            self.folder.mkdir(mode=0o700, exist_ok=True)
            path.write_bytes(data.data)
        return NamedBlock(path)
