import numpy as np
from numpy.typing import NDArray

COARSE_LENGTH: int
LENGTH: int

def quantize(vectors: NDArray[np.float32]) -> NDArray[np.int16]: ...
def coarse(vectors: NDArray[np.int16]) -> NDArray[np.float32]: ...
