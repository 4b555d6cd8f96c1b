import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

def cut_lines(
    texts: pa.LargeStringArray, counts: NDArray[np.int64], numbers: NDArray[np.uint64]
) -> tuple[pa.LargeStringArray, pa.LargeStringArray, NDArray[np.bool_]]:
    """Take from each text the lines with the next `counts[i]` of `numbers`.

    Returns what is left, the removed lines stripped, and where only whitespace is left.
    """
