"""Tasks whose results are kept in a folder, so that none that has finished is done again.

A result is a pickle and its XXH3-128. It names no file system, so it holds no credentials, and
only plain data is taken from it, so it can run no code.
"""

import io
import pickle
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, is_dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from dask.task_spec import Task, TaskRef
from dask.typing import Key
from xxhash import xxh3_128_digest

from daskdedup.engine.shuffle import blocks
from daskdedup.engine.shuffle.folder import Folder
from daskdedup.engine.shuffle.pages import DamagedError, Store
from daskdedup.errors import DataError
from daskdedup.files.location import Location

RESULTS = "results"
CHECKSUM_BYTES = 16

# Beside these, a result may hold dataclasses and named tuples.
PLAIN = {
    "collections": {"Counter"},
    "numpy": {"dtype", "ndarray"},
    "numpy._core.multiarray": {"_reconstruct", "scalar"},
    "numpy._core.numeric": {"_frombuffer"},
    "daskdedup.engine.numbering": {"Numbering"},
    __name__: {"_array", "_table"},
}


@dataclass(frozen=True)
class Result:
    """The place of one task's result."""

    store: Folder
    name: str

    @property
    def file(self) -> Location:
        return self.store.location / RESULTS / self.name

    def save(self, value: Any) -> None:
        _Writer(data := io.BytesIO(), protocol=5).dump(value)
        self.store.write(self.file, data.getvalue() + xxh3_128_digest(data.getbuffer()))

    def load(self) -> Any:
        stored = self.store.read(self.file)
        data, checksum = stored[:-CHECKSUM_BYTES], stored[-CHECKSUM_BYTES:]
        if xxh3_128_digest(data) != checksum:
            raise DamagedError(f"{self.file} is damaged.")
        return _Reader(data, self).load()


class _Writer(pickle.Pickler):
    def persistent_id(self, value: Any) -> str | None:
        return "store" if type(value) is Folder else None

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


class _Reader(pickle.Unpickler):
    def __init__(self, data: bytes, result: Result) -> None:
        super().__init__(io.BytesIO(data))
        self._result = result

    def persistent_load(self, _: Any) -> Folder:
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


@dataclass(frozen=True, eq=False)
class Kept:
    """A task, hidden from Dask so that nothing in it runs if its result is there."""

    task: Task
    result: Result

    def __dask_tokenize__(self) -> Key:
        return self.task.key

    def in_graph(self) -> Task:
        inputs = tuple(self.task.dependencies)
        return Task(self.task.key, self, inputs, *map(TaskRef, inputs))

    def __call__(self, keys: tuple[Key, ...], *values: Any) -> Any:
        with suppress(DamagedError):
            return self.result.load()
        with discarding_damage(self.result.store):
            return self.run(dict(zip(keys, values, strict=True)))

    def run(self, inputs: dict[Key, Any]) -> Any:
        value = self.task(inputs)
        self.result.save(value)
        return value


@dataclass(frozen=True)
class Remade:
    """A task without inputs whose result is too large to keep. Each wave that needs it makes it."""

    make: Callable[[], Any]

    def __call__(self) -> Any:
        return self.make()


@contextmanager
def discarding_damage(store: Store) -> Iterator[None]:
    """A lazy frame's task cannot make others run again, but it can make the next try do so."""
    try:
        yield
    except DamagedError as error:
        if not isinstance(store, Folder):
            raise
        discard(store.location)
        raise DamagedError(f"{error} What was built on it is gone: compute again.") from None


def discard(folder: Location) -> None:
    with suppress(OSError):
        folder.fs.invalidate_cache()
        folder.fs.rm(folder.path, recursive=True)
