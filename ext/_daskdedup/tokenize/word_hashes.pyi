from enum import IntEnum

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from _daskdedup.normalize.rewrite import Rewriter

class Role(IntEnum):
    LETTER = 0
    GAP = 1
    ALONE = 2
    IDEOGRAPH = 3
    UNSPACED = 4
    MARK = 5

def split_and_hash(
    texts: pa.LargeStringArray, rewriter: Rewriter, roles: NDArray[np.uint8], spaced: bool
) -> tuple[NDArray[np.uint64], NDArray[np.int64]]: ...
def hash_each(words: pa.LargeStringArray) -> NDArray[np.uint64]: ...
