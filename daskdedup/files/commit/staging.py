"""The staging folder of an output, where workers leave their files until the commit.

It is hidden, and its files have random names without a suffix, so no reader finds them. It lies
within the output folder, so that its files get that folder's group and are on its disk. Only for a
local output that does not exist yet, it lies beside it.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from typing import IO
from uuid import uuid4

from xxhash import xxh3_64_hexdigest

from daskdedup.errors import OutputError
from daskdedup.files.commit.limits import name_fits
from daskdedup.files.errors import explained
from daskdedup.files.storage.location import Location

STAGING = ".daskdedup-staging"
FILES = "files"  # the folder within it that holds the staged files
# A file with the token of the job whose later runs may use the staged files, and a random id.
OWNER = "job"


@dataclass(frozen=True)
class Staged:
    """A complete file that waits for the commit."""

    name: str  # its relative path in the finished folder
    key: str  # its relative path in the staging folder
    size: int
    empty: bool = False  # whether it is a file of rows that has none
    weight: int = 0  # for a file that is spooled for shards, the number or the bytes of its rows


class StagedFolder:
    """What a task needs of an output folder. It is cheap to pickle, and safe in threads.

    `replaceable` says, from its relative path, whether `overwrite` may remove a file.
    """

    def __init__(
        self, target: Location, *, overwrite: bool, replaceable: Callable[[str], bool]
    ) -> None:
        self.target = target = target.resolve()
        self.overwrite = overwrite
        self.replaceable = replaceable
        self.beside = beside = target.parent / f".{target.name}{STAGING}"
        if target.local and not name_fits(beside):
            self.beside = target.parent / f".{xxh3_64_hexdigest(os.fsencode(target.name))}{STAGING}"
        new = target.local and (os.path.exists(self.beside.path) or not os.path.exists(target.path))
        self.staging = self.beside if new else target / STAGING

    def identity(self) -> str:
        """A string that changes whenever the staged files are discarded. Only the client asks."""
        file = self.staging / OWNER
        with self.explained():
            file.fs.invalidate_cache(file.path)
            return str(file.fs.cat_file(file.path).decode(errors="replace"))

    @contextmanager
    def create(self, name: str, staged: list[Staged]) -> Iterator[IO[bytes]]:
        """Open a new file, and add it to `staged` once it is complete.

        Every attempt has a file of its own, so a task may run twice.
        """
        key = f"{FILES}/{uuid4().hex}"
        fs, path = self.staging.fs, (self.staging / key).path
        try:
            with self.explained():
                if self.target.local and not os.path.isdir(os.path.dirname(path)):
                    raise self.missing()
                stream = fs.open(path, "wb")
            try:
                yield stream
                with self.explained():
                    size = stream.tell()
                    if self.target.local and self.overwrite:  # lest a power cut lose old and new
                        stream.flush()
                        os.fsync(stream.fileno())
                    stream.close()
            except BaseException:
                with suppress(Exception):
                    stream.close()
                raise
        except BaseException:
            with suppress(Exception):
                fs.rm_file(path)
            raise
        staged.append(Staged(name, key, size))

    def explained(self) -> AbstractContextManager[None]:
        return explained(OutputError, f"Cannot write {self.target}")

    def missing(self) -> OutputError:
        return OutputError(
            f"The files staged for {self.target} are missing. Either they were deleted, or the "
            "workers and the client do not share that folder: write to shared storage or a URL."
        )
