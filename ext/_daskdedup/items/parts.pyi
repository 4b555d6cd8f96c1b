from typing import Any

import numpy as np
from numpy.typing import NDArray

def find_parts(
    table: Any,
    rule: Any,
    tokens: NDArray[np.uint64],
    turns: NDArray[np.int64],
    documents: NDArray[np.int64],
) -> NDArray[np.int64]: ...
