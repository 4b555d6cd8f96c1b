import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

def hash_windows(
    strings: pa.LargeStringArray,
    starts: NDArray[np.int64],
    n: int,
    function: str,
    bits: int,
    path: str,
) -> tuple[NDArray[np.uint64], NDArray[np.int64]]: ...
