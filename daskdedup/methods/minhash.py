"""Removes near-duplicate documents. Each bucket has one key for a document: a band of hashes."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from _daskdedup.hashing.minima import minima
from daskdedup.config import MinhashConfig
from daskdedup.cpu import chosen_path
from daskdedup.errors import OptionError
from daskdedup.methods import clustering
from daskdedup.methods.bands import bands_for_step, match_chance
from daskdedup.methods.base import Summary
from daskdedup.methods.documents import Documents, Mask, Rows
from daskdedup.methods.examples import Example
from daskdedup.methods.hashing import hash_windows
from daskdedup.methods.plans import Allocate, Clustered
from daskdedup.methods.survivors import KeepsOne
from daskdedup.methods.tokenizing import Tokenizing
from daskdedup.options import build, option
from daskdedup.text import normalize
from daskdedup.wording import documents_among, number

PRIME = 2**61 - 1
BANDS = "num_buckets", "hashes_per_bucket"
SHORT_SHARE = 0.1


@dataclass(frozen=True, kw_only=True)
class MinHash(Tokenizing, KeepsOne, Clustered):
    """Remove near-duplicate documents.

    The decisions are those of datatrove's four MinHash stages. `mark` adds `minhash_keep`,
    `minhash_cluster_id` and `minhash_cluster_size`.
    """

    name: ClassVar = "minhash"
    purpose: ClassVar = "near-duplicate documents"
    count_labels: ClassVar = KeepsOne.count_labels | {
        "too_short": "documents too short to compare, and kept"
    }
    index_file: ClassVar = "bucket_{bucket:03d}/{name}.minhash.index"
    datatrove_index_file: ClassVar = r"bucket_(?P<bucket>\d+)/.*\.minhash\.index"

    threshold: float | None = option(None, "Choose the buckets and hashes for this similarity.")
    config: MinhashConfig = MinhashConfig()

    @classmethod
    def derive(cls, values: dict[str, Any], named: Collection[str]) -> dict[str, Any]:
        if (threshold := build(cls, values).threshold) is None:
            return values
        for name in BANDS:
            default = getattr(MinhashConfig, name)
            if name in named or values.get(name, default) != default:
                raise OptionError(f"threshold chooses {name}. Give only one of the two.")
        return values | dict(zip(BANDS, bands_for_step(threshold), strict=True))

    @property
    def buckets(self) -> int:
        return self.config.num_buckets

    @property
    def hash_words(self) -> int:
        return self.config.hashes_per_bucket

    @property
    def hash_bits(self) -> int:
        return self.config.hash_config.precision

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
        words = self.tokenizer(documents).words(texts)
        return hash_windows(words, self.config.n_grams, self.config.hash_config)

    def count_keys(self, documents: Documents, keys: Rows) -> Counter[str]:
        return Counter(too_short=int(documents.present.sum()) - keys.shape[1])

    def find(self, keys: Rows, indexed: Rows | None = None) -> Rows:
        return clustering.neighbours(keys, self.key_words, indexed, self.index_only)

    def find_frequent(self, keys: Iterable[Rows], indexed: Rows | None) -> Iterator[Rows]:
        return clustering.neighbours_of_one_key(keys, self.key_words, indexed, self.index_only)

    def decide(self, pairs: Iterable[Rows], allocate: Allocate) -> Iterator[Rows]:
        return clustering.members(pairs, allocate, by_rank=self.keep is not None)

    def notes(self, summary: Summary) -> Iterator[str]:
        yield from super().notes(summary)
        if (short := summary["too_short"]) >= SHORT_SHARE * max(summary["documents_in"], 1):
            yield (
                f"MinHash kept {documents_among(short, summary['documents_in'])} as too short to "
                "compare. The exact method finds copies among such texts."
            )

    def details(self, summary: Summary) -> Iterator[str]:
        if self.threshold is not None:
            yield f"Threshold {self.threshold}: {self._bands}."

    @property
    def captions(self) -> dict[str, str]:
        return super().captions | {
            "similarity": "Similarity is that of the whole documents' sets of "
            f"{self.config.n_grams}-word shingles, after normalisation.",
            "chance": f"With {self._bands}",
        }

    def similarity(self, first: Example, second: Example) -> float:
        ours, theirs = (np.unique(self.shingles(each.documents)[0]) for each in (first, second))
        shared = len(np.intersect1d(ours, theirs, assume_unique=True))
        return shared / (len(ours) + len(theirs) - shared)

    @property
    def match_chance(self) -> Callable[[float], float]:
        return lambda similarity: match_chance(similarity, self.buckets, self.hash_words)

    @property
    def _bands(self) -> str:
        hashes = self.config.hashes_per_bucket
        return f"{number(self.buckets, 'bucket')} of {hashes} hash{'' if hashes == 1 else 'es'}"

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
def permutations(seed: int, count: int) -> tuple[Rows, Rows]:
    """datatrove's `a` and `b`. NumPy promises never to change this generator."""
    random = np.random.RandomState(seed)
    a = random.randint(1, PRIME, count, np.uint64)
    return a, random.randint(0, PRIME, count, np.uint64)
