from enum import IntEnum

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

class Kind(IntEnum):
    PLAIN = 0
    SPACE = 1
    DIGIT = 2
    SIGMA = 3
    ATTACHED = 4
    MARKED = 5

class Rewriter:
    def __init__(
        self,
        kinds: NDArray[np.uint8],
        changes: dict[str, str],
        classes: NDArray[np.uint8],
        ignorable: NDArray[np.bool_],
        cased: NDArray[np.bool_],
    ) -> None: ...
    def rewrite(self, texts: pa.LargeStringArray, *, strip: bool) -> pa.LargeStringArray: ...
