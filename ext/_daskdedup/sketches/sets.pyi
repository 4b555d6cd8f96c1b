import numpy as np
from numpy.typing import NDArray

from daskdedup.methods.core.lists import Lists

def distinct(
    shingles: NDArray[np.uint64], starts: NDArray[np.int64]
) -> tuple[NDArray[np.uint64], NDArray[np.int64]]: ...
def jaccard(left: Lists, right: Lists, threshold: float = 0) -> NDArray[np.float64]: ...
def whole_sets(features: Lists) -> tuple[NDArray[np.uint64], NDArray[np.int64]]: ...
