"""Plain file operations, alike on a disk, a file server and an object store."""

import glob
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

from daskdedup.files.concurrency import concurrently
from daskdedup.files.storage import objects
from daskdedup.files.storage.location import Location


class Entry(NamedTuple):
    """A file as it was when it was listed."""

    size: int
    version: str  # on an object store, what `objects.version_of` gives


@dataclass(frozen=True)
class Tree:
    """The files below `root`, named by their relative paths."""

    root: Location

    @property
    def flat(self) -> bool:
        """Whether this is an object store, which has neither folders nor a rename.

        Those are the file systems that fsspec drives asynchronously.
        """
        return bool(self.root.fs.async_impl)

    def path(self, name: str) -> str:
        return (self.root / name).path

    def files(self) -> dict[str, Entry]:
        """Every file. A link counts as a file."""
        return {
            name: Entry(info["size"], objects.version_of(info))
            for name, info in self._entries()
            if info["type"] != "directory" and not name.endswith("/")  # a folder's stand-in
        }

    def sizes(self) -> dict[str, int]:
        return {name: entry.size for name, entry in self.files().items()}

    def entry(self, name: str) -> Entry | None:
        """One file as it is now, or None if it does not exist."""
        try:
            info = (self.root / name).info()
        except FileNotFoundError:
            return None
        return Entry(info["size"], objects.version_of(info))

    def folders(self) -> list[str]:
        """Every folder below the root, empty ones too."""
        entries = () if self.flat else self._entries()
        return [name for name, info in entries if info["type"] == "directory"]

    def read(self, name: str) -> bytes | None:
        """The bytes of a small file, or None if it does not exist."""
        try:
            return (self.root / name).read()
        except FileNotFoundError:
            return None

    def put(self, name: str, data: bytes) -> None:
        self.make_folder(name.rpartition("/")[0])
        self.root.fs.pipe_file(self.path(name), data)

    def make_folder(self, name: str) -> None:
        if not self.flat:  # on S3 this would create a bucket
            self.root.fs.makedirs(self.path(name).rstrip("/"), exist_ok=True)

    def remove(self, names: Collection[str]) -> None:
        """Remove files that exist, and the folders that this leaves empty."""
        fs, paths = self.root.fs, [self.path(name) for name in names]
        if self.flat and len(paths) > 1:  # hundreds can go with one request
            if objects.is_s3(fs):
                paths = objects.delete_versions(fs, dict.fromkeys(paths, ""))
            elif not any(map(glob.has_magic, paths)):  # `rm` would expand a pattern
                with suppress(FileNotFoundError):
                    fs.rm(paths)
                paths = list(map(self.path, self.sizes().keys() & names))
        concurrently(self._remove_file, paths)
        self.prune({folder for name in names for folder in folders_of(name)})

    def prune(self, folders: Iterable[str]) -> None:
        """Remove those of these folders that are empty."""
        if not self.flat:
            for folder in sorted(folders, reverse=True):
                with suppress(OSError):
                    fs, path = self.root.fs, self.path(folder).rstrip("/")
                    if self.root.local or not fs.ls(path):  # on HDFS, `rmdir` takes the content too
                        fs.rmdir(path)

    def _entries(self) -> Iterator[tuple[str, dict[str, Any]]]:
        fs, prefix = self.root.fs, self.path("")
        fs.invalidate_cache()
        found = self.root.find().values() if self.flat else self._walk()
        fs.invalidate_cache()  # or s3fs would search this listing from its start for each file
        for info in found:
            if info["name"].startswith(prefix) and info["name"] != prefix:
                yield info["name"].removeprefix(prefix), info

    def _walk(self) -> Iterator[dict[str, Any]]:
        """fsspec's `info` about everything below the root. Its own walk hides failed reads."""
        waiting = [self.root.path]
        while waiting:
            with suppress(FileNotFoundError):
                for info in self.root.fs.ls(folder := waiting.pop(), detail=True):
                    # The top of a mounted disk has a folder that only root may read.
                    if info["name"] not in (folder, self.path("lost+found")):
                        yield info
                        if info["type"] == "directory":
                            waiting.append(info["name"])

    def _remove_file(self, path: str) -> None:
        with suppress(FileNotFoundError):
            self.root.fs.rm_file(path)


def folders_of(name: str) -> Iterable[str]:
    """The folders on the way to a relative path, innermost first."""
    while name := name.rpartition("/")[0]:
        yield name
