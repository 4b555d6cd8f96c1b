import numpy as np
from numpy.typing import NDArray

def pair_neighbours(
    keys: NDArray[np.uint64], words: int, indexed: NDArray[np.bool_] | None, index_only: bool
) -> NDArray[np.uint64]: ...
