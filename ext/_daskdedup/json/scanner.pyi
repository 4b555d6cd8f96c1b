from enum import IntEnum

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

class Kind(IntEnum):
    NONE = 0
    BOOLEAN = 1
    INTEGER = 2
    FLOAT = 3
    STRING = 4
    ARRAY = 5
    OBJECT = 6
    NOT_A_NUMBER = 7

class InvalidText(ValueError): ...

_Data = NDArray[np.uint8]
_Ints = NDArray[np.int64]

def lines(data: _Data) -> tuple[_Ints, _Ints, int]: ...
def elements(data: bytes) -> tuple[_Ints, int]: ...
def gather(data: _Data, bounds: _Ints) -> pa.LargeStringArray: ...
def compact(texts: pa.LargeStringArray) -> pa.LargeStringArray: ...
def kinds(data: _Data, bounds: _Ints) -> NDArray[np.uint8]: ...
def children(data: _Data, bounds: _Ints) -> tuple[_Ints, _Ints, _Ints]: ...
def unquote(data: _Data, bounds: _Ints, mend: bool) -> pa.LargeStringArray: ...
def quote(texts: pa.LargeStringArray) -> pa.LargeStringArray: ...
def splice(
    texts: pa.LargeStringArray,
    starts: NDArray[np.int64],
    stops: NDArray[np.int64],
    inserts: pa.LargeStringArray,
) -> pa.LargeStringArray: ...
