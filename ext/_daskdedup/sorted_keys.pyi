import numpy as np
from numpy.typing import NDArray

def look_up(table: NDArray[np.uint64], keys: NDArray[np.uint64], words: int) -> NDArray[np.int64]:
    """For each key, a row of the sorted `table` with the same first `words` columns, or -1.

    Both matrices are C-contiguous.
    """

def merge(left: NDArray[np.uint64], right: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """The rows of two sorted tables, as one."""
