"""Reads the bytes of one input file, and fails if they have changed since it was listed."""

import io
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from math import inf
from typing import IO, Any, NamedTuple, Self

import pyarrow as pa
from xxhash import xxh3_128_hexdigest, xxh3_128_intdigest

from daskdedup.errors import DataError
from daskdedup.files.concurrency import ahead
from daskdedup.files.errors import AccessError, explained
from daskdedup.files.sizes import DEFAULT_SIZES, FileSizes
from daskdedup.files.storage import hub, remote
from daskdedup.files.storage.compression import CODECS, codec_suffix, decompressing
from daskdedup.files.storage.location import Location
from daskdedup.files.storage.versions import Version, changed_error

HEAD_BYTES = 2**18  # read from the start of a file, to tell its format and to estimate its rows
OVERRUN_BYTES = 2**20  # fetched at once, when a reader goes past the range that it announced
REPAIR = "Repair the file or leave it out."


class Rejection(NamedTuple):
    """A record that cannot be read."""

    place: str
    reason: str
    data: bytes  # as in the file, with what ends the record


def ignore(rejection: Rejection) -> None:
    """The value of `File.rejects` for a reader that only skips bad records."""


@dataclass(frozen=True)
class File:
    location: Location
    size: int
    version: Version  # for a file in an archive, the version of the archive
    hub_url: str | None = None  # on the Hugging Face Hub, its URL at the commit that was listed
    # Of a small remote file's bytes when it was opened. It reveals a change without a request.
    checksum: int | None = field(default=None, compare=False)
    content: bytes | None = field(default=None, compare=False, repr=False)
    sizes: FileSizes = field(default=DEFAULT_SIZES, hash=False, repr=False)  # by which it is read
    # In a job that sets bad records aside, the function that takes each.
    rejects: Callable[[Rejection], None] | None = field(default=None, compare=False, repr=False)
    advice: str = field(default="", compare=False, repr=False)  # ends each error about its bytes

    @classmethod
    def of(cls, location: Location, info: Mapping[str, Any]) -> Self:
        """The file that fsspec's `info` describes. Raises for a pipe, which is read only once."""
        if info["type"] != "file" or info["size"] is None:
            raise DataError(
                f"{location} is a pipe or a stream of unknown size, and a job reads its input "
                "twice. Save it to a file."
            )
        version = location.archive.version if location.archive else Version.of(location, info)
        return cls(location, info["size"], version)

    @property
    def token(self) -> str:
        """A hash that differs for another file, and for other bytes of this one.

        If its store reports no version, the token differs each time that the file is listed.
        """
        facts = self.location.identity, self.size, self.version, self.checksum
        return xxh3_128_hexdigest(ascii(facts).encode())

    def __str__(self) -> str:
        return str(self.location)

    def reject(self, error: DataError, place: str, data: bytes) -> None:
        """Report a record that cannot be read, with its `place`, such as "line 7", and its bytes.

        Raises `error`, unless the job sets such records aside. Then the reader goes on without it.
        """
        if self.rejects is None:
            raise error
        self.rejects(Rejection(place, str(error), data))

    @property
    def compression(self) -> str | None:
        """The codec that the file's name ends in."""
        return CODECS.get(codec_suffix(self.location.name).lower()) if self.size else None

    def fetch(self, start: int, stop: int) -> bytes:
        """Read a range of bytes with one request."""
        start, stop = max(start, 0), min(stop, self.size)
        if start >= stop:
            return b""
        if self.content is not None:
            return self.content[start:stop]
        with self._reaching():
            try:
                data = self._read_range(start, stop)
            except FileNotFoundError:
                raise changed_error(self.location) from None
            except Exception:
                if self.location.archive:  # a change to the archive could cause any error
                    self._require_unchanged()
                raise
        if len(data) != stop - start:
            raise changed_error(self.location)
        return data

    def _read_range(self, start: int, stop: int) -> bytes:
        if cache := self.location.cache:
            download = self._download_from_hub if self.hub_url else None
            with open(cache.copy(self.location, self.version, download), "rb") as copy:
                copy.seek(start)
                return copy.read(stop - start)
        if self.hub_url:
            return hub.read_range(self.location, self.hub_url, start, stop)
        request = partial(remote.read_range, self.location, self.size, start, stop)
        return remote.retried(self.location, request)

    def _download_from_hub(self, path: str) -> None:
        """Fetch the commit that was listed. fsspec would fetch the latest one."""
        uncached = replace(self, location=replace(self.location, cache=None))
        with open(path, "wb") as copy:
            for start in range(0, self.size, self.sizes.request_bytes):
                copy.write(uncached.fetch(start, start + self.sizes.request_bytes))

    def fetched(self, limit: int | None = None) -> Self:
        """The file with its `content` in memory, if it is remote and no larger than `limit`.

        Any other file is returned as it is. The default limit is that for a small file.
        """
        limit = self.sizes.small_file_bytes if limit is None else limit
        if self.location.local or self.size > limit or self.content is not None:
            return self
        content = self.fetch(0, self.size)
        checksum = xxh3_128_intdigest(content)
        if self.checksum not in (None, checksum):
            raise changed_error(self.location)
        # A large file had no checksum to compare with. Asking a local archive costs no request.
        if self.size > self.sizes.small_file_bytes or self.location.stored().local:
            self._require_unchanged()
        return replace(self, checksum=checksum, content=content)

    @property
    def head_bytes(self) -> int:
        """How many stored bytes `head` reads. bzip2 needs a whole block of 900 kB to give any."""
        return min(self.size, 4 * HEAD_BYTES if self.compression == "bzip2" else HEAD_BYTES)

    def head(self, decompress: bool = True) -> Iterator[bytes]:
        """The content of the first `head_bytes` of the file, a few kB at a time."""
        stream: Any = io.BytesIO(self.fetch(0, self.head_bytes))
        if decompress and self.compression:
            stream = decompressing(stream, self.compression)
        try:
            yield from iter(partial(stream.read1, 2**14), b"")
        except EOFError:
            if self.size == self.head_bytes:
                raise

    def open(self) -> "pa.NativeFile | RemoteStream":
        """A stream of the stored bytes. Unlike `unchanged`, it does not look for a change."""
        if self.location.local:
            with self._reaching():
                return pa.OSFile(os.fsencode(self.location.path))
        content = self.fetched().content
        return RemoteStream(self) if content is None else pa.BufferReader(content)

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Raise any error from the block as a `DataError` that names this file."""
        with self._advising(), explained(DataError, f"Cannot read {self}", REPAIR):
            try:
                yield
            except (OSError, NotImplementedError, MemoryError) as error:
                if isinstance(error, OSError) and error.errno is None:  # from a decoder
                    raise
                with explained(AccessError, f"Cannot read {self}"):  # the file may well be intact
                    raise OSError(str(error) or "out of memory") from None

    @contextmanager
    def skipping_damage(self) -> Iterator[None]:
        """As `explained`, but in a job that rejects damaged files, damage only ends the block."""
        try:
            with self.explained():
                yield
        except DataError as error:
            if self.rejects is None or isinstance(error, AccessError):
                raise

    @contextmanager
    def unchanged(self) -> Iterator["pa.NativeFile | RemoteStream"]:
        """Open the file, and fail if what was read is not the version that was listed."""
        with self.explained():
            if self.location.local:
                self._require_unchanged()
            with self.open() as stream:
                if isinstance(stream, pa.BufferReader):  # checked when it was fetched
                    yield stream
                    return
                try:
                    yield stream
                except Exception:
                    self._require_unchanged()  # a change explains whatever else went wrong
                    raise
            self._require_unchanged()

    @contextmanager
    def decompressed(self, start: int = 0, stop: float = inf) -> Iterator[IO[bytes]]:
        """As `unchanged`, but for reading in order, and decompressed if the name ends in a codec.

        The stream begins at the stored byte `start`. A remote file is fetched ahead as far as
        `stop`.
        """
        with self.unchanged() as raw:
            if isinstance(raw, RemoteStream):
                raw.read_ahead(start, int(min(stop, self.size)))
            raw.seek(start)
            stream = io.BufferedReader(raw, 2**16)
            yield decompressing(stream, self.compression) if self.compression else stream

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        """As `explained`, for an error that comes from the store and not from the file's bytes."""
        try:
            with explained(
                DataError, f"Cannot read {self}", "Check your access to it, and run again."
            ):
                yield
        except DataError as error:
            raise AccessError(*error.args) from None

    @contextmanager
    def _advising(self) -> Iterator[None]:
        """Add `advice` to an error about the file's bytes, once."""
        try:
            yield
        except DataError as error:
            if self.advice and not isinstance(error, AccessError) and "advised" not in vars(error):
                error.args, vars(error)["advised"] = (f"{error} {self.advice}",), True
            raise

    def _require_unchanged(self) -> None:
        if not self.hub_url:
            with self._reaching():
                self.version.require_current(self.location)


