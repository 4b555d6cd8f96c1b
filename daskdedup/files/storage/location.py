"""Paths on any fsspec file system, in a form that means the same on every worker."""

import os
import posixpath
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlsplit
from uuid import uuid4

from fsspec import AbstractFileSystem, filesystem, get_filesystem_class, url_to_fs
from fsspec.archive import AbstractArchiveFileSystem
from fsspec.config import apply_config
from fsspec.implementations.cached import CachingFileSystem, WholeFileCacheFileSystem
from fsspec.implementations.dirfs import DirFileSystem
from fsspec.implementations.local import LocalFileSystem
from xxhash import xxh3_128_hexdigest

from daskdedup.errors import OptionError, OutputError
from daskdedup.files.errors import explained
from daskdedup.files.storage import objects, remote
from daskdedup.files.storage.access import is_denied
from daskdedup.files.storage.addresses import address_of
from daskdedup.files.storage.archives import Archive
from daskdedup.files.storage.caches import Cache
from daskdedup.files.storage.urls import (
    escaped,
    options_for,
    protocols_of,
    refuse_ambiguous,
    without_credentials,
)
from daskdedup.files.storage.versions import Version

Url = str | os.PathLike[str]
StorageOptions = Mapping[str, Any] | None

WRAPPERS = AbstractArchiveFileSystem, CachingFileSystem, DirFileSystem  # of another file system


