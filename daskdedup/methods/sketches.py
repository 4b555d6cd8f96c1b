"""The steps of checked MinHash: shingles, band keys, exact and estimated similarity, the decision.

Shingles, sets and summaries are each two arrays: document i has `values[starts[i]:starts[i + 1]]`.
"""

from _daskdedup.clusters.ordered import keep_in_order
from _daskdedup.sketches.bands import band_keys
from _daskdedup.sketches.sets import distinct, jaccard
from _daskdedup.sketches.shingles import shingle
from _daskdedup.sketches.summaries import estimate, summarize

__all__ = [
    "band_keys",
    "bands_for_recall",
    "distinct",
    "estimate",
    "jaccard",
    "keep_in_order",
    "shingle",
    "summarize",
]

MARGIN = 0.05  # recall is promised for pairs this far above the threshold
MISSED = 0.0015  # well under the 1% promised, as a bucket's members only meet its first
MAX_BUCKETS = 40  # each costs a key in the shuffle and in an index
MAX_HASHES = 128


def bands_for_recall(threshold: float) -> tuple[int, int]:
    """`num_buckets` and `hashes_per_bucket` that find nearly all pairs a little above `threshold`.

    It takes the longest bands that can, since they propose the fewest dissimilar pairs, and then
    the fewest of them.
    """
    similarity = min(threshold + MARGIN, (threshold + 1) / 2)
    for hashes in range(MAX_HASHES, 0, -1):
        for buckets in range(1, min(MAX_BUCKETS, MAX_HASHES // hashes) + 1):
            if (1 - similarity**hashes) ** buckets <= MISSED:
                return buckets, hashes
    return MAX_BUCKETS, 1
