from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

def joining(parts: Iterable[NDArray[np.uint64]]) -> list[NDArray[np.bool_]]: ...
def verdicts(parts: Iterable[NDArray[np.uint64]]) -> NDArray[np.uint64]: ...
