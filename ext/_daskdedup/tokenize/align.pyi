import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

def sentence_ends(
    texts: pa.LargeStringArray, sentences: pa.LargeStringArray, starts: NDArray[np.int64]
) -> NDArray[np.int64]: ...
def token_bounds(
    texts: pa.LargeStringArray, words: pa.LargeStringArray, starts: NDArray[np.int64]
) -> tuple[NDArray[np.int64], NDArray[np.int64]]: ...
