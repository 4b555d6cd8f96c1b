"""Lists of uint64 that are chosen, sorted and joined while their values stay where they are.

Sets of shingles weigh as much as their texts. Arrow would copy them at each of those steps.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pyarrow as pa

from daskdedup.methods.documents import Rows

LIST = pa.large_list(pa.uint64())
ARRAY, START, SIZE = range(-3, 0)


@dataclass(frozen=True, eq=False)
class Lists:
    rows: Rows  # `[keys..., array, start, size]` for each list
    arrays: Sequence[Rows]

    @classmethod
    def of(cls, values: pa.Array | pa.ChunkedArray) -> Self:
        """View Arrow's lists, which have no nulls. They get no keys."""
        if isinstance(values, pa.ChunkedArray):
            return cls.joined(list(map(cls.of, values.chunks or [pa.array([], LIST)])))
        offsets = values.offsets.to_numpy().view(np.uint64)
        places = np.zeros_like(offsets[1:]), offsets[:-1], np.diff(offsets)
        return cls(np.column_stack(places), [values.values.to_numpy()])

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        rows = np.concatenate([part.rows for part in parts])
        before = np.cumsum([0, *(len(part.arrays) for part in parts[:-1])], dtype=np.uint64)
        rows[:, ARRAY] += before.repeat([len(part) for part in parts])
        return cls(rows, [array for part in parts for array in part.arrays])

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, rows: Any) -> Self:
        """It holds on to no other arrays than it needs."""
        if len(self.arrays) < 2:
            return type(self)(self.rows[rows], self.arrays)
        chosen = np.array(self.rows[rows])
        used = np.bincount(chosen[:, ARRAY].view(np.int64), minlength=len(self.arrays)) > 0
        chosen[:, ARRAY] = (used.cumsum() - 1)[chosen[:, ARRAY]]
        return type(self)(chosen, [self.arrays[i] for i in np.flatnonzero(used).tolist()])

    @property
    def keys(self) -> Rows:
        return self.rows[:, :ARRAY]

    def with_keys(self, *keys: Rows) -> Self:
        return replace(self, rows=np.column_stack([*keys, self.rows[:, ARRAY:]]))

    @property
    def nbytes(self) -> int:
        """What the lists take once they are packed."""
        return 8 * (self.keys.size + len(self) + int(self.rows[:, SIZE].sum()))
