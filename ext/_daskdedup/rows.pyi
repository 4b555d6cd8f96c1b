import numpy as np
from numpy.typing import NDArray

def sort_rows(rows: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """A C-contiguous copy of a matrix, with its rows in lexicographic order."""

def run_starts(rows: NDArray[np.uint64], words: int) -> NDArray[np.bool_]:
    """True for each row whose first `words` columns differ from those of the row before."""
