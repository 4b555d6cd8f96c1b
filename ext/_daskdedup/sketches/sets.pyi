import numpy as np
from numpy.typing import NDArray

def distinct(
    shingles: NDArray[np.uint64], starts: NDArray[np.int64]
) -> tuple[NDArray[np.uint64], NDArray[np.int64]]: ...
def jaccard(
    left: NDArray[np.uint64],
    left_starts: NDArray[np.int64],
    left_rows: NDArray[np.int64],
    right: NDArray[np.uint64],
    right_starts: NDArray[np.int64],
    right_rows: NDArray[np.int64],
    threshold: float = 0,
) -> NDArray[np.float64]: ...
