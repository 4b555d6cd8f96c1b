import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

def window_keys(
    sentences: pa.LargeStringArray,
    starts: NDArray[np.int64],
    n: int,
    hashes: NDArray[np.uint64],
    labels: NDArray[np.uint64],
) -> NDArray[np.uint64]:
    """`[hash, its document's row of labels..., window]` for each window that is not blank.

    Each sentence ends in one space, and `hashes` has one for every window of `n`.
    """
