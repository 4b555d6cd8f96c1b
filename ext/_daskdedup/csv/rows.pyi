from enum import IntEnum

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

class Trait(IntEnum):
    EMPTY = 1
    BROKEN = 2
    SPECIAL = 4

_Ints = NDArray[np.int64]

def scan(
    data: bytes, start: int, separator: bytes, quotes: bool, final: bool, most_rows: int
) -> tuple[_Ints, _Ints, _Ints, _Ints, _Ints, int]: ...
def values(data: bytes, cells: _Ints, quotes: bool) -> pa.LargeStringArray: ...
