"""One task's batches, written to files that mirror their origins."""

from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack
from dataclasses import replace
from functools import partial
from types import TracebackType
from typing import IO, Protocol, Self

import pyarrow as pa

from daskdedup.errors import OutputError
from daskdedup.files import formats
from daskdedup.files.batch import RECORD, Batch, Origin
from daskdedup.files.compression import compressing
from daskdedup.files.formats import Format, Sink
from daskdedup.files.location import Location
from daskdedup.files.staging import Staged

UPLOADS = 16  # finished files that may be on their way to a remote folder


class Folder(Protocol):
    """What a task needs of the place that it writes to."""

    @property
    def target(self) -> Location: ...

    def create(self, name: str, staged: list[Staged]) -> AbstractContextManager[IO[bytes]]: ...

    def explained(self) -> AbstractContextManager[None]: ...


class Writer:
    """A context manager, after which `files` is complete. An origin's batches must be adjacent.

    `schema` stands in for that of rows which come from no file, to lend them its metadata.
    """

    def __init__(
        self, folder: Folder, format: Format | None, schema: pa.Schema | None = None
    ) -> None:
        self.files: list[Staged] = []
        self._folder, self._format, self._schema = folder, format, schema
        self._name: str | None = None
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
        elif not self._no_rows:  # taken anew, since a slice would hold on to all of its rows
            self._no_rows = Batch(pa.Table.from_batches([], batch.table.schema), batch.origin)

    def _write(self, batch: Batch) -> None:
        origin, table = batch.origin, batch.table
        if origin.name != self._name:
            self._finish()
            self._start(origin)
        # pyarrow cannot read a column that is both in a file and in its folder's name.
        table = table.drop_columns([n for n in origin.folder_columns if n in table.column_names])
        with self._folder.explained():
            self._sink.write(table)

    def _start(self, origin: Origin) -> None:
        self._name = origin.name
        format = self._format or origin.format or formats.DEFAULT
        if origin.format is None:
            origin = replace(origin, suffix=format.suffixes[0], schema=self._schema)
        elif format.name != origin.format.name:
            if origin.schema is not None and RECORD in origin.schema.names:
                raise ValueError("a corpus opened with `records` lacks the fields to convert")
            compression = None if format.compressible else origin.compression
            origin = replace(origin, suffix=format.suffixes[0], compression=compression)
        name = origin.name + origin.suffix
        stream = self._file.enter_context(self._folder.create(name, self.files))
        if format.compressible:
            stream = compressing(stream, origin.compression)
            self._encoders.push(partial(self._close, stream))
        self._sink = format.sink(stream, origin)
        self._encoders.push(partial(self._close, self._sink))

    def _finish(self) -> None:
        """A small remote file is sent as it is closed, so the next one is begun meanwhile."""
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
    """The files to commit. One without rows makes `datasets`, and readers of JSON, fail.

    So there is one only if no task had a row, to give the columns. A task cannot know that.
    """
    return [file for file in files if not file.empty] or list(files[:1])


def _name(file: Staged) -> str:
    return file.name
