"""What a shuffle carries: bytes, ordered by the task they go to."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Protocol, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from daskdedup.methods.documents import Rows

Bytes = NDArray[np.uint8]
Destinations = NDArray[np.intp]

BLOCK_BYTES = 16 * 2**20  # that a task gathers before it sends them


class Shares(Protocol):
    def share(self, destination: int) -> Bytes: ...


@dataclass(frozen=True)
class Block:
    """Destination i gets `data[offsets[i]:offsets[i + 1]]`."""

    data: Bytes
    offsets: NDArray[np.int64]
    columns: int = 0  # of uint64, if it holds rows

    @classmethod
    def of_rows(cls, rows: Rows, destinations: Destinations, width: int) -> Self:
        order, starts = _group(destinations, width)
        data = rows.take(order, axis=0).reshape(-1).view(np.uint8)
        return cls(data, starts * rows.shape[1] * rows.itemsize, rows.shape[1])

    @classmethod
    def of_table(
        cls, table: pa.Table, destinations: Destinations, width: int, rows: NDArray[np.intp]
    ) -> Self:
        """Each of `rows`, which may repeat, goes to its destination."""
        order, starts = _group(destinations, width)
        table = table.take(rows[order])
        sink, offsets = pa.BufferOutputStream(), [0]
        for start, stop in pairwise(starts):
            if start < stop:
                with pa.ipc.new_stream(sink, table.schema) as stream:
                    stream.write_table(table[start:stop])
            offsets.append(sink.tell())
        return cls(np.frombuffer(sink.getvalue(), np.uint8), np.array(offsets, np.int64))

    def share(self, destination: int) -> Bytes:
        return self.data[self.offsets[destination] : self.offsets[destination + 1]]

    def shares(self) -> Iterator[tuple[int, Bytes]]:
        """The destinations that get anything, each with its bytes."""
        for destination in np.flatnonzero(np.diff(self.offsets)).tolist():
            yield destination, self.share(destination)


def _group(destinations: Destinations, width: int) -> tuple[NDArray[np.intp], NDArray[np.int64]]:
    """The order that groups rows by destination, and where each destination starts in it."""
    # NumPy sorts narrow integers by radix.
    order = np.argsort(destinations.astype(np.min_scalar_type(width)), kind="stable")
    return order, np.concatenate([[0], np.cumsum(np.bincount(destinations, minlength=width))])


@dataclass(frozen=True)
class Delivery:
    """All that was sent to one destination, in no particular order. It can be read many times."""

    blocks: Sequence[Shares]
    destination: int
    columns: int

    def rows(self) -> Rows:
        return self._bytes().view(np.uint64).reshape(-1, self.columns)

    def tables(self) -> Iterator[pa.Table]:
        reader = pa.BufferReader(pa.py_buffer(self._bytes()))
        while reader.tell() < reader.size():
            yield pa.ipc.open_stream(reader).read_all()

    def _bytes(self) -> Bytes:
        shares = [block.share(self.destination) for block in self.blocks]
        return shares[0] if len(shares) == 1 else np.concatenate([np.empty(0, np.uint8), *shares])

    def __sizeof__(self) -> int:
        """Tells a worker how much it gains by spilling this to disk."""
        return sum(block.data.nbytes for block in self.blocks if isinstance(block, Block))
