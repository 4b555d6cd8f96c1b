"""Requests for input, where a file system needs more than a plain call.

The clients of S3, Google Cloud Storage and Azure retry by themselves. fsspec's HTTP does not, and
the Hub's does not for all of its look-ups.
"""

import sys
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from itertools import count
from threading import Lock
from typing import TYPE_CHECKING, Any, TypeVar

from daskdedup.errors import DataError

if TYPE_CHECKING:
    from daskdedup.files.storage.location import Location

MAX_WAIT_SECONDS = 300
# How often each status is retried. A rate limit may last five minutes.
RETRIES = {408: 5, 429: 10, 500: 5, 502: 5, 503: 5, 504: 5}

# A server that compresses its answer, as nginx does with `gzip on`, ignores a request for a range.
UNCOMPRESSED = {"Accept-Encoding": "identity"}

_ARCHIVES = Lock()  # all members of an archive are read through one file position

T = TypeVar("T")


def on_web(location: "Location") -> bool:
    return "http" in location.fs.protocol


def info(location: "Location") -> dict[str, Any]:
    """fsspec's `info` about a path. A web server's failure is raised as what it is."""
    try:
        return dict(location.fs.info(location.path))
    except FileNotFoundError as error:
        cause = error.__cause__  # fsspec reports any failure of a web server as a missing file
        if on_web(location) and cause and _status(cause) not in (404, 410):
            raise cause from None
        raise


def read(location: "Location", **range: int) -> bytes:
    """A whole file, or its bytes from `start` to `end`."""
    cat_file = location.fs.cat_file  # before the lock, since this may open an archive
    with _exclusive(location):
        return bytes(cat_file(location.path, **range))


def download(location: "Location", path: str) -> None:
    get_file = location.fs.get_file
    with _exclusive(location):
        get_file(location.path, path)


def read_range(location: "Location", size: int, start: int, stop: int) -> bytes:
    """The bytes from `start` to `stop` of a file that had `size` bytes when it was listed.

    If that is the whole file, and the file has grown, the result is longer than `size`.
    """
    whole = stop - start == size
    if location.local:  # fsspec takes four times as long, which shows with many small files
        with open(location.path, "rb") as file:
            file.seek(start)
            return file.read(stop + whole - start)
    if not on_web(location):  # with a range, since S3's client would ask for the size first
        return read(location, start=start, end=stop + whole)
    if whole:
        return read(location)
    # `cat_file` would take all that a server without ranges sends.
    with location.fs.open(location.path, size=size, cache_type="none") as stream:
        stream.seek(start)
        try:
            return bytes(stream.read(stop - start))
        except ValueError:
            raise DataError(
                f"Cannot read {location}: its server does not serve ranges of bytes. Download it "
                "first, or put simplecache:: before its URL."
            ) from None


def retried(location: "Location", request: Callable[[], T]) -> T:
    """The result of a request for `location`, which is repeated after a temporary failure."""
    for attempt in count():
        try:
            return request()
        except Exception as error:
            if attempt >= RETRIES.get(503 if _cut_off(error) else _status(error), 0):
                raise
            asked = (getattr(_response(error), "headers", None) or {}).get("Retry-After", "")
        wait = int(asked) if asked.isdecimal() else location.retry_seconds * 2**attempt
        time.sleep(min(wait, MAX_WAIT_SECONDS))
    raise AssertionError


def _exclusive(location: "Location") -> AbstractContextManager[Any]:
    return _ARCHIVES if location.in_archive else nullcontext()


def _response(error: BaseException) -> Any:
    """The HTTP response of an error. The Hub's errors hold one, and aiohttp's have its fields."""
    return getattr(error, "response", error)


def _status(error: BaseException) -> int:
    response = _response(error)
    return getattr(response, "status", 0) or getattr(response, "status_code", 0)


def _cut_off(error: BaseException) -> bool:
    """Whether a connection was made, and then lost."""
    if not (aiohttp := sys.modules.get("aiohttp")):
        return False
    lost = aiohttp.ClientConnectionError, aiohttp.ClientPayloadError
    return isinstance(error, lost) and not isinstance(error, aiohttp.ClientConnectorError)
