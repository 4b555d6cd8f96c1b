"""A folder that is written by many workers, and appears whole or not at all.

Files are staged under random names without a suffix, which no reader looks for. A commit first
puts markers that make readers fail beside every file that it will touch, then moves the staged
files in and the old ones out, and removes the markers last.
"""

import os
import shutil
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from posixpath import dirname, join
from typing import IO, Protocol
from uuid import uuid4

from daskdedup.errors import OutputError
from daskdedup.files.formats import DEFAULT, Kind
from daskdedup.files.location import Location, concurrently, explained

STAGE = "_daskdedup-staging"
# With a suffix, this name matches the globs of readers, and sorts first. Without one it is the
# journal: the list of the files that a commit under way has mixed up, and a later run may replace.
MARKER = "0-UNFINISHED-daskdedup"
NOTICE = b"daskdedup has not finished writing this folder. Wait, or run the command again.\n"


@dataclass(frozen=True)
class Staged:
    """A complete file that waits for the commit."""

    name: str  # its relative path in the finished folder
    key: str  # its name in the stage
    size: int


class StagedFolder:
    """Call `begin`, then `create` on any worker, then `commit` or `abort`. It can be pickled.

    `replaceable` says, from its relative path, whether `overwrite` may remove a file.
    """

    def __init__(
        self, target: Location, *, overwrite: bool, replaceable: Callable[[str], bool]
    ) -> None:
        self.target = target.resolve()
        self._overwrite = overwrite
        self._replaceable = replaceable
        self._fs = target.fs
        # Object stores, which fsspec drives asynchronously, have neither folders nor a rename.
        self._flat = target.fs.async_impl
        self._beside = self.target.local and _can_stage_beside(Path(self.target.path))
        beside = self.target.parent / f".{self.target.name}{STAGE}"
        self._stage = beside if self._beside else self.target / STAGE
        self._claim = self._stage / f"run-{uuid4().hex}"  # exists while this run owns the stage

    def begin(self) -> None:
        """Refuse a target that must not be replaced, and clear what a killed run left."""
        with self.explained():
            old = self._old_files()
            self._clear()
            self._put(self._claim, b"")
            if not self._beside and not old:  # pyarrow would read the stage as an empty dataset
                self._put(self.target / (MARKER + DEFAULT.suffixes[0]), NOTICE)

    @contextmanager
    def create(self, name: str, staged: list[Staged]) -> Iterator[IO[bytes]]:
        """Open a new file, and add it to `staged` once it is complete.

        Every attempt has a file of its own, so a task may run twice.
        """
        location = self._stage / uuid4().hex
        try:
            with self.explained():
                if self.target.local:
                    self._check_claim()
                stream = self._fs.open(location.path, "wb")
            try:
                yield stream
            except BaseException:
                with suppress(Exception):
                    stream.close()
                raise
            with self.explained():
                size = stream.tell()
                stream.close()
                self._check_claim()  # or this file would outlast the run's clean-up
        except BaseException:
            with suppress(Exception):
                self._fs.rm_file(location.path)
            raise
        staged.append(Staged(name, location.name, size))

    def commit(self, files: Iterable[Staged]) -> None:
        """Make `files` the whole content of the target."""
        files = list(files)
        new = {file.name for file in files}
        with self.explained():
            self._check_staged(files)
            old = self._old_files()
            touched = sorted(new | old)
            markers = {join(dirname(name), MARKER + _suffix(name)) for name in touched}
            concurrently(lambda name: self._put(self.target / name, NOTICE), markers)
            (self.target / MARKER).write("\n".join(touched).encode())
            self._remove(old - new)
            concurrently(self._move_in, files)
            self._remove(set(filter(_is_marker, self._list(self.target))) - {MARKER})
            self._remove_stage()
            self._remove([MARKER])
            self._prune()

    def abort(self) -> None:
        """Remove what this run wrote. It raises nothing, so as not to hide why the run failed."""
        with suppress(Exception):
            if self._claimed():
                self._clear()

    def explained(self) -> AbstractContextManager[None]:
        return explained(OutputError, f"Cannot write {self.target}")

    def _old_files(self) -> set[str]:
        """The files in the target, all of which may be replaced."""
        self._fs.invalidate_cache()
        if self._fs.isfile(self.target.path):
            raise OutputError(f"{self.target} is a file, and the output is a folder. Name another.")
        names = self._list(self.target)
        old = {name for name in names if not (_is_marker(name) or name.startswith(f"{STAGE}/"))}
        journal = self._fs.cat_file((self.target / MARKER).path) if MARKER in names else b""
        for name in sorted(old - set(journal.decode().split("\n"))):
            linked = self.target.local and os.path.islink((self.target / name).path)
            if linked or not self._replaceable(name):
                raise OutputError(
                    f"{self.target} holds {name}, which is not a data file, so it is never "
                    "overwritten. Move that file or name another folder."
                )
            if not self._overwrite:
                raise OutputError(
                    f"{self.target} is not empty. Name another folder, or replace this one with "
                    "--overwrite (overwrite=True)."
                )
        return old

    def _claimed(self) -> bool:
        try:
            self._claim.info()
        except FileNotFoundError:
            return False
        return True

    def _check_claim(self) -> None:
        if not self._claimed():
            raise self._lost()

    def _check_staged(self, files: Collection[Staged]) -> None:
        if not self._list(self._stage) >= {self._claim.name, *(file.key for file in files)}:
            raise self._lost()
        for name, count in Counter(file.name for file in files).items():
            if count > 1:
                raise OutputError(f"Two files would be {self.target / name}. Rename one input.")

    def _lost(self) -> OutputError:
        return OutputError(
            f"The files staged for {self.target} are missing. Either the workers and the client do "
            "not share that folder (write to shared storage or a URL), or another run took it over."
        )

    def _clear(self) -> None:
        """Remove the stage, and the markers unless they guard a commit that was cut short."""
        self._remove_stage()
        names = self._list(self.target)
        if MARKER not in names:
            self._remove(set(filter(_is_marker, names)))

    def _remove_stage(self) -> None:
        with suppress(FileNotFoundError):
            self._fs.rm_file(self._claim.path)  # first, so that tasks still running stop writing
        if self.target.local:
            shutil.rmtree(self._stage.path, ignore_errors=True)
            return
        left = [(self._stage / key).path for key in self._list(self._stage)]
        concurrently(self._fs.rm_file, left)
        if not self._flat:
            with suppress(OSError):
                self._fs.rmdir(self._stage.path)

    def _list(self, folder: Location) -> set[str]:
        """The relative paths of all files. A link counts as a file."""
        self._fs.invalidate_cache()
        paths = self._fs.find(folder.path)
        return {path.removeprefix(f"{folder.path}/") for path in paths if not path.endswith("/")}

    def _put(self, location: Location, data: bytes) -> None:
        if not self._flat:  # on S3 this would create a bucket
            self._fs.makedirs(location.parent.path, exist_ok=True)
        self._fs.pipe_file(location.path, data)

    def _move_in(self, file: Staged) -> None:
        paths = (self._stage / file.key).path, (self.target / file.name).path
        if self.target.local:
            os.replace(*paths)
        elif self._flat:
            self._fs.cp_file(*paths)  # within the store: no data passes through the client
        else:
            with suppress(FileNotFoundError):  # SFTP and HDFS do not rename onto a file
                self._fs.rm_file(paths[1])
            self._fs.mv(*paths)

    def _remove(self, names: Iterable[str]) -> None:
        concurrently(self._fs.rm_file, [(self.target / name).path for name in names])

    def _prune(self) -> None:
        if self.target.local:
            for folder, _, _ in os.walk(self.target.path, topdown=False):
                if folder != self.target.path and not os.listdir(folder):
                    os.rmdir(folder)


class Stageable(Protocol):
    def begin(self) -> None: ...
    def abort(self) -> None: ...


@contextmanager
def all_or_nothing(*targets: Stageable) -> Iterator[None]:
    """Begin each target, and abort them all unless the block ends well."""
    with ExitStack() as undo:
        for target in targets:
            undo.callback(target.abort)
            target.begin()
        yield
        undo.pop_all()


def _can_stage_beside(target: Path) -> bool:
    """Whether the target can stay untouched until the commit. A move cannot cross a mount."""
    return not os.path.ismount(target) and (
        not target.exists() or os.access(target.parent, os.W_OK)
    )


def _is_marker(name: str) -> bool:
    return name.rpartition("/")[2].startswith(MARKER)


def _suffix(name: str) -> str:
    return Kind.of(name).suffix or DEFAULT.suffixes[0]
