"""Caches the result of each task in a folder, so that no task that has finished is run again.

A result's file is a pickle followed by its XXH3-128. It names no file system, so it holds no
credentials. Only plain data is unpickled from it, so it cannot run code.
"""

import io
import pickle
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, is_dataclass
from enum import Enum
from typing import Any

import numpy as np
import pyarrow as pa
from dask.task_spec import Task, TaskRef
from dask.typing import Key
from xxhash import xxh3_128_digest

from daskdedup.engine.shuffle import blocks
from daskdedup.engine.shuffle.folder import FolderStore, writing_layer
from daskdedup.engine.shuffle.pages import DamagedError, Store
from daskdedup.errors import DataError
from daskdedup.files.storage.location import Location

RESULTS = "results"
CHECKSUM_BYTES = 16
FREED = "freed"  # the file that is left in place of a layer's results, once no task needs them

# What a result may hold, by module, besides dataclasses and named tuples.
PLAIN = {
    "collections": {"Counter"},
    "numpy": {"dtype", "ndarray"},
    "numpy._core.multiarray": {"_reconstruct", "scalar"},
    "numpy._core.numeric": {"_frombuffer"},
    "daskdedup.engine.scan.numbering": {"Numbering"},
    __name__: {"_array", "_table"},
}


@dataclass(frozen=True)
class ResultFile:
    """The file that holds one task's result."""

    store: FolderStore
    name: str

    @property
    def file(self) -> Location:
        return self.store.location / RESULTS / self.name

    def save(self, value: Any) -> None:
        _Pickler(data := io.BytesIO(), protocol=5).dump(value)
        self.store.write(self.file, data.getvalue() + xxh3_128_digest(data.getbuffer()))

    def load(self) -> Any:
        stored = self.store.read(self.file)
        data, checksum = stored[:-CHECKSUM_BYTES], stored[-CHECKSUM_BYTES:]
        if xxh3_128_digest(data) != checksum:
            raise DamagedError(f"{self.file} is damaged.")
        return _Unpickler(data, self).load()


class _Pickler(pickle.Pickler):
    def persistent_id(self, value: Any) -> str | None:
        return "store" if type(value) is FolderStore else None

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, pa.Array):
            return _array, (pa.table([value], ["values"]),)
        if isinstance(value, pa.Table):
            return _table, (blocks.encode(value, np.array([0, len(value)]))[0],)
        return NotImplemented


def _array(table: pa.Table) -> pa.Array:
    return table.column(0).combine_chunks()


def _table(data: blocks.Bytes) -> pa.Table:
    return blocks.decode(data, blocks.TABLE)


class _Unpickler(pickle.Unpickler):
    def __init__(self, data: bytes, result: ResultFile) -> None:
        super().__init__(io.BytesIO(data))
        self._result = result

    def persistent_load(self, _: Any) -> FolderStore:
        return self._result.store

    def find_class(self, module: str, name: str) -> Any:
        if name in PLAIN.get(module, ()):
            return super().find_class(module, name)
        if module in sys.modules or (module.startswith("daskdedup.") and "__" not in module):
            kind = super().find_class(module, name)
            record = is_dataclass(kind) or hasattr(kind, "_fields")
            if isinstance(kind, type) and record and not hasattr(kind, "__post_init__"):
                return kind
        raise DataError(f"{self._result.file} holds a {module}.{name}, which is not plain data.")


class Holds(Enum):
    """Which stored blocks the result of a task points to."""

    NO_PAGES = "none"
    OWN_PAGES = "its own"
    EARLIER_PAGES = "those of its inputs, and perhaps its own"


@dataclass(frozen=True, eq=False)
class CachedTask:
    """A wrapper that loads the result of `task` from the work folder, or else runs `task`.

    Dask sees only this wrapper. Otherwise it would run the tasks that are nested in `task` even if
    the result is cached.
    """

    task: Task
    result: ResultFile
    holds: Holds = Holds.NO_PAGES

    def __dask_tokenize__(self) -> Key:
        return self.task.key

    def in_graph(self) -> Task:
        inputs = tuple(self.task.dependencies)
        return Task(self.task.key, self, inputs, *map(TaskRef, inputs))

    def __call__(self, keys: tuple[Key, ...], *values: Any) -> Any:
        with suppress(DamagedError):
            return self.result.load()
        # A lazy frame runs all its tasks. One that was freed is needed only if a later one is lost.
        if self.result.file.fs.exists((self.result.file.parent / FREED).path):
            return FREED
        with discarding_damage(self.result.store):
            if any(type(value) is str and value == FREED for value in values):
                raise DamagedError(f"{self.result.file} is missing.")
            return self.run(dict(zip(keys, values, strict=True)))

    def run(self, inputs: dict[Key, Any]) -> Any:
        with writing_layer(self.result.name.rpartition("/")[0]):
            value = self.task(inputs)
        self.result.save(value)
        return value


@dataclass(frozen=True)
class UncachedTask:
    """A task without inputs whose result is too large to cache. It runs whenever it is needed."""

    make: Callable[[], Any]

    def __call__(self) -> Any:
        return self.make()


@contextmanager
def discarding_damage(store: Store) -> Iterator[None]:
    """Delete the whole cache if part of it is damaged, so that the next attempt starts afresh.

    This is for the tasks of a lazy frame, which have no way to make earlier tasks run again.
    """
    try:
        yield
    except DamagedError as error:
        if not isinstance(store, FolderStore):
            raise
        discard(store.location)
        raise DamagedError(f"{error} What was built on it is gone: compute again.") from None


def discard(folder: Location) -> None:
    with suppress(OSError):
        folder.fs.invalidate_cache()
        folder.fs.rm(folder.path, recursive=True)
