"""The two kinds of data that a shuffle carries: uint64 matrices, and Arrow tables.

A matrix is sorted by all its columns. A table is sorted by its first, which is of uint64.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from _daskdedup.keys.rows import sort_rows
from _daskdedup.sketches.gather import take_lists
from daskdedup.errors import DataError
from daskdedup.methods.documents import Rows

Block = Any  # `Rows` or `pa.Table`
Bytes = NDArray[np.uint8]
TABLE = 0  # in place of a matrix's number of columns
SETS = pa.large_list(pa.uint64())  # of shingles, which are most of what a checked method sends


def columns_of(block: Block) -> int:
    return TABLE if isinstance(block, pa.Table) else block.shape[1]


def keys_of(block: Block) -> Rows:
    """The columns by which it is sorted."""
    keys: Rows = block.column(0).to_numpy()[:, None] if isinstance(block, pa.Table) else block
    return keys


def join(blocks: Sequence[Block]) -> Block:
    if len(blocks) == 1:
        return blocks[0]
    if not isinstance(blocks[0], pa.Table):
        return np.concatenate(blocks)
    try:  # the types of Python objects are inferred batch by batch
        return pa.concat_tables(blocks, promote_options="permissive")
    except (pa.ArrowInvalid, pa.ArrowTypeError) as error:
        raise DataError(f"The scores or ids are of mixed types: {error}") from None


def sort(block: Block) -> Block:
    if isinstance(block, pa.Table):
        return take(block, keys_of(block)[:, 0].argsort(kind="stable"))
    return sort_rows(block)


def take(table: pa.Table, rows: NDArray[np.intp]) -> pa.Table:
    columns = [take_lists(c, rows) if c.type == SETS else c.take(rows) for c in table.columns]
    return pa.table(columns, schema=table.schema)


def encode(block: Block, bounds: NDArray[np.int64]) -> tuple[Bytes, NDArray[np.int64]]:
    """The bytes of the rows between each two `bounds`, and the offset of each bound in them."""
    if not isinstance(block, pa.Table):
        data = np.ascontiguousarray(block).reshape(-1).view(np.uint8)
        return data, bounds * block.shape[1] * block.itemsize
    return _packed([_serialized(block[start:stop]) for start, stop in pairwise(bounds.tolist())])


def _serialized(table: pa.Table) -> pa.Buffer:
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as stream:
        stream.write_table(table)
    return sink.getvalue()


def decode(data: Bytes, columns: int) -> Block:
    """The rows in one or more consecutive parts of what `encode` gave."""
    if columns != TABLE:
        return data.view(np.uint64).reshape(-1, columns)
    reader, tables = pa.BufferReader(pa.py_buffer(data)), []
    while reader.tell() < reader.size():
        tables.append(pa.ipc.open_stream(reader).read_all())
    return join(tables)


def compress(data: Bytes, offsets: NDArray[np.int64]) -> tuple[Bytes, NDArray[np.int64]]:
    """Compress each part by itself, unless it would grow."""
    codec = pa.Codec("zstd", 1)
    parts = np.split(data, offsets[1:-1])
    return _packed([min(part, codec.compress(part), key=len) for part in parts])


def decompress(
    data: Bytes, offsets: NDArray[np.int64], sizes: NDArray[np.int64]
) -> tuple[Bytes, NDArray[np.int64]]:
    """Undo any `compress`, given the sizes that the parts had."""
    if len(data) == sizes.sum():
        return data, offsets
    codec = pa.Codec("zstd")
    parts = zip(np.split(data, offsets[1:-1]), sizes.tolist(), strict=True)
    return _packed([codec.decompress(part, n) if len(part) < n else part for part, n in parts])


def _packed(parts: list[Any]) -> tuple[Bytes, NDArray[np.int64]]:
    data = np.concatenate([np.frombuffer(part, np.uint8) for part in parts])
    return data, np.cumsum([0, *map(len, parts)])
