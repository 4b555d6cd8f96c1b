"""A growing list of rows. They stay in their blocks, so growing needs no copy and no spare room."""

from bisect import bisect_right

import numpy as np

from daskdedup.methods.core.documents import Rows

BLOCK_BYTES = 2**16  # a smaller block is merged with the next, or tiny arrays would waste memory


class RowLog:
    def __init__(self, columns: int) -> None:
        self.blocks: list[Rows] = [np.empty((0, columns), np.uint64)]
        self._starts = [0]

    def extend(self, blocks: list[Rows]) -> None:
        first, *rest = blocks
        if self.blocks[-1].nbytes < BLOCK_BYTES:
            self.blocks[-1] = np.concatenate([self.blocks[-1], first])
            blocks = rest
        for block in blocks:
            self._starts.append(self._starts[-1] + len(self.blocks[-1]))
            self.blocks.append(block)

    def row(self, index: int) -> Rows:
        block = bisect_right(self._starts, index) - 1
        return np.asarray(self.blocks[block][index - self._starts[block]])
