import numpy as np
from numpy.typing import NDArray

from daskdedup.methods.core.lists import Lists

def summarize(
    sets: NDArray[np.uint64], starts: NDArray[np.int64]
) -> tuple[NDArray[np.uint64], NDArray[np.int64]]: ...
def estimate(sets: Lists, summaries: Lists, threshold: float = 0) -> NDArray[np.float64]: ...
