from typing import Any

import numpy as np
from numpy.typing import NDArray

def find_items(
    table: Any,
    runs: NDArray[np.uint64],
    starts: NDArray[np.int64],
    n: int,
    stretch: int,
    min_overlap: float,
) -> NDArray[np.uint64]: ...
