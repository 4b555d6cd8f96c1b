from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

_Index: TypeAlias = tuple[NDArray[np.uint64], NDArray[np.uint32]]

def make_index(entries: NDArray[np.uint64]) -> _Index: ...
def make_filter(*indexes: _Index) -> NDArray[np.uint64]: ...
def index_runs(
    tokens: NDArray[np.uint64],
    starts: NDArray[np.int64],
    columns: NDArray[np.int64],
    counted: NDArray[np.bool_],
    sought: NDArray[np.bool_],
    n: int,
    most: int,
    spare: bool,
) -> tuple[_Index, NDArray[np.uint32], NDArray[np.int32]]: ...
