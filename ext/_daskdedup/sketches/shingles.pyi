import numpy as np
from numpy.typing import NDArray

def shingle(
    word_hashes: NDArray[np.uint64], starts: NDArray[np.int64], n: int
) -> tuple[NDArray[np.uint64], NDArray[np.int64]]: ...
