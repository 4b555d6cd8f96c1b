"""Paths on any fsspec file system, in a form that means the same on every worker."""

import os
import posixpath
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from itertools import islice
from pathlib import Path
from typing import Any, Self, TypeVar
from urllib.parse import urlsplit
from uuid import uuid4

from fsspec import AbstractFileSystem, filesystem, url_to_fs
from fsspec.implementations.cached import CachingFileSystem
from fsspec.implementations.dirfs import DirFileSystem
from fsspec.implementations.local import LocalFileSystem

from daskdedup.errors import DedupError, OptionError, OutputError
from daskdedup.files.urls import options_for, protocols_of, refuse_ambiguous, without_credentials

Url = str | os.PathLike[str]
StorageOptions = Mapping[str, Any] | None

REQUESTS = 32  # in flight at once, which also bounds the open files

T = TypeVar("T")
R = TypeVar("R")


@dataclass(frozen=True, repr=False)
class Location:
    """An absolute path and its file system. It pickles with its credentials, and shows none."""

    fs: AbstractFileSystem
    path: str

    def __str__(self) -> str:
        if self.local:
            return self.path
        if "://" in self.path:  # HTTP keeps the whole URL. Elsewhere "@" and "?" are part of a name
            url = urlsplit(self.path)
            return f"{url.scheme}://{url.netloc.rpartition('@')[2]}{url.path}"
        return str(self.fs.unstrip_protocol(self.path)).partition("?versionId=")[0]

    def __repr__(self) -> str:
        return f"Location({str(self)!r})"

    def __truediv__(self, name: str) -> Self:
        return replace(self, path=f"{self.path.rstrip('/')}/{name}")

    @property
    def local(self) -> bool:
        return isinstance(self.fs, LocalFileSystem)

    @property
    def parent(self) -> Self:
        return replace(self, path=self.path.rpartition("/")[0] or "/")

    @property
    def name(self) -> str:
        return str(self).rpartition("/")[2]

    def resolve(self) -> "Location":
        """Where the bytes are stored: behind caches, `dir::`, symbolic links and `..`."""
        if isinstance(self.fs, CachingFileSystem):
            return Location(self.fs.fs, self.path).resolve()
        if isinstance(self.fs, DirFileSystem):
            path = f"{self.fs.path}/{self.path.lstrip('/')}".rstrip("/")
            return Location(self.fs.fs, path).resolve()
        return replace(self, path=os.path.realpath(self.path)) if self.local else self

    def info(self) -> dict[str, Any]:
        """What the file system says now, whatever it has cached."""
        real = self.resolve()
        real.fs.invalidate_cache(real.path)
        return dict(real.fs.info(real.path))

    def stored(self) -> "Location":
        """As `resolve`, but a member of an archive gives the archive."""
        real = self.resolve()
        options = real.fs.storage_options
        if not isinstance(archive := options.get("fo"), str):
            return real
        protocol = options.get("target_protocol") or "file"
        fs = filesystem(protocol, **(options.get("target_options") or {}))
        return Location(fs, fs._strip_protocol(archive)).stored()

    def _identity(self) -> tuple[str, Path]:
        """The kind of store and the path that every spelling of this location shares.

        Two hosts or endpoints may be one, so they are not told apart.
        """
        real = self.stored()
        kind = "file" if real.local else str(real.fs.protocol)
        return kind, Path(posixpath.normpath(f"/{real.path.lstrip('/')}"))

    def holds(self, other: "Location") -> bool:
        """Whether `other` is, or lies within, this path or something that this glob matches.

        Every guard against overwriting asks this, so that no spelling gets past one of them.
        """
        (kind, outer), (other_kind, inner) = self._identity(), other._identity()
        if kind != other_kind:
            return False
        if kind == "file" and outer.exists():  # mounts, and disks that ignore case, give more names
            return any(path.exists() and path.samefile(outer) for path in (inner, *inner.parents))
        for pattern, part in zip(outer.parts, inner.parts, strict=False):
            if pattern == "**":
                return True
            if part != pattern and not fnmatchcase(part, pattern):
                return False
        return len(inner.parts) >= len(outer.parts)

    @property
    def _is_stream(self) -> bool:
        path = Path(self.path)
        standard = self.path.startswith(("/dev/std", "/dev/fd/"))  # these may lead to a log file
        return standard or (path.exists() and not (path.is_file() or path.is_dir()))

    def check_writable(self) -> None:
        """Refuse now what `write` would fail on later."""
        with explained(OutputError, f"Cannot write {self}"):
            if self.fs.isdir(self.path):
                raise OutputError(f"{self} is a folder. Name a file.")
            if not self.local:
                self.fs.pipe_file(trial := (self.parent / f".{uuid4().hex}.tmp").path, b"")
                self.fs.rm_file(trial)
            elif not self._is_stream:
                folder = next(path for path in Path(self.resolve().path).parents if path.exists())
                if not (folder.is_dir() and os.access(folder, os.W_OK)):
                    raise OutputError(
                        f"Cannot write {self}: {folder} is no folder that you may write to."
                    )

    def remove(self) -> None:
        """Remove the file that `write` would replace, if there is one."""
        with explained(OutputError, f"Cannot replace {self}"), suppress(FileNotFoundError):
            if not (self.local and self._is_stream):
                real = self.resolve()
                real.fs.rm_file(real.path)

    def write(self, data: bytes) -> None:
        """Replace this small file in one step, so that no reader sees a part of it."""
        with explained(OutputError, f"Cannot write {self}"):
            if not self.local:
                self.fs.pipe_file(self.path, data)  # an object appears whole or not at all
                return
            path = Path(self.path)
            if self._is_stream:
                with path.open("ab") as stream:
                    stream.write(data)
                return
            path = path.resolve()
            path.parent.mkdir(parents=True, exist_ok=True)
            draft = path.with_name(f".{uuid4().hex}.tmp")
            try:
                draft.write_bytes(data)
                draft.replace(path)
            finally:
                with suppress(OSError):
                    draft.unlink()


