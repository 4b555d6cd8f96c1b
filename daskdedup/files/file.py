"""One input file: its bytes, as they were when it was listed."""

import io
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import pyarrow as pa

from daskdedup.errors import DataError
from daskdedup.files.compression import CODECS, codec_suffix
from daskdedup.files.location import Location, explained

SMALL_BYTES = 2**18  # up to this size, a whole file costs no more to fetch than a part of it

STREAM_BYTES = 16 * 2**20  # of a compressed file, fetched at once

# File systems name a version differently. These agree between a listing and a single look-up.
VERSION_KEYS = ("ETag", "etag", "generation", "blob_id", "mtime", "last_modified")


@dataclass(frozen=True)
class File:
    location: Location
    size: int
    version: str

    @classmethod
    def of(cls, location: Location, info: Mapping[str, Any]) -> "File":
        if info["type"] != "file" or info["size"] is None:
            raise DataError(f"{location} is a stream, and must be read twice. Save it to a file.")
        version = next((info[key] for key in VERSION_KEYS if info.get(key)), "")
        return cls(location, info["size"], str(version).strip('"'))

    def __str__(self) -> str:
        return str(self.location)

    @property
    def compression(self) -> str | None:
        """The codec that the file's name ends in."""
        return CODECS.get(codec_suffix(self.location.name).lower())

    def fetch(self, start: int, stop: int) -> bytes:
        """Read a range of bytes with one request."""
        stop = min(stop, self.size)
        if start >= stop:
            return b""
        data = bytes(self.location.fs.cat_file(self.location.path, start=start, end=stop))
        if len(data) != stop - start:  # some web servers ignore the range
            raise OSError(f"asked for {stop - start:,} of its bytes and got {len(data):,}")
        return data

    def head(self, decompress: bool = True) -> Iterator[bytes]:
        """What the first `SMALL_BYTES` hold, in blocks."""
        data = pa.py_buffer(self.fetch(0, SMALL_BYTES))
        stream = pa.input_stream(data, self.compression if decompress else None)
        try:
            yield from iter(partial(stream.read, 2**14), b"")
        except OSError:
            if self.size <= SMALL_BYTES:  # else the cut looks like damage. A full read will tell
                raise

    def open(self) -> "pa.NativeFile | RemoteStream":
        if self.location.local:
            return pa.OSFile(self.location.path)
        if self.size <= SMALL_BYTES:
            return pa.BufferReader(self.fetch(0, self.size))
        return RemoteStream(self)

    def explained(self) -> AbstractContextManager[None]:
        return explained(DataError, f"Cannot read {self}", "Repair the file or leave it out.")

    @contextmanager
    def unchanged(self) -> Iterator["pa.NativeFile | RemoteStream"]:
        """Open the file, and fail if it differs from the one listed before or after the read."""
        with self.explained():
            try:
                with self.open() as stream:
                    self._check()
                    yield stream
            except Exception:
                self._check()  # a change explains whatever else went wrong
                raise
            if not isinstance(stream, pa.BufferReader):  # that was whole before the first check
                self._check()

    @contextmanager
    def decompressed(self) -> Iterator[Any]:
        """`unchanged`, through the codec that the name ends in. It can seek if there is none."""
        with self.unchanged() as raw:
            if self.compression:
                size = min(STREAM_BYTES, self.size + 1)
                yield pa.input_stream(raw, self.compression, buffer_size=size)
            else:
                yield raw

    def _check(self) -> None:
        with suppress(FileNotFoundError):
            if File.of(self.location, self.location.info()) == self:
                return
        where = "" if not self.location.local else ", or this worker does not share its folder"
        raise DataError(
            f"{self} has changed or gone since it was listed{where}. "
            "Run again on input that stays as it is, in a place that every worker can read."
        )


class RemoteStream(io.RawIOBase):
    """A remote file that makes one request for each read, unless the range was prefetched."""

    def __init__(self, file: File) -> None:
        self._file = file
        self._position = 0
        self._window = b""
        self._window_start = 0

    def prefetch(self, start: int, stop: int) -> None:
        self._window = b""  # never hold two
        self._window, self._window_start = self._file.fetch(start, stop), start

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
        data = self.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._file.size)[whence]
        return self._position

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True
