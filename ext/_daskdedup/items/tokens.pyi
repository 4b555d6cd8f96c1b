from enum import IntEnum

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

WORD: int

class Role(IntEnum):
    GAP = 0
    LETTER = 1
    DIGIT = 2
    SYMBOL = 3
    BRACKET = 4
    UNSPACED = 5
    MARK = 6
    DASH = 7

def split_tokens(
    texts: pa.LargeStringArray, roles: NDArray[np.uint8]
) -> tuple[NDArray[np.uint64], NDArray[np.int64]]: ...
def weigh_as_words(hashes: NDArray[np.uint64]) -> None: ...
def measure(
    tokens: NDArray[np.uint64], starts: NDArray[np.int64], most: int
) -> tuple[NDArray[np.uint64], NDArray[np.int32]]: ...
