import numpy as np
from numpy.typing import NDArray

def may_repeat(hashes: NDArray[np.uint64]) -> NDArray[np.bool_]: ...
