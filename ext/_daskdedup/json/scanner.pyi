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

def lines(data: bytes) -> tuple[pa.LargeStringArray, NDArray[np.int64], int]: ...
def elements(data: bytes) -> tuple[pa.LargeStringArray, int]: ...
def compact(texts: pa.LargeStringArray) -> pa.LargeStringArray: ...
def kinds(texts: pa.LargeStringArray) -> NDArray[np.uint8]: ...
def children(
    texts: pa.LargeStringArray,
) -> tuple[
    NDArray[np.int64],
    pa.LargeStringArray,
    pa.LargeStringArray,
    NDArray[np.int64],
    NDArray[np.int64],
]: ...
def unquote(texts: pa.LargeStringArray, mend: bool) -> pa.LargeStringArray: ...
def quote(texts: pa.LargeStringArray) -> pa.LargeStringArray: ...
def splice(
    texts: pa.LargeStringArray,
    starts: NDArray[np.int64],
    stops: NDArray[np.int64],
    inserts: pa.LargeStringArray,
) -> pa.LargeStringArray: ...
