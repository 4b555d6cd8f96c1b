from enum import IntEnum
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

_Index: TypeAlias = tuple[NDArray[np.uint64], NDArray[np.uint64], NDArray[np.uint32]]

class Use(IntEnum):
    ALONE = 0
    FIRST = 1
    REPEAT = 2
    SHARED = 3

def digest_each(runs: NDArray[np.uint64], starts: NDArray[np.int64]) -> NDArray[np.uint64]: ...
def make_index(hashes: NDArray[np.uint64], wanted: NDArray[np.bool_]) -> _Index: ...
def make_filter(*indexes: _Index) -> NDArray[np.uint64]: ...
def classify(
    index: _Index, starts: NDArray[np.int64], benchmarks: NDArray[np.int64], most: int, spare: bool
) -> tuple[NDArray[np.uint8], NDArray[np.uint32]]: ...
def count_words(
    uses: NDArray[np.uint8], starts: NDArray[np.int64], n: int
) -> NDArray[np.int64]: ...
