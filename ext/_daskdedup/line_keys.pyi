import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

def digest_lines(
    texts: pa.LargeStringArray,
    keys: pa.LargeStringArray,
    documents: NDArray[np.uint64],
    config: object,
) -> NDArray[np.uint64]:
    """A row `[high, low, document, line]` for each line that the LineDedupConfig does not spare.

    The digest is the XXH3-128 of the line with the same number in `keys`, stripped.
    """

def drop_special(texts: pa.LargeStringArray) -> pa.LargeStringArray:
    """The texts without decimal digits, ASCII punctuation, and whitespace other than newlines."""
