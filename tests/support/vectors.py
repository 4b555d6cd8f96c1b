"""Generated vectors that are spread as unevenly as embeddings are, and what brute force removes."""

import numpy as np
import pyarrow as pa

DIMENSIONS = 384


def units(vectors):
    return (vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)).astype(np.float32)


def column(vectors):
    return pa.FixedSizeListArray.from_arrays(vectors.ravel(), vectors.shape[1])


def zipf(rng, choices, size, power):
    weights = np.arange(1, choices + 1) ** -power
    return rng.choice(choices, size, p=weights / weights.sum())


class Families:
    """`count` vectors in families of paraphrases, within subjects, within topics.

    The sizes of all three follow power laws. As in embeddings, a few directions hold most of the
    variance. Within a family the cosines run from 0.88 to 1, and between families they stay below
    0.9, so brute force at a higher threshold has only to look within each.
    """

    def __init__(self, count, dimensions=DIMENSIONS, seed=0):
        rng = self._rng = np.random.default_rng(seed)
        self._spectrum = (np.arange(dimensions, dtype=np.float32) + 20) ** -0.7
        topics, subjects = 100, count // 100 + 1
        shared = self._noise(1) * 0.3 + self._noise(topics) * 0.45
        self._subjects = shared[zipf(rng, topics, subjects, 1.0)] + self._noise(subjects) * 0.5
        self._subject = zipf(rng, subjects, count, 0.8)
        self._own = self._noise(2**14), rng.integers(2**14, size=(count, 3))
        repeated = rng.random(count) < 0.3
        self.family = np.where(repeated, zipf(rng, count // 5, count, 0.6), np.arange(count))
        self._seed = seed

    def _noise(self, count, rng=None):
        shape = count, len(self._spectrum)
        return units((rng or self._rng).standard_normal(shape, np.float32) * self._spectrum)

    def vectors(self, start, stop):
        """The vectors of these rows. They differ with the ranges that are asked for."""
        rng, family = np.random.default_rng([self._seed, start]), self.family[start:stop]
        table, picks = self._own
        own = sum(table[picks[family, i]] * sign for i, sign in enumerate([1, -1, 1]))
        centres = units(self._subjects[self._subject[family]] + units(own) * 0.8)
        spread = rng.uniform(0.05, 0.35, (len(family), 1)).astype(np.float32)
        return units(centres + self._noise(len(family), rng) * spread)


def brute_force(vectors, threshold):
    """Which rows go, if each is compared with every earlier one that stays."""
    vectors, removed = units(vectors), np.zeros(len(vectors), bool)
    for start in range(0, len(vectors), 512):
        close = vectors[start : start + 512] @ vectors[: start + 512].T >= threshold
        for row, near in enumerate(close, start):
            removed[row] = (near[:row] & ~removed[:row]).any()
    return removed
