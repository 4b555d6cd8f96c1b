import numpy as np
from numpy.typing import NDArray

def summarize(
    sets: NDArray[np.uint64], starts: NDArray[np.int64]
) -> tuple[NDArray[np.uint64], NDArray[np.int64]]: ...
def estimate(
    sets: NDArray[np.uint64],
    starts: NDArray[np.int64],
    rows: NDArray[np.int64],
    summaries: NDArray[np.uint64],
    summary_starts: NDArray[np.int64],
    summary_rows: NDArray[np.int64],
    threshold: float = 0,
) -> NDArray[np.float64]: ...
