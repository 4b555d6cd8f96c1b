import numpy as np
from numpy.typing import NDArray

def band_keys(
    shingles: NDArray[np.uint64],
    starts: NDArray[np.int64],
    num_buckets: int,
    hashes_per_bucket: int,
    seed: int,
) -> NDArray[np.uint64]: ...
