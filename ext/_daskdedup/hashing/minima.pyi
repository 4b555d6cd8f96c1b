import numpy as np
from numpy.typing import NDArray

def minima(
    hashes: NDArray[np.uint64],
    starts: NDArray[np.int64],
    a: NDArray[np.uint64],
    b: NDArray[np.uint64],
    bits: int,
    path: str,
) -> NDArray[np.uint64]: ...
