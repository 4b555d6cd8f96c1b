"""The output folder: batches stream into staged files, which appear together at the end."""

from collections.abc import Iterable
from contextlib import AbstractContextManager, ExitStack
from dataclasses import replace
from functools import partial
from types import TracebackType
from typing import IO, Protocol, Self

from daskdedup.errors import OutputError
from daskdedup.files import formats
from daskdedup.files.batch import RECORD, Batch, Origin
from daskdedup.files.compression import compressing
from daskdedup.files.corpus import Corpus
from daskdedup.files.formats import Format, Kind, Sink
from daskdedup.files.listing import is_hidden
from daskdedup.files.location import Location, StorageOptions, Url, locate
from daskdedup.files.staging import Staged, StagedFolder


class Folder(Protocol):
    """What a task needs of the place that it writes to."""

    def create(self, name: str, staged: list[Staged]) -> AbstractContextManager[IO[bytes]]: ...

    def explained(self) -> AbstractContextManager[None]: ...


class Output:
    """Use a `writer` in each task, and give `folder` and their files to `run_and_commit`.

    `inputs` is everything that the job reads. The output may neither lie within any of it nor
    hold any. An Output is cheap to pickle.
    """

    def __init__(
        self,
        path: Url | Location,
        *,
        inputs: Iterable[Corpus | Url | Location],
        format: str | None = None,
        overwrite: bool = False,
        storage_options: StorageOptions = None,
    ) -> None:
        self.location = locate(path, storage_options)
        self._format = None if format is None else formats.named(format)
        suffixes: set[str] = set()
        for each in inputs:
            if isinstance(each, Corpus):
                suffixes |= each.suffixes
                refuse_overlap(self.location, each.sources)
            else:
                refuse_overlap(self.location, [locate(each, storage_options)])
        replaceable = partial(_is_data_file, bare_json=".json" in suffixes)
        self.folder = StagedFolder(self.location, overwrite=overwrite, replaceable=replaceable)

    def writer(self) -> "Writer":
        return Writer(self.folder, self._format)


class Writer:
    """A context manager for one task. The batches of one origin must follow one another."""

    def __init__(self, folder: Folder, format: Format | None) -> None:
        self.files: list[Staged] = []
        self._folder = folder
        self._format = format
        self._open = ExitStack()
        self._name: str | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        self._open.__exit__(kind, error, traceback)

    def write(self, batch: Batch) -> None:
        origin, table = batch.origin, batch.table
        if origin.name != self._name:
            self._open.close()
            self._start(origin)
        # pyarrow cannot read a column that is both in a file and in its folder's name.
        table = table.drop_columns([n for n in origin.folder_columns if n in table.column_names])
        with self._folder.explained():
            self._sink.write(table)

    def _start(self, origin: Origin) -> None:
        self._name = origin.name
        format = self._format or origin.format or formats.DEFAULT
        if origin.format is None or format.name != origin.format.name:
            if origin.schema is not None and RECORD in origin.schema.names:
                raise ValueError("a corpus opened with `records` lacks the fields to convert")
            compression = None if format.compressible else origin.compression
            origin = replace(origin, suffix=format.suffixes[0], compression=compression)
        name = origin.name + origin.suffix
        stream = self._open.enter_context(self._folder.create(name, self.files))
        if format.compressible:
            stream = compressing(stream, origin.compression)
            self._open.push(partial(self._finish, stream))
        self._sink = format.sink(stream, origin)
        self._open.push(partial(self._finish, self._sink))

    def _finish(
        self, layer: Sink | IO[bytes], kind: type[BaseException] | None, *_: object
    ) -> None:
        try:
            with self._folder.explained():
                layer.close()
        except OutputError:
            if kind is None:  # otherwise the first error is the one to report
                raise


def refuse_overlap(target: Location, sources: Iterable[Location]) -> None:
    for source in sources:
        if source.holds(target):
            raise OutputError(f"The output {target} lies within {source}. Name a folder outside.")
        if target.holds(source):
            raise OutputError(f"The output {target} holds {source}. Name another folder.")


def _is_data_file(name: str, bare_json: bool) -> bool:
    """Most files named *.json are settings or results, unless this job writes such files."""
    if any(map(is_hidden, name.split("/"))):
        return False
    kind = Kind.of(name)
    return bool(kind.formats) and (bare_json or kind.suffix.lower() != ".json")
