"""Paths on any fsspec file system, in a form that means the same on every worker."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, Self, TypeVar
from uuid import uuid4

from fsspec import AbstractFileSystem, url_to_fs
from fsspec.implementations.local import LocalFileSystem

from daskdedup.errors import DedupError, OptionError, OutputError

Url = str | os.PathLike[str]
StorageOptions = Mapping[str, Any] | None

REQUESTS = 32  # in flight at once, which also bounds the open files

T = TypeVar("T")
R = TypeVar("R")


def without_credentials(text: Url) -> str:
    """Drop the user, the password and the query from every URL in `text`."""
    text = re.sub(r"(?<=://)(?:[^/\s:]*:\S*|[^/\s]*)@", "", os.fspath(text))
    return re.sub(r"(://[^\s?]*)\?[^\s'\"/]*=[^\s'\"]*", r"\1", text)


@dataclass(frozen=True, repr=False)
class Location:
    """An absolute path and its file system. It pickles with its credentials, and shows none."""

    fs: AbstractFileSystem
    path: str

    def __str__(self) -> str:
        return self.path if self.local else without_credentials(self.fs.unstrip_protocol(self.path))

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

    def resolve(self) -> Self:
        """Follow symbolic links."""
        return replace(self, path=os.path.realpath(self.path)) if self.local else self

    def info(self) -> dict[str, Any]:
        """What the file system says now, whatever it has cached."""
        self.fs.invalidate_cache(self.path)
        return dict(self.fs.info(self.resolve().path))

    def holds(self, other: "Location") -> bool:
        """Whether `other` is, or lies within, this path or something that this glob matches."""
        if self.fs.protocol != other.fs.protocol:
            return False
        outer, inner = Path(self.resolve().path), Path(other.resolve().path)
        if self.local and outer.exists():  # one folder has many names if case is ignored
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
        """Refuse now what `write` would fail on later, as far as a look can tell."""
        if self.fs.isdir(self.path):
            raise OutputError(f"{self} is a folder. Name a file.")
        if self.local and not self._is_stream:
            folder = next(path for path in Path(self.resolve().path).parents if path.exists())
            if not (folder.is_dir() and os.access(folder, os.W_OK)):
                raise OutputError(
                    f"Cannot write {self}: {folder} is no folder that you may write to."
                )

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
    if "://" not in url:
        path = Path(url).expanduser().absolute()
        # After a symbolic link, ".." does not undo the step before it.
        return Location(LocalFileSystem(), str(path.resolve() if ".." in path.parts else path))
    with explained(OptionError, f"Cannot use {without_credentials(url)}"):
        fs, path = url_to_fs(url, **(storage_options or {}))
    return Location(fs, path.rstrip("/"))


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
    pool = ThreadPoolExecutor(threads)
    try:
        return list(pool.map(function, items))
    finally:
        pool.shutdown(cancel_futures=True)
