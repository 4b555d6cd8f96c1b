import numpy as np
from numpy.typing import NDArray

DROPPED_BITS: int

def pack_pages(
    words: NDArray[np.uint64], offsets: NDArray[np.int64], columns: int
) -> tuple[NDArray[np.uint8], NDArray[np.int64]]: ...
def unpack_pages(
    data: NDArray[np.uint8],
    offsets: NDArray[np.int64],
    unpacked_offsets: NDArray[np.int64],
    columns: int,
) -> NDArray[np.uint64]: ...
