import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

def cut_lines(
    texts: pa.LargeStringArray, counts: NDArray[np.int64], numbers: NDArray[np.uint64]
) -> tuple[pa.LargeStringArray, pa.LargeStringArray, NDArray[np.bool_]]: ...
