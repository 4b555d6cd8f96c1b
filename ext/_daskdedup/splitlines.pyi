import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

def splitlines(texts: pa.LargeStringArray) -> tuple[pa.LargeStringArray, NDArray[np.int64]]:
    """The lines of all texts, and the position among them at which each text starts or ends."""
