import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

def belong_to_text(
    texts: pa.LargeStringArray, frequent: NDArray[np.uint64]
) -> NDArray[np.bool_]: ...
