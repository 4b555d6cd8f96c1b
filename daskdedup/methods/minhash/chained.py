"""datatrove's algorithm: documents that share a band match, and matches chain into clusters.

The order of the pairs decides which document survives. It is datatrove's: by bucket, then key,
then document. A pair is `[first, second]`, followed by their ranks if there are ranks.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from _daskdedup.clusters.forest import Forest
from _daskdedup.clusters.pairs import pair_neighbours
from daskdedup.config import MinhashConfig
from daskdedup.methods.core.components import DOCUMENTS_AT_ONCE
from daskdedup.methods.core.documents import Documents, Mask, Rows
from daskdedup.methods.core.indexed import Indexed
from daskdedup.methods.core.stages import Allocate, Blocks, KeyLayout, Stages, Stream
from daskdedup.methods.core.survivors import KeepsOne
from daskdedup.methods.core.usage import Usage
from daskdedup.methods.minhash.signing import Signer, key_rows

INDEX_FILE = "bucket_{bucket:03d}/{name}.minhash.index"
INDEX_PATTERN = r"bucket_(?P<bucket>\d+)/.*\.minhash\.index"


@dataclass(frozen=True)
class Chained:
    """datatrove's MinHash algorithm, in which every pair is a match and matches chain."""

    signer: Signer
    usage: Usage

    @property
    def config(self) -> MinhashConfig:
        return self.signer.config

    @property
    def layout(self) -> KeyLayout:
        """The shape of the key rows.

        With datatrove's signature a key is a whole band and not its hash, since the bands' values
        decide the order of the pairs.
        """
        return KeyLayout(
            hash_columns=self.config.hashes_per_bucket if self.signer.as_datatrove else 1,
            grouped=self.usage.grouped,
            buckets=self.config.num_buckets,
        )

    @property
    def clusters(self) -> KeepsOne:
        return KeepsOne(self.usage)

    @property
    def indexed(self) -> Indexed:
        return Indexed(
            layout=self.layout,
            file=INDEX_FILE,
            hash_bits=self.config.hash_config.precision if self.signer.as_datatrove else 64,
            datatrove_file=INDEX_PATTERN,
            tokenized=self.signer.tokenizers is not None,
        )

    def plan(self, stages: Stages) -> Stream:
        pairs = stages.find(stages.sign(self.sign, self.layout, self.count_keys), self)
        return stages.decide("cluster", pairs, partial(members, by_rank=self.usage.survivor_chosen))

    def sign(self, documents: Documents, threads: int = 1) -> Rows:
        return key_rows(documents, self.layout, self.hashes, threads)

    def hashes(self, documents: Documents) -> tuple[Rows, Mask]:
        """The hashes of each document's keys, and whether the document has a shingle at all."""
        signer = self.signer
        shingles = signer.shingles(documents)
        hashes = signer.bands(shingles) if signer.as_datatrove else signer.band_hashes(shingles)
        return hashes, shingles.sizes > 0

    def count_keys(self, documents: Documents, keys: Rows) -> Counter[str]:
        return Counter(too_short=int(documents.present.sum()) - keys.shape[1])

    def find(self, keys: Rows, known: Rows | None = None) -> Rows:
        """Pair each document with the one before it under its key.

        If a reference has the key, the first document is paired with `UNNAMED`.
        """
        width, only_known = self.layout.key_columns, self.usage.references_only
        found = None if known is None else known != 0
        pairs = pair_neighbours(keys, width, found, only_known)
        if keys.shape[1] == width + 1:
            return pairs
        ranks = pair_neighbours(np.delete(keys, width, axis=1), width, found, only_known)
        return np.column_stack([pairs, ranks])

    def find_frequent(self, keys: Blocks, known: Rows | None) -> Iterator[Rows]:
        last: list[Rows] = []  # the row before the block
        for block in keys:
            rows = np.concatenate([*last, block])
            pairs = self.find(rows, None if known is None else known.repeat(len(rows)))
            yield pairs[bool(last and np.any(known)) :]  # that row has met the reference already
            last = [rows[-1:]]


def members(pairs: Blocks, allocate: Allocate = np.empty, by_rank: bool = False) -> Iterator[Rows]:
    """Join `pairs` into clusters, and yield their verdicts as `Members`, sorted by document.

    A survivor is the root of the union-find. With `by_rank` it is the member of least rank instead,
    or the first member if there are no ranks. A cluster that matches a reference has no survivor of
    its own under either rule.
    """
    forest, ranked = Forest(pairs, allocate), False
    for part in pairs:
        forest.join(part)
        ranked = part.shape[1] > 2
    for documents in forest.documents(DOCUMENTS_AT_ONCE):
        forest.number(documents, by_rank)
    for part in pairs if ranked else ():
        forest.prefer(part)
    yield from map(forest.members, forest.documents(DOCUMENTS_AT_ONCE))


def cluster(pairs: Sequence[Rows]) -> Rows:
    """Join `pairs` into clusters, and return all their verdicts, as `Members`, in one matrix."""
    return np.concatenate(list(members(pairs)))


def without_cycles(pairs: Sequence[Rows]) -> Rows:
    """Concatenate `pairs`, and leave out each pair whose documents earlier ones have connected.

    Such a pair cannot change a cluster, whatever other pairs come before or between these. The
    result has no more pairs than there will be removed documents.
    """
    forest = Forest(pairs)
    kept = [part[forest.join(part)] for part in pairs]
    return np.concatenate(kept) if kept else np.empty((0, 2), np.uint64)
