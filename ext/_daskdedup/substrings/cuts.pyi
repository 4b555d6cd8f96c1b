import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

def cut_ranges(
    texts: pa.LargeStringArray,
    owners: NDArray[np.intp],
    verdicts: NDArray[np.uint64],
    window: int,
    all_copies: bool,
    against_only: bool,
    whole_words: bool,
    whole_sentences: bool,
) -> NDArray[np.int64]: ...
def without_ranges(
    texts: pa.LargeStringArray, ranges: NDArray[np.int64]
) -> tuple[pa.LargeStringArray, NDArray[np.bool_]]: ...
