"""Many lists of uint64, such as the shingles of a batch of documents."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from _daskdedup.sketches.packing import pack
from daskdedup.methods.core.documents import Mask, Rows

LIST = pa.large_list(pa.uint64())
ARRAY, START, SIZE = range(-3, 0)  # the last columns of `Lists.rows`


class Ragged(NamedTuple):
    """Lists of uint64 in one array, as kernels return them.

    List i is `values[starts[i]:starts[i + 1]]`.
    """

    values: NDArray[np.uint64]
    starts: NDArray[np.int64]

    @classmethod
    def joined(cls, parts: Iterable[Self]) -> Self:
        """Concatenate `parts` as they come, so that their values are never held twice."""
        values, sizes = bytearray(), [np.zeros(1, np.int64)]
        for each in parts:
            values += each.values.data
            sizes.append(each.sizes)
        return cls(np.frombuffer(values, np.uint64), np.concatenate(sizes).cumsum())

    @property
    def sizes(self) -> NDArray[np.int64]:
        return np.diff(self.starts)

    @property
    def owners(self) -> NDArray[np.int64]:
        """For each value, the position of its list."""
        return np.arange(len(self.starts) - 1).repeat(self.sizes)

    def select(self, chosen: Mask) -> Self:
        """Only the `chosen` lists."""
        sizes = self.sizes
        return type(self)(self.values[chosen.repeat(sizes)], np.r_[0, sizes[chosen].cumsum()])

    def inserted(self, lists: NDArray[np.intp], values: Rows) -> Self:
        """With each of `values` put at the start of its list. The positions `lists` must ascend."""
        added = np.bincount(lists, minlength=len(self.starts) - 1)
        starts = self.starts + np.r_[0, added.cumsum()]
        return type(self)(np.insert(self.values, self.starts[lists], values), starts)

    def to_arrow(self) -> pa.LargeListArray:
        return pa.LargeListArray.from_arrays(self.starts, self.values)


@dataclass(frozen=True, eq=False)
class Lists:
    """Lists that can be selected, sorted and concatenated without copying their values.

    Sets of shingles take as much room as their texts, and Arrow would copy them at each such step.
    """

    rows: Rows  # for each list: any keys, then the array that holds it, its start and its size
    arrays: Sequence[Rows]

    @classmethod
    def of(cls, values: pa.Array | pa.ChunkedArray) -> Self:
        """A view of Arrow's lists, which must have no nulls. It has no keys to sort by yet."""
        if isinstance(values, pa.ChunkedArray):
            return cls.joined(list(map(cls.of, values.chunks or [pa.array([], LIST)])))
        offsets = values.offsets.to_numpy().view(np.uint64)
        places = np.zeros_like(offsets[1:]), offsets[:-1], np.diff(offsets)
        return cls(np.column_stack(places), [values.values.to_numpy()])

    @classmethod
    def of_matrix(cls, matrix: Rows) -> Self:
        """A list for each row of `matrix`. It has no keys to sort by yet."""
        count, width = matrix.shape
        return cls.of(Ragged(matrix.ravel(), np.arange(count + 1) * width).to_arrow())

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        rows = np.concatenate([part.rows for part in parts])
        before = np.cumsum([0, *(len(part.arrays) for part in parts[:-1])], dtype=np.uint64)
        rows[:, ARRAY] += before.repeat([len(part) for part in parts])
        return cls(rows, [array for part in parts for array in part.arrays])

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, rows: Any) -> Self:
        """The lists at `rows`. The result keeps no hold on the arrays that they do not use."""
        if len(self.arrays) < 2:
            return type(self)(self.rows[rows], self.arrays)
        chosen = np.array(self.rows[rows])
        return type(self)(chosen, only_used(self.arrays, chosen[:, ARRAY]))

    @property
    def keys(self) -> Rows:
        return self.rows[:, :ARRAY]

    def with_keys(self, *keys: Rows) -> Self:
        return replace(self, rows=np.column_stack([*keys, self.rows[:, ARRAY:]]))

    def to_matrix(self) -> Rows:
        """A row for each list, without its keys. There must be some lists, all of one size."""
        return pack(self)[0].reshape(len(self), -1)[:, self.keys.shape[1] + 1 :]

    @property
    def nbytes(self) -> int:
        """The bytes that the lists and their keys take in a shuffle."""
        return 8 * (self.keys.size + len(self) + int(self.rows[:, SIZE].sum()))


def only_used(items: Sequence[Any], positions: Rows) -> list[Any]:
    """The `items` that `positions` point to. `positions` is changed to point into the result."""
    used = np.bincount(positions.view(np.int64), minlength=len(items)) > 0
    positions[:] = (used.cumsum() - 1)[positions]
    return [items[i] for i in np.flatnonzero(used).tolist()]
