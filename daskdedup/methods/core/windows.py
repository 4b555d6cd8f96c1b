"""datatrove's four hash functions, over windows of words or sentences."""

import numpy as np
from numpy.typing import NDArray

from _daskdedup.hashing import windows
from daskdedup.config import HashConfig
from daskdedup.cpu import chosen_path
from daskdedup.text.tokenizer import Pieces


def hash_windows(
    pieces: Pieces, n: int, config: HashConfig
) -> tuple[NDArray[np.uint64], NDArray[np.int64]]:
    """Hash every `n` consecutive pieces of a document, joined by the space that ends each piece.

    Returns `hashes` and `starts`: document i has `hashes[starts[i]:starts[i + 1]]`.
    """
    return windows.hash_windows(*pieces, n, config.hash_fc, config.precision, chosen_path())
