"""Stores blocks in a folder that every worker can reach, and that outlasts any of them."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import ClassVar
from uuid import uuid4

import numpy as np

from daskdedup.engine.shuffle.blocks import Bytes
from daskdedup.engine.shuffle.pages import DamagedError
from daskdedup.engine.shuffle.scratch import writing_scratch
from daskdedup.engine.shuffle.sizes import ShuffleSizes
from daskdedup.errors import OutputError
from daskdedup.files.errors import explained
from daskdedup.files.storage.location import Location

BLOCKS = "blocks"

_layer: ContextVar[str] = ContextVar("layer", default="unnamed")


@contextmanager
def writing_layer(layer: str) -> Iterator[None]:
    """Put this thread's blocks into the folder of `layer`, so that they can be freed together."""
    token = _layer.set(layer)
    try:
        yield
    finally:
        _layer.reset(token)


@dataclass(frozen=True)
class FolderStore:
    """A store that keeps each block as a file in a folder that every worker can reach.

    A block is written with one request, and a range of it is read with one.
    """

    shared: ClassVar = True

    location: Location
    sizes: ShuffleSizes = ShuffleSizes()
    is_scratch: bool = False  # it is in Dask's temporary directory, and not the user's choice
    run: str = field(default_factory=lambda: uuid4().hex)

    def __dask_tokenize__(self) -> str:
        return self.location.identity

    def put(self, data: Bytes, series: str) -> "StoredBlock":
        name = f"{BLOCKS}/{_layer.get()}/{uuid4().hex}"  # a task may run twice
        self.write(self.location / name, data.tobytes())
        return StoredBlock(self, name)

    def write(self, file: Location, data: bytes) -> None:
        if not (self.is_scratch and self.location.holds(file)):
            file.write(data)
            return
        with writing_scratch(self.location.parent.path):
            file.write_atomically(data)

    def read(self, file: Location, start: int | None = None, stop: int | None = None) -> bytes:
        with explained(OutputError, f"Cannot read {file}"), suppress(FileNotFoundError):
            return bytes(file.fs.cat_file(file.path, start=start, end=stop))
        raise DamagedError(
            f"{file} is missing. Either it was deleted, or the workers and the client do not "
            "share that folder: name shared storage or a URL."
        )


@dataclass(frozen=True)
class StoredBlock:
    """The file of one block in a `FolderStore`."""

    folder: FolderStore
    name: str

    def __str__(self) -> str:
        return str(self.folder.location / self.name)

    @property
    def remote(self) -> bool:
        return not self.folder.location.local

    def read_into(self, start: int, out: Bytes) -> int:
        data = self.folder.read(self.folder.location / self.name, start, start + len(out))
        out[: len(data)] = np.frombuffer(data, np.uint8)
        return len(data)
