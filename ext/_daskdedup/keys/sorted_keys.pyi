import numpy as np
from numpy.typing import NDArray

def look_up(
    table: NDArray[np.uint64], keys: NDArray[np.uint64], words: int
) -> NDArray[np.int64]: ...
def merge(left: NDArray[np.uint64], right: NDArray[np.uint64]) -> NDArray[np.uint64]: ...