def locate(url: Url | Location, storage_options: StorageOptions = None) -> Location:
    """Resolve a path or an fsspec URL. Local paths ignore `storage_options`."""
    if isinstance(url, Location):
        return url
    url = os.fspath(url)
    if not url:
        raise OptionError("A path is empty. Name a file, a folder or a URL.")
    if protocols_of(url):
        with explained(OptionError, f"Cannot use {without_credentials(url)}"):
            fs, path = url_to_fs(url, **options_for(url, storage_options))
        location = Location(fs, path.rstrip("/") or fs.root_marker)
        if not location.resolve().local:
            return location
        url = location.path if location.local else location.resolve().path
    path = Path(url).expanduser().absolute()
    # After a symbolic link, ".." does not undo the step before it.
    return Location(LocalFileSystem(), str(path.resolve() if ".." in path.parts else path))


def locate_all(urls: Iterable[Url | Location], storage_options: StorageOptions) -> list[Location]:
    """Resolve URLs that share their options, none of which may reach the wrong service."""
    urls = list(urls)
    refuse_ambiguous(storage_options, urls)
    return [locate(url, storage_options) for url in urls]


def one_per_folder(files: Iterable[Location]) -> list[Location]:
    """Whatever folder holds any of `files` holds one of these."""
    return list({file.parent: file for file in files}.values())


@contextmanager
def explained(kind: type[DedupError], failure: str, cure: str = "") -> Iterator[None]:
    """Turn a library's error into a short one of ours. Each store's client has its own kinds."""
    try:
        yield
    except (DedupError, MemoryError):
        raise
    except Exception as error:
        cause = getattr(error, "strerror", None) or str(error).strip() or type(error).__name__
        cause = without_credentials(cause).splitlines()[0][:300].rstrip(". ")
        raise kind(f"{failure}: {cause}. {cure}".rstrip()) from None


def concurrently(
    function: Callable[[T], R], items: Iterable[T], threads: int = REQUESTS
) -> list[R]:
    """Map a function that mostly waits. The first failure cancels what has not started."""
    pool, waiting, results = ThreadPoolExecutor(threads), iter(items), list[R]()
    try:
        while batch := list(islice(waiting, 128 * threads)):  # a future takes over a kilobyte
            results += pool.map(function, batch) if len(batch) > 1 else map(function, batch)
        return results
    finally:
        pool.shutdown(cancel_futures=True)
