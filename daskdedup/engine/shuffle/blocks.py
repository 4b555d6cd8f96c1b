"""The kinds of data that a shuffle carries: uint64 matrices, Arrow tables, and `Lists`.

A matrix is sorted by all its columns. A table is sorted by its first, which is of uint64. Lists are
sorted by their two keys.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from _daskdedup.keys.bit_packing import pack_pages, unpack_pages
from _daskdedup.keys.rows import sort_rows
from _daskdedup.sketches.packing import pack, unpack
from daskdedup.inputs.values import unite
from daskdedup.methods.core.documents import Mask, Rows
from daskdedup.methods.core.lists import Lists

Block = Any  # `Rows`, `pa.Table` or `Lists`
Bytes = NDArray[np.uint8]
TABLE, LISTS = 0, -1  # what `columns_of` gives for the kinds that are not matrices
LIST_KEYS = 2


def columns_of(block: Block) -> int:
    if isinstance(block, np.ndarray):
        return int(block.shape[1])
    return LISTS if isinstance(block, Lists) else TABLE


def keys_of(block: Block) -> Rows:
    """The columns by which the block is sorted."""
    if isinstance(block, np.ndarray):
        return block
    return block.keys if isinstance(block, Lists) else block.column(0).to_numpy()[:, None]


def join(blocks: Sequence[Block]) -> Block:
    if len(blocks) == 1:
        return blocks[0]
    if isinstance(blocks[0], np.ndarray):
        # A matrix without rows need not be as wide as the others.
        return np.concatenate([block for block in blocks if len(block)] or blocks[:1])
    return Lists.joined(blocks) if isinstance(blocks[0], Lists) else unite(blocks)


def sort(block: Block) -> Block:
    if isinstance(block, np.ndarray):
        return sort_rows(block)
    if isinstance(block, Lists):
        return replace(block, rows=sort_rows(block.rows))
    return block.take(keys_of(block)[:, 0].argsort(kind="stable"))


def select(block: Block, mask: Mask) -> Block:
    if isinstance(block, np.ndarray):
        return block.compress(mask, axis=0)
    return block[mask] if isinstance(block, Lists) else block.filter(mask)


def detached(block: Block) -> Block:
    """The block's rows, without any hold on other rows' memory.

    Only `Lists` are copied, since a few lists can keep many large arrays alive.
    """
    return _lists(pack(block)[0]) if isinstance(block, Lists) else block


def encode(block: Block, bounds: NDArray[np.int64]) -> tuple[Bytes, NDArray[np.int64]]:
    """Return the block as bytes, and the byte offset of each row number in `bounds`.

    The bytes between any two of those offsets can be decoded alone.
    """
    if isinstance(block, np.ndarray):
        data = np.ascontiguousarray(block).reshape(-1).view(np.uint8)
        return data, bounds * block.shape[1] * block.itemsize
    if isinstance(block, Lists):
        packed, starts = pack(block)
        return packed.view(np.uint8), starts[bounds] * packed.itemsize
    return _packed([_serialized(block[start:stop]) for start, stop in pairwise(bounds.tolist())])


def _lists(packed: Rows) -> Lists:
    return Lists(unpack(packed, LIST_KEYS), [packed])


def _serialized(table: pa.Table) -> pa.Buffer:
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as stream:
        stream.write_table(table)
    return sink.getvalue()


def decode(data: Bytes, columns: int) -> Block:
    """The block in `data`, which lies between two of the offsets that `encode` gave.

    `columns` is the number of columns of a matrix, or else `TABLE` or `LISTS`.
    """
    if columns == LISTS:
        return _lists(data.view(np.uint64))
    if columns != TABLE:
        return data.view(np.uint64).reshape(-1, columns)
    reader, tables = pa.BufferReader(pa.py_buffer(data)), []
    while reader.tell() < reader.size():
        tables.append(pa.ipc.open_stream(reader).read_all())
    return join(tables)


def compress(
    data: Bytes, offsets: NDArray[np.int64], columns: int, zstd: bool
) -> tuple[Bytes, NDArray[np.int64]]:
    """Make each page of `data` smaller by itself, and return the new bytes and offsets.

    The pages lie between `offsets`, and `columns` is as in `decode`. Integers are packed into the
    bits that they need, unless `zstd` is asked for. A page that would grow stays as it is.
    """
    if zstd:
        codec, parts = pa.Codec("zstd", 1), np.split(data, offsets[1:-1])
        return _packed([min(part, codec.compress(part), key=len) for part in parts])
    if columns == TABLE:
        return data, offsets
    return pack_pages(data.view(np.uint64), offsets, max(columns, 0))


def decompress(
    data: Bytes, offsets: NDArray[np.int64], sizes: NDArray[np.int64], columns: int
) -> tuple[Bytes, NDArray[np.int64]]:
    """Undo `compress`, and return the pages' bytes and offsets.

    `sizes` are the pages' own sizes, which tell which pages were made smaller. Of those, a packed
    one starts with a zero byte, and a frame of zstd does not.
    """
    if len(data) == sizes.sum():
        return data, offsets
    if not data[offsets[:-1][np.diff(offsets) < sizes]].any():
        unpacked = np.r_[0, sizes.cumsum()]
        return unpack_pages(data, offsets, unpacked, max(columns, 0)).view(np.uint8), unpacked

    def page(part: Bytes, size: int) -> Any:
        if len(part) < size and part[0]:
            return pa.Codec("zstd").decompress(part, size)
        return decompress(part, np.array([0, len(part)]), np.array([size]), columns)[0]

    return _packed(list(map(page, np.split(data, offsets[1:-1]), sizes.tolist())))


def _packed(parts: list[Any]) -> tuple[Bytes, NDArray[np.int64]]:
    data = np.concatenate([np.frombuffer(part, np.uint8) for part in parts])
    return data, np.cumsum([0, *map(len, parts)])
