import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

def take_lists(lists: pa.ChunkedArray, rows: NDArray[np.int64]) -> pa.LargeListArray: ...
