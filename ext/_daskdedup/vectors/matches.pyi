import numpy as np
from numpy.typing import NDArray

def find_matches(
    products: NDArray[np.float32],
    vectors: NDArray[np.int16],
    guards: NDArray[np.uint64],
    states: NDArray[np.uint8],
    least_product: float,
    threshold: float,
    most_shared: float,
    window: int,
) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.float64]]: ...
