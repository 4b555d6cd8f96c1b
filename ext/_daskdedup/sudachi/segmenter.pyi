from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

CATEGORIES: tuple[str, ...]  # of characters, in the order of their bits

class Segmenter:
    def __init__(self, blocks: Mapping[str, memoryview], settings: Any) -> None: ...
    def split(
        self, texts: pa.LargeStringArray, *, stripped: bool
    ) -> tuple[pa.LargeStringArray, NDArray[np.int64]]: ...
