"""Codecs that wrap a whole file, as in `a.jsonl.gz`."""

import io
import sys
from typing import IO, Any

import pyarrow as pa
from isal.igzip import IGzipFile

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

CODECS = {".gz": "gzip", ".gzip": "gzip", ".zst": "zstd", ".zstd": "zstd"}


def codec_suffix(name: str) -> str:
    """The end of a file's name that is one of `CODECS`, as it is spelled there, or ""."""
    return next((name[-len(each) :] for each in CODECS if name.lower().endswith(each)), "")


def decompressing(stream: IO[bytes], codec: str) -> Any:
    """Arrow's own streams would refuse gzip that is padded with zeros, and `zstd --long`."""
    if codec == "gzip":
        return IGzipFile(fileobj=stream)
    return zstd.ZstdFile(stream, options={zstd.DecompressionParameter.window_log_max: 31})


def compressing(stream: IO[bytes], codec: str | None) -> Any:
    """A stream that writes to `stream`, and leaves it open when it is closed itself."""
    if codec == "gzip":  # without a name or a time, so that runs agree
        return IGzipFile("", "wb", fileobj=stream, mtime=0)
    return pa.CompressedOutputStream(_Borrowed(stream), codec) if codec else _Borrowed(stream)


class _Borrowed(io.RawIOBase):
    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream

    def write(self, data: Any) -> int:
        return self._stream.write(memoryview(data).cast("B"))

    def writable(self) -> bool:
        return True