class RemoteStream(io.RawIOBase):
    """A seekable stream of a remote file.

    Each read is a request, unless `prefetch` or `read_ahead` has announced its range. The bytes
    that are in memory from such a call are the window.
    """

    def __init__(self, file: File) -> None:
        self._file = file
        self._position = 0
        self._window = b""
        self._window_start = 0
        self._coming: Iterator[bytes] = iter(())  # the windows that follow

    def prefetch(self, start: int, stop: int) -> None:
        """Fetch this range with one request, for reads in any order."""
        self._window = b""  # free the old window before the new one arrives
        self._window, self._window_start = self._file.fetch(start, stop), start

    def read_ahead(self, start: int, stop: int) -> None:
        """Fetch this range while it is read in order, and a little before it is needed."""
        self._window, self._window_start = b"", start
        size = self._file.sizes.request_bytes
        self._coming = ahead(
            lambda at: self._file.fetch(at, min(at + size, stop)),
            range(start, stop, size),
            window=2,
        )

    def read(self, size: int = -1) -> bytes:
        start = self._position
        stop = self._file.size if size < 0 else min(start + size, self._file.size)
        if self._window_start <= start <= stop <= self._window_start + len(self._window):
            data = self._window[start - self._window_start : stop - self._window_start]
        else:
            data = self._file.fetch(start, stop)
        self._position += len(data)
        return data

    def readinto(self, buffer: Any) -> int:
        """Read in order, after `read_ahead`. Unlike `read`, this stops at the end of a window."""
        end = self._window_start + len(self._window)
        if self._position == end < self._file.size:
            self._window = next(self._coming, b"") or self._file.fetch(end, end + OVERRUN_BYTES)
            self._window_start, end = end, end + len(self._window)
        data = self.read(min(len(buffer), end - self._position))
        buffer[: len(data)] = data
        return len(data)

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._file.size)[whence]
        return self._position

    def close(self) -> None:
        self._window, self._coming = b"", iter(())
        super().close()

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True
