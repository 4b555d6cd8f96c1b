import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

HAN: range  # the code points that the model knows
STATES: str

class Segmenter:
    def __init__(
        self,
        words: pa.LargeStringArray,
        counts: NDArray[np.int64],
        initial: NDArray[np.float64],
        transition: NDArray[np.float64],
        emission: NDArray[np.float64],
    ) -> None: ...
    def split(
        self, texts: pa.LargeStringArray
    ) -> tuple[pa.LargeStringArray, NDArray[np.int64]]: ...
