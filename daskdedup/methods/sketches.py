"""The kernels of checked MinHash: shingles, band keys and similarity."""

from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from _daskdedup.sketches.bands import band_keys
from _daskdedup.sketches.sets import distinct, jaccard
from _daskdedup.sketches.shingles import shingle
from _daskdedup.sketches.summaries import estimate, summarize

__all__ = [
    "Ragged",
    "band_keys",
    "distinct",
    "estimate",
    "jaccard",
    "shingle",
    "summarize",
]


class Ragged(NamedTuple):
    """Shingles, sets or summaries. Document i has `values[starts[i]:starts[i + 1]]`."""

    values: NDArray[np.uint64]
    starts: NDArray[np.int64]

    @classmethod
    def joined(cls, parts: Iterable[Self]) -> Self:
        """The values grow in place, so they are never held twice."""
        values, sizes = bytearray(), [np.zeros(1, np.int64)]
        for each in parts:
            values += each.values.data
            sizes.append(each.sizes)
        return cls(np.frombuffer(values, np.uint64), np.concatenate(sizes).cumsum())

    @property
    def sizes(self) -> NDArray[np.int64]:
        return np.diff(self.starts)

    def to_arrow(self) -> pa.LargeListArray:
        return pa.LargeListArray.from_arrays(self.starts, self.values)
