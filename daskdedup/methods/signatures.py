"""datatrove's MinHash signatures."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from _daskdedup.hashing.minima import minima
from daskdedup.config import MinhashConfig
from daskdedup.cpu import chosen_path
from daskdedup.methods.documents import Rows

PRIME = 2**61 - 1


def bands(shingles: Rows, starts: NDArray[np.int64], config: MinhashConfig) -> Rows:
    """Each document's minima, in the shape (documents, buckets, hashes)."""
    shape = config.num_buckets, config.hashes_per_bucket
    a, b = permutations(config.seed, shape[0] * shape[1])
    values = minima(shingles, starts, a, b, config.hash_config.precision, chosen_path())
    return values.reshape(-1, *shape)


@lru_cache(maxsize=8)
def permutations(seed: int, count: int) -> tuple[Rows, Rows]:
    """datatrove's `a` and `b`. NumPy promises never to change this generator."""
    random = np.random.RandomState(seed)
    a = random.randint(1, PRIME, count, np.uint64)
    return a, random.randint(0, PRIME, count, np.uint64)
