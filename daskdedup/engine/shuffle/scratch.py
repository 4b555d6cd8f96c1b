"""Where blocks wait on a single machine: one file without a name for each shuffle.

The system frees such a file when the last reference to it goes, so not even a killed process
leaves scratch data behind.
"""

import os
import tempfile
import threading
import weakref
from dataclasses import dataclass
from typing import Any

import dask
import numpy as np

from daskdedup.engine.shuffle.blocks import Block, Bytes
from daskdedup.errors import OutputError


class ScratchFile:
    """Any number of threads may append and read at once."""

    def __init__(self) -> None:
        self._folder = dask.config.get("temporary-directory", None) or tempfile.gettempdir()
        self._size = 0
        self._lock = threading.Lock()
        try:
            os.makedirs(self._folder, exist_ok=True)
            with tempfile.TemporaryFile(dir=self._folder) as file:
                self._descriptor = os.dup(file.fileno())
        except OSError as error:
            raise self._failure(error) from error
        weakref.finalize(self, os.close, self._descriptor)

    def append(self, data: Bytes) -> int:
        """Store `data` and return its position."""
        with self._lock:
            position, self._size = self._size, self._size + len(data)
        done = 0
        try:
            while done < len(data):
                done += os.pwrite(self._descriptor, data[done:].data, position + done)
        except OSError as error:
            raise self._failure(error) from error
        return position

    def read(self, position: int, size: int) -> Bytes:
        data, done = np.empty(size, np.uint8), 0
        while done < size:
            done += os.preadv(self._descriptor, [data[done:].data], position + done)
        return data

    def _failure(self, error: OSError) -> OutputError:
        return OutputError(
            f"Cannot write scratch data in {self._folder}: {error.strerror}. "
            "Set DASK_TEMPORARY_DIRECTORY to a folder on a disk with room."
        )


@dataclass(frozen=True)
class StoredBlock:
    """A block on disk. Its offsets are there too: in memory they would grow as tasks squared."""

    file: ScratchFile
    data_at: int
    offsets_at: int
    width: int

    def share(self, destination: int) -> Bytes:
        start, stop = self.file.read(self.offsets_at + 8 * destination, 16).view(np.int64).tolist()
        return self.file.read(self.data_at + start, stop - start)

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process cannot open the file, so it gets the block itself."""
        offsets = self.file.read(self.offsets_at, 8 * (self.width + 1)).view(np.int64)
        return Block, (self.file.read(self.data_at, int(offsets[-1])), offsets)


_files: weakref.WeakValueDictionary[str, ScratchFile] = weakref.WeakValueDictionary()
_files_lock = threading.Lock()


def store(block: Block, shuffle: str) -> StoredBlock:
    with _files_lock:
        file = _files[shuffle] = _files.get(shuffle) or ScratchFile()
    data_at, offsets_at = file.append(block.data), file.append(block.offsets.view(np.uint8))
    return StoredBlock(file, data_at, offsets_at, len(block.offsets) - 1)
