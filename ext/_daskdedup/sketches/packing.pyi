import numpy as np
from numpy.typing import NDArray

from daskdedup.methods.core.lists import Lists

def pack(lists: Lists) -> tuple[NDArray[np.uint64], NDArray[np.int64]]: ...
def unpack(packed: NDArray[np.uint64], width: int) -> NDArray[np.uint64]: ...
