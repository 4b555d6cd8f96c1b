import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

def shrink_runs(
    texts: pa.LargeStringArray,
    sentences: pa.LargeStringArray,
    starts: NDArray[np.int64],
    removed: NDArray[np.bool_],
    trusted: bool,
) -> NDArray[np.bool_]: ...
