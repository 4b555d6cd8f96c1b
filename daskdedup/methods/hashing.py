"""Hashes of bands, and datatrove's four hash functions over windows of words or sentences."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from _daskdedup.hashing import windows
from _daskdedup.hashing.digests import xxh128
from daskdedup.config import HashConfig
from daskdedup.cpu import chosen_path
from daskdedup.text.tokenizer import Pieces


def hash_rows(values: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """One hash for each row along the last axis."""
    data = pa.py_buffer(np.ascontiguousarray(values, "<u8").reshape(-1))
    offsets = np.arange(0, data.size + 1, 8 * values.shape[-1])
    rows = pa.LargeStringArray.from_buffers(len(offsets) - 1, pa.py_buffer(offsets), data)
    return xxh128(rows)[:, 0].reshape(values.shape[:-1])


def hash_windows(
    pieces: Pieces, n: int, config: HashConfig
) -> tuple[NDArray[np.uint64], NDArray[np.int64]]:
    """Hash every `n` consecutive pieces of a document, joined by the space that ends each piece.

    Returns `hashes` and `starts`: document i has `hashes[starts[i]:starts[i + 1]]`.
    """
    return windows.hash_windows(*pieces, n, config.hash_fc, config.precision, chosen_path())
