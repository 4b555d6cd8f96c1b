import numpy as np
from numpy.typing import NDArray

from daskdedup.methods.core.lists import Lists
from daskdedup.methods.core.stages import Allocate

class KeptDocuments:
    def __init__(self, threshold: float, buckets: int, allocate: Allocate = ...) -> None: ...
    def judge(
        self, rows: NDArray[np.uint64], keys: NDArray[np.uint64], features: Lists
    ) -> tuple[NDArray[np.uint64], NDArray[np.float64]]: ...
