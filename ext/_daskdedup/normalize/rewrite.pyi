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
    COMBINING = 6
    DROPPED = 7
    SIGN = 8
    MINUS = 9
    COMPOUND = 10

class Trait(IntEnum):
    CASED = 1
    CASE_IGNORABLE = 2
    LETTER = 4
    MARK = 8
    STARTS_OPERAND = 16
    FIRST_PART = 32
    SECOND_PART = 64

RULE_BYTES: int

class Rewriter:
    def __init__(
        self,
        kinds: NDArray[np.uint8],
        changes: dict[str, str],
        classes: NDArray[np.uint8],
        traits: NDArray[np.uint8],
        compositions: NDArray[np.uint32] = ...,
    ) -> None: ...
    def rewrite(self, texts: pa.LargeStringArray, *, strip: bool) -> pa.LargeStringArray: ...
