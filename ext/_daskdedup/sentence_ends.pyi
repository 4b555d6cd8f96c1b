import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

def find_ends(
    texts: pa.LargeStringArray,
    tokens: NDArray[np.int64],
    firsts: NDArray[np.int64],
    marks: NDArray[np.uint8],
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Where sentences end, and the first row of each text. `firsts` is that for `tokens`."""

def stripped(
    texts: pa.LargeStringArray, ends: NDArray[np.int64], firsts: NDArray[np.int64]
) -> tuple[pa.LargeStringArray, NDArray[np.int64]]:
    """What lies between the ends, stripped and if not empty, and each text's first such string."""
