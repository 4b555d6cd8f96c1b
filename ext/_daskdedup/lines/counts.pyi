import numpy as np
from numpy.typing import NDArray

def count_documents(places: NDArray[np.uint64]) -> NDArray[np.uint64]: ...
