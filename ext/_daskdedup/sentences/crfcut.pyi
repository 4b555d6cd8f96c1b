from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

NGRAMS: list[tuple[int, int]]

class Tagger:
    def __init__(
        self,
        ngrams: Sequence[str],
        ngram_weights: NDArray[np.float64],
        kinds: Sequence[set[str]],
        kind_weights: NDArray[np.float64],
        bias: NDArray[np.float64],
        transitions: NDArray[np.float64],
        last: int,
    ) -> None: ...
    def ends(self, tokens: pa.LargeStringArray, starts: NDArray[np.int64]) -> NDArray[np.bool_]: ...
