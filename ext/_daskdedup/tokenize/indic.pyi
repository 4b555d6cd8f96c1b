import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

def split_words(
    texts: pa.LargeStringArray, punctuation: NDArray[np.bool_], *, join_numbers: bool
) -> tuple[pa.LargeStringArray, NDArray[np.int64]]: ...
