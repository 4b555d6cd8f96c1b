import numpy as np
from numpy.typing import NDArray

def keep_highest(
    scores: NDArray[np.float32],
    rows: NDArray[np.intp],
    first: int,
    highest: NDArray[np.float32],
    labels: NDArray[np.int64],
) -> None: ...
