import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

def digest_lines(
    texts: pa.LargeStringArray,
    keys: pa.LargeStringArray,
    documents: NDArray[np.uint64],
    config: object,
) -> NDArray[np.uint64]: ...
def drop_special(texts: pa.LargeStringArray) -> pa.LargeStringArray: ...
