import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

def xxh128(texts: pa.LargeStringArray) -> NDArray[np.uint64]:
    """The XXH3-128 of each text, as a row of its high and its low half."""
