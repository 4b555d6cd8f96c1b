"""From texts to MinHash signatures. Both of the algorithms sign in this way."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pyarrow as pa

from _daskdedup.hashing.minima import minima
from _daskdedup.sketches.bands import band_keys
from _daskdedup.sketches.sets import distinct, jaccard
from _daskdedup.sketches.shingles import shingle
from daskdedup.config import MinhashConfig
from daskdedup.cpu import chosen_path
from daskdedup.methods.core.documents import Documents, Mask, Rows, digest_rows
from daskdedup.methods.core.lists import Lists, Ragged
from daskdedup.methods.core.stages import KeyLayout
from daskdedup.methods.core.windows import hash_windows
from daskdedup.text.comments import without_opening_comments
from daskdedup.text.languages.choice import TokenizerChoice
from daskdedup.text.normalize import Normalizer
from daskdedup.text.tokenizer import Pieces
from daskdedup.text.words import hash_pieces, hash_words

PRIME = 2**61 - 1

# For documents of one language: their hashes in the shape (documents, buckets, columns), and a
# mask of the documents for which those hashes have a meaning.
Hashes = Callable[[Documents], tuple[Rows, Mask]]


@dataclass(frozen=True)
class Signer:
    """The options and functions that turn texts into shingles and MinHash signatures.

    All the documents of one call must share a language.
    """

    config: MinhashConfig
    normalizer: Normalizer
    as_datatrove: bool  # whether to use datatrove's hash functions, or our faster ones
    symbols: bool  # whether each symbol is a word of its own
    tokenizers: TokenizerChoice | None  # None if words end at spaces
    ignore_opening_comment: bool

    def words(self, texts: pa.LargeStringArray, language: str | None) -> Ragged:
        """The hash of each word of each text."""
        if self.tokenizers:
            return Ragged(*hash_pieces(self._tokens(texts, language)))
        return Ragged(*hash_words(self._compared(texts), self.normalizer, self.symbols))

    def shingles(self, documents: Documents) -> Ragged:
        """The hash of each run of `n_grams` words, in the order of the text."""
        texts, language, config = documents.texts, documents.language, self.config
        if self.as_datatrove:
            tokens = self._tokens(texts, language)
            return Ragged(*hash_windows(tokens, config.n_grams, config.hash_config))
        return Ragged(*shingle(*self.words(texts, language), config.n_grams))

    def _compared(self, texts: pa.LargeStringArray) -> pa.LargeStringArray:
        return without_opening_comments(texts) if self.ignore_opening_comment else texts

    def _tokens(self, texts: pa.LargeStringArray, language: str | None) -> Pieces:
        assert self.tokenizers
        normalized = self.normalizer.apply(self._compared(texts))
        return self.tokenizers.tokenizer(language).words(normalized)

    def shingle_sets(self, documents: Documents) -> Ragged:
        """Each document's distinct shingles, from which its similarity to another is measured."""
        return Ragged(*distinct(*with_short_texts(self.shingles(documents), documents)))

    def similarity(self, first: Documents, second: Documents) -> float:
        """The Jaccard similarity of two documents, each given as a batch of one."""
        sets = (Lists.of(self.shingle_sets(each).to_arrow()) for each in (first, second))
        return float(jaccard(next(sets), next(sets))[0])

    def bands(self, shingles: Ragged) -> Rows:
        """datatrove's signature of each document, in the shape (documents, buckets, hashes)."""
        config = self.config
        shape = config.num_buckets, config.hashes_per_bucket
        a, b = permutations(config.seed, shape[0] * shape[1])
        values = minima(*shingles, a, b, config.hash_config.precision, chosen_path())
        return values.reshape(-1, *shape)

    def band_hashes(self, shingles: Ragged) -> Rows:
        """One hash for each band of each document, in the shape (documents, buckets, 1)."""
        buckets, hashes = self.config.num_buckets, self.config.hashes_per_bucket
        if not self.as_datatrove:
            return band_keys(*shingles, buckets, hashes, self.config.seed)[:, :, np.newaxis]
        bands = self.bands(shingles).reshape(-1, hashes)
        return digest_rows(bands, np.arange(len(bands) + 1)).reshape(-1, buckets, 2)[:, :, :1]


def key_rows(documents: Documents, layout: KeyLayout, hashes: Hashes, threads: int) -> Rows:
    """Make a key row in each bucket for each document, in the shape (buckets, rows, columns).

    `hashes` gets documents of one language. It returns their hashes, and a mask of the documents
    for which those are valid. The other documents, and those with a null text, get no rows.
    """
    keys = np.empty((layout.buckets, len(documents), layout.key_columns + 1), np.uint64)
    signed = documents.present.copy()

    def write(part: Documents) -> None:
        rows, (values, meaningful) = documents.numbers.searchsorted(part.numbers), hashes(part)
        keys[:, rows, : layout.hash_columns] = values.swapaxes(0, 1)
        if part.fields:
            # Rows with other literals cannot match, so they should not fill one another's buckets.
            # The change fits a hash of 32 bits, and leaves the lowest bit alone.
            keys[:, rows, 0] ^= part.literal_hashes() & np.uint64(2**32 - 2)
        signed[rows] &= meaningful

    documents.map(write, threads)
    if documents.groups is not None:
        keys[:, :, layout.hash_columns] = documents.groups
    keys[:, :, -1] = documents.numbers
    return keys if signed.all() else keys.compress(signed, axis=1)


def with_short_texts(shingles: Ragged, documents: Documents) -> Ragged:
    """Return `shingles` with two made-up ones for each text that is too short for a shingle.

    They are the halves of the text's 128-bit hash, so it matches an identical text and no other.
    """
    short = (shingles.sizes == 0) & (documents.sizes > 0)
    if not short.any():
        return shingles
    rows = np.flatnonzero(short)
    return shingles.inserted(rows.repeat(2), documents[rows].digests().ravel())


@lru_cache(maxsize=8)
def permutations(seed: int, count: int) -> tuple[Rows, Rows]:
    """The coefficients `a` and `b` of datatrove's `count` hash functions `a * x + b`.

    NumPy promises never to change the generator that makes them from `seed`.
    """
    random = np.random.RandomState(seed)
    a = random.randint(1, PRIME, count, np.uint64)
    return a, random.randint(0, PRIME, count, np.uint64)