@dataclass(frozen=True, repr=False)
class Location:
    """An absolute path and its file system. It pickles with its credentials, and shows none."""

    fs: AbstractFileSystem | Archive
    path: str
    cache: Cache | None = field(default=None, compare=False)  # for the bytes of input files
    # Its position among the inputs, to tell it from another that messages would show alike.
    input_number: int = field(default=0, compare=False)
    # The pause before a failed request is first made again. It doubles with each further attempt.
    retry_seconds: float = field(default=0.5, compare=False)

    def __str__(self) -> str:
        url = f"{self._link}::{self.archive.file}" if self.archive else self._link
        return escaped(url) + (f" (input {self.input_number})" if self.input_number else "")

    def __repr__(self) -> str:
        return f"Location({str(self)!r})"

    def __dask_tokenize__(self) -> str:
        return self.identity

    def __truediv__(self, name: str) -> Self:
        return replace(self, path=f"{self.path.rstrip('/')}/{name}" if self.path else name)

    @property
    def _link(self) -> str:
        """The URL without its credentials, and without the archive that it may lie in."""
        if self.local:
            return self.path
        if self.archive:
            return f"{self.archive.protocol}://{self.path}"
        if "://" in self.path:  # HTTP keeps the whole URL. Elsewhere "@" and "?" are part of a name
            url = urlsplit(self.path)
            return f"{url.scheme}://{url.netloc.rpartition('@')[2]}{url.path}"
        path, options = self.path.partition("?versionId=")[0], self.fs.storage_options
        if options.get("host"):  # fsspec has moved it there from a URL such as ftp://host/path
            server = ":".join(str(options[key]) for key in ("host", "port") if options.get(key))
            path = f"{server}/{path.lstrip('/')}"
        return str(self.fs.unstrip_protocol(path))

    @property
    def identity(self) -> str:
        """A digest that every spelling of this location shares, and that no other location has.

        It covers the server, the archive and the query of a URL. Renewed credentials leave it
        as it is, unless they are in that query.
        """
        real = self.resolve()
        archive = real.archive
        store = (archive.protocol, archive.file.identity) if archive else address_of(real.fs)
        path = (real._link, urlsplit(real.path).query) if remote.on_web(real) else real.path
        return xxh3_128_hexdigest(ascii((store, path)).encode())

    @property
    def local(self) -> bool:
        return isinstance(self.fs, LocalFileSystem)

    @property
    def archive(self) -> Archive | None:
        """The archive that this lies in, if a URL named one."""
        return self.fs if isinstance(self.fs, Archive) else None

    @property
    def in_archive(self) -> bool:
        return isinstance(self.fs, Archive | AbstractArchiveFileSystem)

    @property
    def parent(self) -> Self:
        root = "/" if self.path.startswith("/") else ""
        return replace(self, path=self.path.rpartition("/")[0] or root)

    @property
    def name(self) -> str:
        return self._link.rpartition("/")[2]

    @property
    def parts(self) -> list[str]:
        """The protocol, the folders and the name. An archive counts as a folder."""
        if self.archive:
            outer, path = self.archive.file.parts, self.path
        else:
            outer, path = [], self._link.replace("://", "/")
        return outer + [part for part in path.split("/") if part not in ("", ".")]

    def resolve(self) -> "Location":
        """Where the bytes are stored: behind symbolic links and `..`.

        A file system that Dask or datatrove has made may also be a cache, or `dir::`.
        """
        if isinstance(self.fs, CachingFileSystem):
            return Location(self.fs.fs, self.path).resolve()
        if isinstance(self.fs, DirFileSystem):
            path = f"{self.fs.path}/{self.path.lstrip('/')}".rstrip("/")
            return Location(self.fs.fs, path).resolve()
        return replace(self, path=os.path.realpath(self.path)) if self.local else self

    def info(self, fresh: bool = True) -> dict[str, Any]:
        """fsspec's `info` about this file or folder. Unless it must be `fresh`, it may be cached.

        Raises FileNotFoundError if there is nothing at this path.
        """
        real = self if self.local else self.resolve()  # a disk follows links by itself
        if fresh:
            real.fs.invalidate_cache(real.path)
        try:
            return remote.info(real)
        except Exception as error:
            if not (real.fs.async_impl and is_denied(error)):
                raise
            # The right to the keys under "team/" does not cover the key "team", which an object
            # store's client asks for first.
            if any(path.startswith(f"{real.path}/") for path in real.find()):
                return {"name": real.path, "type": "directory", "size": 0}
            if real._is_unlisted():
                raise FileNotFoundError(real.path) from None
            raise

    def find(self) -> dict[str, dict[str, Any]]:
        """fsspec's `info` about each file below this folder, by its path."""
        try:
            return dict(self.fs.find(self.path, detail=True))
        except Exception as error:
            # When "team/" is empty, the clients go on to ask for "team", which may be denied.
            may_be_empty = is_denied(error) and objects.lists_by_prefix(self.fs)
            if may_be_empty and objects.first_path(self.fs, (self / "").path) is None:
                return {}
            raise

    def read(self) -> bytes:
        """The bytes of a small file. A missing one raises FileNotFoundError on every store."""
        try:
            return remote.read(self)
        except Exception as error:
            if is_denied(error):  # S3 says so of a missing key, unless one may list the bucket
                self.info()
            raise

    def _is_unlisted(self) -> bool:
        """Whether an object store shows this user no object of exactly this path."""
        if not objects.lists_by_prefix(self.fs):
            return False
        try:
            return objects.first_path(self.fs, self.path) != self.path
        except Exception as error:
            if is_denied(error):
                return True
            raise

    def names(self) -> list[str]:
        """The names of what this folder holds."""
        return [path.rpartition("/")[2] for path in self.fs.ls(self.path, detail=False)]

    def stored(self) -> "Location":
        """The same as `resolve`, except that a file in an archive gives the outermost archive."""
        real = self.resolve()
        if real.archive:
            return real.archive.file.stored()
        options = real.fs.storage_options
        if not isinstance(archive := options.get("fo"), str):
            return real
        protocol = options.get("target_protocol") or "file"
        fs = filesystem(protocol, **(options.get("target_options") or {}))
        return Location(fs, fs._strip_protocol(archive)).stored()

    def _place(self) -> tuple[str, Path]:
        """The protocol and the normalised path of the stored bytes, for `holds` to compare.

        Unlike `identity`, this leaves out the server, since two host names may lead to one server.
        """
        real = self.stored()
        kind = "file" if real.local else str(real.fs.protocol)
        return kind, Path(posixpath.normpath(f"/{real.path.lstrip('/')}"))

    def holds(self, other: "Location") -> bool:
        """Whether `other` is, or lies within, this path or something that this glob matches.

        Every guard against overwriting asks this, so that no spelling gets past one of them.
        """
        (kind, outer), (other_kind, inner) = self._place(), other._place()
        if kind != other_kind:
            return False
        # A mount, or a disk that ignores case, can give one folder several paths.
        if kind == "file" and outer.exists():
            return any(path.exists() and path.samefile(outer) for path in (inner, *inner.parents))
        for pattern, part in zip(outer.parts, inner.parts, strict=False):
            if pattern == "**":
                return True
            if part != pattern and not fnmatchcase(part, pattern):
                return False
        return len(inner.parts) >= len(outer.parts)

    @property
    def is_stream(self) -> bool:
        """Whether this local path is a pipe, a device or a standard stream, and not a file."""
        path = Path(self.path)
        standard = self.path.startswith(("/dev/std", "/dev/fd/"))  # these may lead to a log file
        return standard or (path.exists() and not (path.is_file() or path.is_dir()))

    def require_writable(self) -> None:
        """Raise now if `write` would fail later."""
        with explained(OutputError, f"Cannot write {self}"):
            if self.fs.isdir(self.path):
                raise OutputError(f"{self} is a folder. Name a file.")
            if not self.local:
                self.fs.pipe_file(trial := (self.parent / f".{uuid4().hex}.tmp").path, b"")
                self.fs.rm_file(trial)
            elif not self.is_stream:
                folder = next(path for path in Path(self.resolve().path).parents if path.exists())
                if not (folder.is_dir() and os.access(folder, os.W_OK)):
                    raise OutputError(
                        f"Cannot write {self}: {folder} is no folder that you may write to."
                    )

    def write(self, data: bytes) -> None:
        """Replace this small file in one step, so that no reader sees a part of it."""
        with explained(OutputError, f"Cannot write {self}"):
            self.write_atomically(data)

    def write_atomically(self, data: bytes) -> None:
        """The same as `write`, but a failure raises the file system's own error."""
        if not self.local:
            self.fs.pipe_file(self.path, data)  # an object appears whole or not at all
            return
        path = Path(self.path)
        if self.is_stream:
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
    if not protocols_of(url):
        return _on_disk(url)
    with explained(OptionError, f"Cannot use {escaped(without_credentials(url))}"):
        return _follow(url, options_for(url, storage_options))


