import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

def span_keys(
    texts: pa.LargeStringArray,
    numbers: NDArray[np.uint64],
    groups: NDArray[np.uint64],
    window: int,
) -> NDArray[np.uint64]: ...
def span_density(window: int) -> float: ...
def periodic(places: NDArray[np.uint64]) -> NDArray[np.bool_]: ...
