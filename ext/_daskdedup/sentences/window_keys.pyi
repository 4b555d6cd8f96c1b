import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

def window_keys(
    sentences: pa.LargeStringArray,
    starts: NDArray[np.int64],
    n: int,
    hashes: NDArray[np.uint64],
    labels: NDArray[np.uint64],
) -> NDArray[np.uint64]: ...