def _on_disk(name: str) -> Location:
    path = Path(name).expanduser().absolute()
    # After a symbolic link, ".." does not undo the step before it.
    return Location(LocalFileSystem(), str(path.resolve() if ".." in path.parts else path))


def _follow(url: str, options: Mapping[str, Mapping[str, Any]]) -> Location:
    """Resolve a chain such as `zip://a.jsonl::simplecache::s3://bucket/a.zip`, link by link.

    fsspec would wrap one file system in another, and reuse the wrappers in later calls, with the
    stale bytes and archive listings that they hold. `options` has the options of each protocol.
    """
    link, _, rest = url.partition("::")
    protocol, path = next(iter(protocols_of(url)), "file"), link.partition("://")[2].strip("/")
    kind = get_filesystem_class(protocol)
    if not (rest and issubclass(kind, WRAPPERS)):
        return _on_store(url, options)
    inner = _follow(rest, options)
    if issubclass(kind, AbstractArchiveFileSystem):
        archive = Archive(protocol, inner, Version.current(inner), options[protocol])
        return Location(archive, archive.opened._strip_protocol(path))
    if issubclass(kind, DirFileSystem):
        joined = inner / path if path else inner
        return _on_disk(joined.path) if joined.local else joined
    if path:  # as in simplecache://bucket/key::s3://
        inner = _follow(f"{protocols_of(rest)[0]}://{path}", options)
    if issubclass(kind, WholeFileCacheFileSystem) and not inner.local:
        return replace(inner, cache=Cache.of(apply_config(kind, options[protocol])))
    return inner  # `blockcache::` is ignored: each pass asks the store for the ranges it needs


def _on_store(url: str, options: Mapping[str, Mapping[str, Any]]) -> Location:
    """Resolve a URL that wraps no other, such as `s3://bucket/key`."""
    keywords = {protocol: dict(options[protocol]) for protocol in protocols_of(url)}
    for protocol in keywords.keys() & {"http", "https"}:
        headers = apply_config(get_filesystem_class(protocol), keywords[protocol]).get("headers")
        keywords[protocol]["headers"] = remote.UNCOMPRESSED | dict(headers or {})
    fs, path = url_to_fs(url, **keywords)
    location = Location(fs, path.rstrip("/") or fs.root_marker)
    location = location if location.local else location.resolve()
    return _on_disk(location.path) if location.local else location


def locate_all(urls: Iterable[Url | Location], storage_options: StorageOptions) -> list[Location]:
    """Resolve URLs that share their options. Raises if an option could reach the wrong service."""
    urls = list(urls)
    refuse_ambiguous(storage_options, urls)
    return [locate(url, storage_options) for url in urls]


def nearest_existing(path: str | Path) -> Path:
    """A local path if it exists, or else the nearest folder above it that does."""
    return next(each for each in (Path(path), *Path(path).parents) if os.path.exists(each))


def one_per_folder(files: Iterable[Location]) -> list[Location]:
    """One file from each folder, which is enough to tell whether a folder holds any of `files`."""
    return list({file.parent: file for file in files}.values())
