"""Near-duplicate documents, by datatrove's MinHash."""

from collections import Counter
from dataclasses import asdict, dataclass, field
from functools import lru_cache
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from _daskdedup.hashing.minima import minima
from daskdedup.config import MinhashConfig
from daskdedup.cpu import chosen_path
from daskdedup.methods.base import Mask, Rows
from daskdedup.methods.clustering import Clustering
from daskdedup.methods.documents import Documents
from daskdedup.methods.hashing import hash_windows
from daskdedup.text import normalize
from daskdedup.text.choice import TokenizerChoice

PRIME = 2**61 - 1


@dataclass(frozen=True, kw_only=True)
class MinHash(Clustering):
    """Each bucket has one key for a document: its band of the signature."""

    name: ClassVar[str] = "minhash"

    config: MinhashConfig = field(default_factory=MinhashConfig)
    tokenizers: TokenizerChoice = field(default_factory=TokenizerChoice)

    @property
    def buckets(self) -> int:
        return self.config.num_buckets

    @property
    def hash_words(self) -> int:
        return self.config.hashes_per_bucket

    @property
    def tokenizers_in_use(self) -> TokenizerChoice:
        return self.tokenizers

    def describe(self) -> dict[str, Any]:
        return asdict(self.config)

    def fingerprint(self) -> dict[str, str]:
        return normalize.fingerprint() | self.tokenizers.fingerprint()

    def key_bytes(self, documents: int, text_bytes: int) -> int:
        return documents * self.buckets * (self.key_words + 1) * 8

    def cuts(self, ranges: int) -> NDArray[np.uint64]:
        # The least of n hashes lies near top / n. Cuts in a geometric series therefore need no
        # sample: from a sentence to a long article, no range gets over five times its share.
        top = min(PRIME, 2**self.config.hash_config.precision)
        return np.geomspace(top / 2**18, top, ranges + 1)[1:-1].astype(np.uint64)

    def sign(self, documents: Documents, threads: int = 1) -> Rows:
        keys = np.empty((self.buckets, len(documents), self.key_words + 1), np.uint64)
        signed = self._write_bands(documents, keys[:, :, : self.hash_words], threads)
        if documents.groups is not None:
            keys[:, :, self.hash_words] = documents.groups
        keys[:, :, -1] = documents.numbers
        return keys if signed.all() else keys.compress(signed, axis=1)

    def signatures(self, documents: Documents, threads: int = 1) -> tuple[Rows, Mask]:
        """A row of hashes for each document, and whether it has a shingle to give them meaning."""
        bands = np.empty((len(documents), self.buckets, self.hash_words), np.uint64)
        signed = self._write_bands(documents, bands.swapaxes(0, 1), threads)
        return bands.reshape(len(documents), self.buckets * self.hash_words), signed

    def shingles(self, documents: Documents) -> tuple[Rows, NDArray[np.int64]]:
        """The hashed shingles of documents of one language, and where each one's start."""
        texts = normalize.simplify(documents.texts, self.config.norm_config)
        words = self.tokenizers.tokenizer(documents.language).words(texts)
        return hash_windows(words, self.config.n_grams, self.config.hash_config)

    def tally(self, documents: Documents, keys: Rows) -> Counter[str]:
        return Counter(too_short=int(documents.present.sum()) - keys.shape[1])

    def _write_bands(self, documents: Documents, bands: Rows, threads: int) -> Mask:
        """Fill `bands[bucket, document]`, and mark the documents that have a shingle."""
        config, path = self.config, chosen_path()
        a, b = permutations(config.seed, self.buckets * self.hash_words)
        signed = documents.present.copy()

        def write(part: Documents) -> None:
            shingles, starts = self.shingles(part)
            values = minima(shingles, starts, a, b, config.hash_config.precision, path)
            rows = documents.numbers.searchsorted(part.numbers)
            bands[:, rows] = values.reshape(-1, self.buckets, self.hash_words).swapaxes(0, 1)
            signed[rows] &= starts[1:] > starts[:-1]

        documents.map(write, threads)
        return signed


@lru_cache(maxsize=8)
def permutations(seed: int, count: int) -> tuple[NDArray[np.uint64], NDArray[np.uint64]]:
    """datatrove's `a` and `b`. NumPy promises never to change this generator."""
    random = np.random.RandomState(seed)
    a = random.randint(1, PRIME, count, np.uint64)
    return a, random.randint(0, PRIME, count, np.uint64)
