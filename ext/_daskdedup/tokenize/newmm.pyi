from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

class Segmenter:
    def __init__(self, words: pa.LargeStringArray, cluster: Any, foreign: Any) -> None: ...
    def words(
        self, texts: pa.LargeStringArray
    ) -> tuple[pa.LargeStringArray, NDArray[np.int64]]: ...
    def tokens(
        self, texts: pa.LargeStringArray
    ) -> tuple[pa.LargeStringArray, NDArray[np.int64]]: ...
