from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

def joining(parts: Iterable[NDArray[np.uint64]]) -> list[NDArray[np.bool_]]:
    """For each matrix of pairs, the mask of those that no earlier pairs have already joined."""

def verdicts(parts: Iterable[NDArray[np.uint64]]) -> NDArray[np.uint64]:
    """`[document, survivor, cluster_id, cluster_size]` for each document of the pairs, in order.

    The document 2**64 - 1 always survives, and gets no row.
    """
