from enum import IntEnum

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

class Kind(IntEnum):
    NONE = 0
    BOOLEAN = 1
    INTEGER = 2
    FLOAT = 3
    STRING = 4
    ARRAY = 5
    OBJECT = 6

class InvalidText(ValueError):
    """Its argument is the index of the text."""

def lines(data: bytes) -> tuple[pa.LargeStringArray, NDArray[np.int64], int]:
    """The lines that are not blank, their indices, and the count of all lines.

    They come without byte-order mark or line ending, and need not be UTF-8.
    """

def kinds(texts: pa.LargeStringArray) -> NDArray[np.uint8]:
    """The Kind of each JSON value."""

def children(
    texts: pa.LargeStringArray,
) -> tuple[NDArray[np.int64], pa.LargeStringArray, pa.LargeStringArray, NDArray[np.int64]]:
    """Check the arrays and objects among `texts`, and list their elements and members.

    For each: its parent's index, its quoted key or "", its value, and that value's offset.
    """

def unquote(texts: pa.LargeStringArray, mend: bool) -> pa.LargeStringArray:
    """Decode JSON strings; other values give "". With `mend`, a lone surrogate gives U+FFFD."""

def quote(texts: pa.LargeStringArray) -> pa.LargeStringArray:
    """Encode as JSON strings, escaping only what must be."""

def splice(
    texts: pa.LargeStringArray,
    starts: NDArray[np.int64],
    stops: NDArray[np.int64],
    inserts: pa.LargeStringArray,
) -> pa.LargeStringArray:
    """Replace a range of bytes in each text, except where its start is negative."""
