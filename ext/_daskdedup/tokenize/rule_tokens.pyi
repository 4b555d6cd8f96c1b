from collections.abc import Iterable, Sequence

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from daskdedup.text.languages.patterns.backtracking import Program

class Rules:
    def __init__(
        self,
        program: Program,
        patterns: dict[str, int],
        specials: dict[bytes, Sequence[int]],
        words: dict[bytes, Sequence[int]],
        steps: dict[bytes, Sequence[int]],
        longest: int,
        inert: NDArray[np.bool_],
        exceptions: Iterable[bytes],
    ) -> None: ...

class Splitter:
    def __init__(self, rules: Rules) -> None: ...
    def tokens(self, texts: pa.LargeStringArray) -> tuple[NDArray[np.int64], NDArray[np.int64]]: ...
    def words(
        self, texts: pa.LargeStringArray
    ) -> tuple[pa.LargeStringArray, NDArray[np.int64]]: ...
    def count_words(self, texts: pa.LargeStringArray, limit: int) -> NDArray[np.int64]: ...
    def sentence_ends(
        self, texts: pa.LargeStringArray, marks: NDArray[np.uint8]
    ) -> tuple[NDArray[np.int64], NDArray[np.int64]]: ...
