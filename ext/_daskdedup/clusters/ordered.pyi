import numpy as np
from numpy.typing import NDArray

def keep_in_order(pairs: NDArray[np.uint64]) -> NDArray[np.uint64]: ...
