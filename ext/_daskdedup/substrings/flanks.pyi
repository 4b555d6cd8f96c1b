import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

def flank_keys(
    texts: pa.LargeStringArray,
    owners: NDArray[np.intp],
    spans: NDArray[np.uint64],
    groups: NDArray[np.uint64],
    window: int,
) -> NDArray[np.uint64]: ...
def equal_windows(
    keys: NDArray[np.uint64], window: int, reference: int, all_copies: bool, against_only: bool
) -> NDArray[np.uint64]: ...
