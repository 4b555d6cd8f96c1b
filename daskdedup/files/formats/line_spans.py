"""Cuts a file between lines, for the formats that have one record on each line."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import IO

import numpy as np
from numpy.typing import NDArray

from daskdedup.errors import DataError
from daskdedup.files.formats.base import Span
from daskdedup.files.storage.file import File

# A job that goes on after a bad line must not read all that precedes it, to learn its number.
COUNTED_BYTES = 256 * 2**20


def cut(file: File, whole: Span) -> list[Span]:
    """Spans of stored bytes. A line belongs to the span that it starts in."""
    cuts = [0] if file.compression else range(0, file.size or 1, file.sizes.span_bytes)
    return [whole.part(start, stop) for start, stop in pairwise([*cuts, file.size])]


def skip_to_line(stream: IO[bytes], start: int, left: float) -> tuple[int, float]:
    """Move to a span's first line, in a `stream` that is at the byte before the span's `start`.

    `left` is the span's length. Returns the line's place, and how much of the span is left.
    """
    skipped = len(stream.readline(int(left) + 1)) - 1 if start else 0
    return start + skipped, left - skipped


@dataclass(frozen=True)
class LinePlaces:
    """Names the lines of a span that begins at the byte `start`."""

    file: File
    start: int

    def __call__(self, index: int) -> str:
        """Where the line is that `index` others precede in the span."""
        if self.file.rejects and self.start > COUNTED_BYTES:
            return f"line {index + 1} from byte {self.start} on"
        return f"line {self._before + index + 1}"

    def of(self, indices: NDArray[np.int64]) -> Callable[[int], str]:
        """A function that says where a row is, in a batch of the lines with these `indices`."""
        return lambda row: self(indices[row])

    def too_long(self, index: int, advice: str = "") -> DataError:
        return DataError(
            f"{self.file}, {self(index)} is longer than the limit of "
            f"{self.file.sizes.most_record_bytes >> 20} MB. Split that document, or leave it "
            f"out.{advice}"
        )

    @cached_property
    def _before(self) -> int:
        size, start = self.file.sizes.batch_bytes, self.start
        blocks = (self.file.fetch(at, min(at + size, start)) for at in range(0, start, size))
        return sum(block.count(b"\n") for block in blocks)
