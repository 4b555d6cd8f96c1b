import numpy as np
from numpy.typing import NDArray

def minima(
    hashes: NDArray[np.uint64],
    starts: NDArray[np.int64],
    a: NDArray[np.uint64],
    b: NDArray[np.uint64],
    bits: int,
    path: str,
) -> NDArray[np.uint64]:
    """For the hashes between each two `starts`, the least value of each permutation `(a, b)`.

    A document without hashes gets `2**bits - 1` throughout.
    """
