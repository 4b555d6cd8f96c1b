"""Codecs that wrap a whole file, as in `a.jsonl.gz`."""

import bz2
import io
import lzma
import sys
from collections.abc import Callable
from typing import IO, Any

import pyarrow as pa
from isal.igzip import IGzipFile, compress

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

UNCOMPRESSED = "none"
SUFFIXES = {"gzip": ".gz", "zstd": ".zst", "xz": ".xz", "bzip2": ".bz2"}
CODECS = {suffix: codec for codec, suffix in SUFFIXES.items()} | {".gzip": "gzip", ".zstd": "zstd"}


def codec_suffix(name: str) -> str:
    """The codec's suffix that a name ends in, such as ".gz" or ".GZ", or "" if there is none."""
    suffix = name[name.rfind(".") :]
    return suffix if suffix.lower() in CODECS else ""


def decompressing(stream: IO[bytes], codec: str) -> Any:
    """A stream of the decompressed bytes of `stream`.

    Arrow's own streams would refuse gzip that is padded with zeros, and files from `zstd --long`.
    """
    if codec == "gzip":
        return IGzipFile(fileobj=stream)
    if codec in ("xz", "bzip2"):
        decoder = lzma.LZMADecompressor if codec == "xz" else bz2.BZ2Decompressor
        return io.BufferedReader(_Concatenated(stream, decoder), 2**16)
    return zstd.ZstdFile(stream, options={zstd.DecompressionParameter.window_log_max: 31})


def compressing(stream: IO[bytes], codec: str | None) -> Any:
    """A stream that compresses into `stream`. Closing it leaves `stream` open."""
    if codec == "gzip":  # without a name or a time, so that every run writes equal bytes
        return IGzipFile("", "wb", fileobj=stream, mtime=0)
    if codec == "xz":  # the default level is five times as slow, and takes 94 MB a thread
        return lzma.LZMAFile(stream, "wb", preset=1)
    if codec == "bzip2":
        return bz2.BZ2File(stream, "wb")
    return pa.CompressedOutputStream(_Borrowed(stream), codec) if codec else _Borrowed(stream)


class GzipMembers(io.RawIOBase):
    """Compresses each write into a gzip member of its own. Closing it leaves `stream` open."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream

    def write(self, data: Any) -> int:
        self._stream.write(compress(data, 2, mtime=0))
        return len(data)

    def writable(self) -> bool:
        return True


class _Concatenated(io.RawIOBase):
    """Decompresses several streams that follow one another, as pbzip2 and `cat` make them.

    `lzma.open` and `bz2.open` would end without an error at a later stream that is damaged.
    """

    def __init__(self, stream: IO[bytes], new_decoder: Callable[[], Any]) -> None:
        self._stream, self._new_decoder, self._decoder = stream, new_decoder, new_decoder()

    def readinto(self, buffer: Any) -> int:
        data = b""
        while not data:
            if self._decoder.eof:
                more = self._decoder.unused_data
                while not (more := more.lstrip(b"\0")):  # padding
                    if not (more := self._stream.read(2**16)):
                        return 0
                self._decoder = self._new_decoder()
            elif not self._decoder.needs_input:
                more = b""
            elif not (more := self._stream.read(2**16)):
                raise EOFError("it ends in the middle of a compressed stream")
            data = self._decoder.decompress(more, len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def readable(self) -> bool:
        return True


class _Borrowed(io.RawIOBase):
    """Writes to a stream, and leaves it open when it is closed itself."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream

    def write(self, data: Any) -> int:
        return self._stream.write(memoryview(data).cast("B"))

    def writable(self) -> bool:
        return True
