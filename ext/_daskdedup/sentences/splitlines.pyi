import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

def splitlines(texts: pa.LargeStringArray) -> tuple[pa.LargeStringArray, NDArray[np.int64]]: ...
