"""What two texts must agree and differ in, besides their cosine, before they count as a match.

Embeddings hardly change with a number, a "not" or a word that the model does not know, so two texts
must agree in those. Nor do they change when two names change places, so different texts with nearly
the same words never match.
"""

import re

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from _daskdedup.hashing.digests import xxh128
from _daskdedup.keys.rows import run_starts, sort_rows
from daskdedup.methods.core.documents import Rows
from daskdedup.methods.core.normalizing import DEFAULT_STEPS
from daskdedup.text.embedding.embedder import Embedder
from daskdedup.text.embedding.numbers import numbers_in
from daskdedup.text.normalize import Normalizer
from daskdedup.text.words import hash_words

WORD_HASHES = 128  # a text with more distinct words is represented by those with the least hashes
NEGATION = re.compile(r"\b(?:not|no|never|cannot|without)\b|n['’]t\b", re.IGNORECASE)


def essentials(texts: pa.LargeStringArray, embedder: Embedder) -> Rows:
    """A hash of each text's numbers, its unknown words, and whether it has a negation."""

    def spelled(text: str) -> str:
        parts = sorted(numbers_in(text)), sorted(embedder.unknown_words(text))
        return ascii((*parts, bool(NEGATION.search(text))))

    return xxh128(pa.array(map(spelled, texts.to_pylist()), pa.large_string()))[:, 0]


def word_sets(texts: pa.LargeStringArray) -> NDArray[np.uint32]:
    """For each text, the least hashes of its words in ascending order, and then zeros."""
    hashes, starts = hash_words(texts, Normalizer(DEFAULT_STEPS, False), symbols=False)
    owners = np.arange(len(texts), dtype=np.uint64).repeat(np.diff(starts))
    words = sort_rows(np.column_stack([owners, hashes >> np.uint64(32) | np.uint64(1)]))
    owners, hashes = words[run_starts(words, 2)].T
    places = np.arange(len(owners)) - owners.searchsorted(owners)
    sets, fits = np.zeros((len(texts), WORD_HASHES), np.uint32), places < WORD_HASHES
    sets[owners[fits], places[fits]] = hashes[fits]
    return sets
