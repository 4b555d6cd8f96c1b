"""Writes the files of one task of a datatrove stage, also where no commit covers all tasks.

That is the case under Slurm or one of datatrove's executors.
"""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, field
from typing import IO

from xxhash import xxh3_64_hexdigest

from daskdedup.errors import OutputError
from daskdedup.files.commit.limits import name_fits
from daskdedup.files.commit.staging import Staged
from daskdedup.files.errors import explained
from daskdedup.files.storage.location import Location
from daskdedup.files.write.writer import Folder
from daskdedup.methods.core.documents import Rows
from daskdedup.stored.records import RecordLayout

DRAFT = ".draft"  # the suffix of an unfinished file, which its task replaces when it runs again


@dataclass(frozen=True)
class SharedFolder:
    """A folder to which tasks add files on their own. Each file appears whole or not at all."""

    target: Location
    overwrite: bool = True

    @contextmanager
    def create(self, name: str, staged: list[Staged]) -> Iterator[IO[bytes]]:
        location, fs = self.target / name, self.target.fs
        path = _draft_of(location).path if location.local else location.path
        with self.explained():
            if not self.overwrite and fs.exists(location.path):
                raise OutputError(f"{location} exists. Pass --overwrite to replace it.")
            fs.makedirs(location.parent.path, exist_ok=True)
            stream = fs.open(path, "wb")
        try:
            yield stream
            with self.explained():
                size = stream.tell()
                stream.close()
                if location.local:
                    os.replace(path, location.path)
        except BaseException:
            with suppress(Exception):
                stream.close()
            with suppress(Exception):
                fs.rm_file(path)
            raise
        staged.append(Staged(name, name, size))

    def explained(self) -> AbstractContextManager[None]:
        return explained(OutputError, f"Cannot write {self.target}")


def _draft_of(file: Location) -> Location:
    draft = file.parent / (file.name + DRAFT)
    if name_fits(draft):
        return draft
    return file.parent / (xxh3_64_hexdigest(os.fsencode(file.name)) + DRAFT)


@dataclass(frozen=True)
class RecordWriter:
    """Writes one task's record files, and lists them in `files`."""

    folder: Folder
    files: list[Staged] = field(default_factory=list)

    @contextmanager
    def open(self, name: str, layout: RecordLayout) -> Iterator[Callable[[Rows], None]]:
        """Create a file, and give a function that appends rows to it."""

        def append(rows: Rows) -> None:
            with self.folder.explained():
                stream.write(layout.encode(rows))

        with self.folder.create(name, self.files) as stream:
            yield append

    def write(self, name: str, layout: RecordLayout, chunks: Iterable[Rows]) -> None:
        with self.open(name, layout) as append:
            for rows in chunks:
                append(rows)
