from collections.abc import Iterable, Sequence

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

SHAPES: tuple[str, ...]  # the attributes that are true or false
SPELLINGS: tuple[str, ...]  # the prefixes of the attributes that end with a syllable

class Segmenter:
    def __init__(
        self,
        syllables: pa.LargeStringArray,
        phrases: Iterable[Sequence[int]],
        spellings: NDArray[np.float64],
        shapes: NDArray[np.float64],
        transitions: NDArray[np.float64],
        inside: int,
    ) -> None: ...
    def split(
        self, texts: pa.LargeStringArray
    ) -> tuple[pa.LargeStringArray, NDArray[np.int64]]: ...
