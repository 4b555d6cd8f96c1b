import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

class UrduSplitter:
    def __init__(self, closers: pa.LargeStringArray, conjunctions: pa.LargeStringArray) -> None: ...
    def split(
        self, texts: pa.LargeStringArray
    ) -> tuple[pa.LargeStringArray, NDArray[np.int64]]: ...
