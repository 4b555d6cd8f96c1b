"""Large arrays that lie in files, and that stay within a worker's memory limit."""

import mmap
import tempfile
import threading
import time
import weakref
from math import prod
from typing import Any

import numpy as np
import psutil
from numpy.typing import DTypeLike, NDArray

from daskdedup.engine.private.clusters import current_worker, memory_limit_of
from daskdedup.engine.shuffle.scratch import writing_scratch

MAPPED_BYTES = 32 * 2**20  # from this size on, an array is a file
RESIDENT_SHARE = 0.5  # of the limit. Dask starts to spill at 0.7 of it, and pauses at 0.8
WATCH_SECONDS = 0.002


def allocate(shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """`np.empty`, but a large array is a file, which the system pages if memory is short."""
    size = prod(shape) * np.dtype(dtype).itemsize
    if size < MAPPED_BYTES:
        return np.empty(shape, dtype)
    with writing_scratch() as folder, tempfile.TemporaryFile(dir=folder) as file:
        zeros = bytes(2**20)
        for _ in range(0, size, len(zeros)):  # with a sparse file, a full disk would be a crash
            file.write(zeros)
        file.flush()
        mapping = mmap.mmap(file.fileno(), size)
    if (worker := current_worker()) and (limit := memory_limit_of(worker)):
        watch = weakref.ref(mapping), int(RESIDENT_SHARE * limit)
        threading.Thread(target=_keep_below, args=watch, daemon=True).start()
    return np.frombuffer(mapping, dtype).reshape(shape)


def _keep_below(mapping: weakref.ref[mmap.mmap], most: int) -> None:
    """Unmap the pages of `mapping` whenever the process has over `most` bytes, while it exists.

    Dask counts mapped pages against a worker's limit, although the system could drop them at any
    time. Unmapped pages keep their contents, and come back from the system's cache when touched.
    """
    process = psutil.Process()
    while (pages := mapping()) is not None:
        if process.memory_info().rss > most:
            pages.madvise(mmap.MADV_DONTNEED)
        del pages
        time.sleep(WATCH_SECONDS)
