import numpy as np
from numpy.typing import NDArray

def pair_neighbours(
    keys: NDArray[np.uint64], words: int, indexed: NDArray[np.bool_] | None, index_only: bool
) -> NDArray[np.uint64]:
    """`[earlier, document]` for each sorted row that repeats a key of `words` columns.

    The first row of an `indexed` key pairs with 2**64 - 1. With `index_only`, other keys give none.
    """
