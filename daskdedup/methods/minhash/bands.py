"""How the buckets of a MinHash signature and their hashes relate to similarity."""

from daskdedup.errors import OptionError

MARGIN = 0.05  # recall is promised for pairs this far above the threshold
# The share of such pairs that may share no bucket. It is well under the 1% that is promised,
# because the members of a bucket are compared only with its first.
MISSED = 0.0015
MAX_BUCKETS = 40  # each costs a key in the shuffle and in an index
MAX_HASHES = 128


def match_chance(similarity: float, num_buckets: int, hashes_per_bucket: int) -> float:
    """The chance that two documents of this Jaccard similarity share a bucket."""
    return 1 - (1 - similarity**hashes_per_bucket) ** num_buckets


def midpoint(num_buckets: int, hashes_per_bucket: int) -> float:
    """The similarity at which half the pairs share a bucket."""
    return max(round(float((1 - 0.5 ** (1 / num_buckets)) ** (1 / hashes_per_bucket)), 2), 0.01)


def bands_for_recall(threshold: float) -> tuple[int, int]:
    """`num_buckets` and `hashes_per_bucket` that find nearly all pairs a little above `threshold`.

    Of all the choices that do, it takes the one with the most hashes in a bucket, since that
    proposes the fewest dissimilar pairs, and then the one with the fewest buckets.
    """
    similarity = min(threshold + MARGIN, (threshold + 1) / 2)
    for hashes in range(MAX_HASHES, 0, -1):
        for buckets in range(1, min(MAX_BUCKETS, MAX_HASHES // hashes) + 1):
            if (1 - similarity**hashes) ** buckets <= MISSED:
                return buckets, hashes
    return MAX_BUCKETS, 1


def bands_for_step(threshold: float, budget: int = 128, steps: int = 400) -> tuple[int, int]:
    """The `num_buckets` and `hashes_per_bucket` that best separate pairs at `threshold`.

    Their chance of a match is the nearest to 0 below the threshold and to 1 above it, measured at
    `steps` similarities. At most `budget` hashes are used in all.
    """
    if threshold == 1:
        raise OptionError(
            "Without verify, threshold must lie between 0 and 1, both excluded. "
            "For identical documents, use the exact method."
        )
    similarities = [(step + 0.5) / steps for step in range(steps)]

    def error(bands: tuple[int, int]) -> float:
        return sum(abs(match_chance(s, *bands) - (s > threshold)) for s in similarities)

    candidates = [(b, h) for b in range(1, budget + 1) for h in range(1, budget // b + 1)]
    return min(candidates, key=error)
