import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

def split_sentences(
    texts: pa.LargeStringArray, terminal: NDArray[np.bool_], capital: NDArray[np.bool_]
) -> tuple[pa.LargeStringArray, NDArray[np.int64]]: ...
