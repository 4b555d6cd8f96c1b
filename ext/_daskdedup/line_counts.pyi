import numpy as np
from numpy.typing import NDArray

def count_documents(places: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """`[key..., first document, count]` for each key of sorted rows `[key..., document, line]`."""
