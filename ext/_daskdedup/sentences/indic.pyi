import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

class IndicSplitter:
    def __init__(self, abbreviations: pa.LargeStringArray, *, uses_danda: bool) -> None: ...
    def split(
        self, texts: pa.LargeStringArray
    ) -> tuple[pa.LargeStringArray, NDArray[np.int64]]: ...
