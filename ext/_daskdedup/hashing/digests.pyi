import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

def xxh128(texts: pa.LargeStringArray) -> NDArray[np.uint64]: ...
