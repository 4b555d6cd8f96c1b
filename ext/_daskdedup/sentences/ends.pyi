import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

def find_ends(
    texts: pa.LargeStringArray,
    tokens: NDArray[np.int64],
    firsts: NDArray[np.int64],
    marks: NDArray[np.uint8],
) -> tuple[NDArray[np.int64], NDArray[np.int64]]: ...
def stripped(
    texts: pa.LargeStringArray, ends: NDArray[np.int64], firsts: NDArray[np.int64]
) -> tuple[pa.LargeStringArray, NDArray[np.int64]]: ...
