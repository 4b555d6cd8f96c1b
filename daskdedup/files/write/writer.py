"""One task's batches, written to files that mirror their origins."""

from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack
from dataclasses import replace
from functools import partial
from types import TracebackType
from typing import IO, Any, Protocol, Self

import pyarrow as pa

from daskdedup.errors import OutputError
from daskdedup.files.batch import Batch, Origin
from daskdedup.files.commit.staging import Staged
from daskdedup.files.formats import Format, Sink
from daskdedup.files.storage.location import Location
from daskdedup.files.write.conversion import Conversion

UPLOADS = 16  # finished files that may be on their way to a remote folder


class Folder(Protocol):
    """What a task needs of the place that it writes to."""

    @property
    def target(self) -> Location: ...

    def create(self, name: str, staged: list[Staged]) -> AbstractContextManager[IO[bytes]]: ...

    def explained(self) -> AbstractContextManager[None]: ...


class RowWriter(Protocol):
    """Takes one task's batches. It is a context manager, after which `files` is complete."""

    files: list[Staged]

    def __enter__(self) -> Self: ...

    def __exit__(self, kind: Any, error: Any, traceback: Any, /) -> None: ...

    def write(self, batch: Batch) -> None: ...


class Writer:
    """A `RowWriter` that writes a file for each origin. An origin's batches must be consecutive."""

    def __init__(self, folder: Folder, conversion: Conversion | None = None) -> None:
        self.files: list[Staged] = []
        self._folder, self._conversion = folder, conversion or Conversion()
        self._gathering = False  # whether the open file takes the documents of further files
        self._name: tuple[str, str] | None = None  # the name and suffix of the open file's origin
        self._no_rows: Batch | None = None
        self._file, self._encoders = ExitStack(), ExitStack()
        self._pool, self._uploads = ThreadPoolExecutor(UPLOADS), deque[Future[None]]()

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        with self._pool:
            if kind is not None:
                self._file.push(self._encoders)
                self._file.__exit__(kind, error, traceback)
                return
            empty = self._name is None
            with self._file, self._encoders:
                if empty and self._no_rows:
                    self._write(self._no_rows)
        for upload in self._uploads:
            upload.result()
        self.files[:] = sorted((replace(file, empty=empty) for file in self.files), key=_name)

    def write(self, batch: Batch) -> None:
        if len(batch.table):
            self._write(batch)
        elif not self._no_rows:  # a new table, since an empty slice would keep its rows in memory
            self._no_rows = Batch(pa.Table.from_batches([], batch.table.schema), batch.origin)

    def _write(self, batch: Batch) -> None:
        source, format = batch.origin.format, self._conversion.format
        table = self._conversion.table(batch)
        gathering = bool(source and source.one_document and format and not format.one_document)
        name = batch.origin.name, batch.origin.suffix
        if name != self._name and not (gathering and self._gathering):
            origin = self._conversion.origin(batch.origin)
            assert origin.format
            if origin.format.one_document and not len(table):
                return
            self._finish()
            self._name, self._gathering = name, gathering
            self._start(origin, origin.format)
        with self._folder.explained():
            self._sink.write(table)

    def _start(self, origin: Origin, format: Format) -> None:
        name = origin.name + origin.suffix
        stream = self._file.enter_context(self._folder.create(name, self.files))
        if format.compressible:
            stream = format.compressing(stream, origin.compression)
            self._encoders.push(partial(self._close, stream))
        self._sink = format.sink(stream, origin)
        self._encoders.push(partial(self._close, self._sink))

    def _finish(self) -> None:
        """Close the open file. Closing a remote one uploads it, so another thread does that."""
        self._encoders.close()
        if self._folder.target.local:
            self._file.close()
        elif self._name is not None:
            self._uploads.append(self._pool.submit(self._file.pop_all().close))
            if len(self._uploads) > UPLOADS:
                self._uploads.popleft().result()

    def _close(self, layer: Sink | IO[bytes], kind: type[BaseException] | None, *_: object) -> None:
        try:
            with self._folder.explained():
                layer.close()
        except OutputError:
            if kind is None:  # otherwise the first error is the one to report
                raise


def with_rows(files: Sequence[Staged]) -> list[Staged]:
    """The files to commit: those that have rows, or if none has, one that shows the columns.

    A file without rows makes `datasets`, and readers of JSON, fail. But a task cannot know whether
    the others have rows, so each task without any writes such a file.
    """
    return [file for file in files if not file.empty] or list(files[:1])


def _name(file: Staged) -> str:
    return file.name
