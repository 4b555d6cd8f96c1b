"""The default algorithm: signatures propose pairs, and their true Jaccard similarity decides."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from _daskdedup.keys.bit_packing import DROPPED_BITS
from _daskdedup.sketches.kept import KeptDocuments
from _daskdedup.sketches.sets import jaccard, whole_sets
from _daskdedup.sketches.summaries import estimate, summarize
from daskdedup.methods.core.components import Judge
from daskdedup.methods.core.documents import Documents, Mask, Rows
from daskdedup.methods.core.indexed import Indexed
from daskdedup.methods.core.lists import Lists, Ragged
from daskdedup.methods.core.stages import Allocate, KeyLayout, Stages, Stream
from daskdedup.methods.core.survivors import KeepsOne
from daskdedup.methods.core.usage import Usage
from daskdedup.methods.core.verification import Verification
from daskdedup.methods.minhash.chained import INDEX_FILE, INDEX_PATTERN
from daskdedup.methods.minhash.parts import have_parts, nested_lists, part_sets
from daskdedup.methods.minhash.signing import Signer, key_rows, with_short_texts

# Shingles are most of what a job shuffles, so they travel as their top 36 bits. Two documents of a
# thousand words have different shingles that agree in those once in 70,000 times at most.
TOP_BITS = np.uint64(2**64 - 2**DROPPED_BITS)


@dataclass(frozen=True)
class Verified:
    """The default MinHash algorithm, which measures the Jaccard similarity of each pair."""

    signer: Signer
    usage: Usage
    threshold: float

    @property
    def layout(self) -> KeyLayout:
        """The shape of the key rows, with one bucket more than there are bands.

        The last bucket is keyed by the whole text, so that identical texts always form a pair.
        """
        buckets = self.signer.config.num_buckets + 1
        return KeyLayout(hash_columns=1, grouped=self.usage.grouped, buckets=buckets)

    @property
    def clusters(self) -> KeepsOne:
        return KeepsOne(self.usage, verified=True)

    @property
    def indexed(self) -> Indexed:
        return Indexed(
            layout=self.layout,
            file=INDEX_FILE,
            datatrove_file=INDEX_PATTERN,
            tokenized=self.signer.tokenizers is not None,
            summaries=self.summaries,
        )

    @property
    def verification(self) -> Verification:
        return Verification(
            usage=self.usage,
            layout=self.layout,
            threshold=self.threshold,
            features=self.features,
            similarities=self._jaccard,
            estimates=self._estimate,
            # Under two language labels, one text may still have two different sets of shingles.
            identical_if_all_buckets=not self.usage.labelled,
            make_judge=self._make_judge,
        )

    def plan(self, stages: Stages) -> Stream:
        return self.verification.plan(stages, stages.sign(self.sign, self.layout, self.count_keys))

    def sign(self, documents: Documents, threads: int = 1) -> Rows:
        return key_rows(documents, self.layout, self._hashes, threads)

    def count_keys(self, documents: Documents, keys: Rows) -> Counter[str]:
        empty = int(documents.present.sum()) - keys.shape[1]
        return Counter(too_short=empty + int((keys[-1, :, 0] & np.uint64(1)).sum()))

    def features(self, documents: Documents, threads: int = 1) -> pa.ChunkedArray:
        """Each document's set of shingles, and that of each of its parts if it has several."""
        # An index's summaries were made of whole shingles, and are compared with whole ones.
        encode = (lambda sets: sets) if self.usage.has_index else _shortened
        return documents.map_rows(partial(self._lists, encode), threads)

    def summaries(self, documents: Documents, threads: int = 1) -> pa.ChunkedArray:
        """A sketch of each of those sets, which an index stores to estimate similarity."""
        return documents.map_rows(partial(self._lists, _summarized), threads)

    def _lists(self, encode: Callable[[Ragged], Ragged], documents: Documents) -> pa.LargeListArray:
        wholes = encode(self.signer.shingle_sets(documents))
        if not (self.usage.by_parts and (chosen := have_parts(documents)).any()):
            return wholes.to_arrow()
        sets = part_sets(documents[np.flatnonzero(chosen)], self.signer)
        filled = sets.sizes > 0
        encoded = encode(sets.select(filled))
        parts = Ragged(encoded.values, encoded.starts[np.r_[0, filled.cumsum()]])
        return nested_lists(wholes, parts, chosen)

    def _make_judge(self, allocate: Allocate) -> Judge:
        buckets = self.signer.config.num_buckets
        kept = KeptDocuments(self.threshold, buckets, allocate)

        def judge(rows: Rows, features: Lists) -> tuple[Rows, NDArray[np.float64]]:
            keys = self.signer.band_hashes(_shortened(Ragged(*whole_sets(features))))
            return kept.judge(rows, keys[:, :, 0], features)

        return judge

    def _hashes(self, documents: Documents) -> tuple[Rows, Mask]:
        """Each document's hash in each bucket, and whether the document has any text to compare."""
        shingles = self.signer.shingles(documents)
        # The lowest bit of the whole text's key tells `count_keys` that the text has no shingle.
        whole = documents.digests()[:, 0] & ~np.uint64(1) | (shingles.sizes == 0)
        shingles = with_short_texts(shingles, documents)
        hashes = self.signer.band_hashes(shingles), whole[:, np.newaxis, np.newaxis]
        return np.concatenate(hashes, axis=1), shingles.sizes > 0

    def _jaccard(self, later: Lists, earlier: Lists) -> NDArray[np.float64]:
        return jaccard(later, earlier, self.threshold)

    def _estimate(self, later: Lists, summaries: Lists) -> NDArray[np.float64]:
        return estimate(later, summaries, self.threshold)


def _shortened(sets: Ragged) -> Ragged:
    """The sets with only the top bits of each shingle. Two that then agree both stay."""
    return Ragged(sets.values & TOP_BITS, sets.starts)


def _summarized(sets: Ragged) -> Ragged:
    return Ragged(*summarize(*sets))
