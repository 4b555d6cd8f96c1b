"""A short string for each value of a column that is not text, such as a label or token ids.

Two values get the same string only if they are equal.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from _daskdedup.hashing.digests import xxh128
from daskdedup.inputs import nested
from daskdedup.inputs.nested import TEXT, Strings
from daskdedup.inputs.values import comparable
from daskdedup.methods.core.documents import Rows, digest_rows


def literals(values: pa.ChunkedArray) -> Strings:
    """A scalar is written out, and a list or an object hashed. Nulls and empty lists get none."""
    values = comparable(nested.unwrapped(values))
    if not pa.types.is_nested(values.type):
        return nested.scalars(values).as_literals()
    owners, rows = _numbers(values) or _leaves(values)
    owners, starts = np.unique(owners, return_index=True)
    high, low = (
        pa.array(each).cast(TEXT) for each in digest_rows(rows, np.r_[starts, len(rows)]).T
    )
    texts = pc.binary_join_element_wise(high, low, pa.scalar("x", TEXT))
    return Strings.of(owners, texts).as_literals()


def _numbers(values: pa.ChunkedArray) -> tuple[nested.Positions, Rows] | None:
    """A faster `_leaves` for lists of integers, which gives their bits. None for other types."""
    if not (nested.is_list(values.type) and pa.types.is_integer(values.type.value_type)):
        return None
    if not (items := nested.elements(values)):
        return None
    numbers = items.values.cast(pa.int64(), safe=False).fill_null(np.iinfo(np.int64).min)
    return items.owners, numbers.to_numpy().view(np.uint64)[:, np.newaxis]


def _leaves(values: pa.ChunkedArray) -> tuple[nested.Positions, Rows]:
    """For each scalar within the values, the position of its value and a hash."""
    leaves = nested.leaves(values)
    return leaves.owners, np.column_stack([xxh128(leaves.texts), leaves.literal])
