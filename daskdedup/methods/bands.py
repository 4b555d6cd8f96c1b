"""How the buckets of a MinHash signature and their hashes relate to similarity."""

from daskdedup.errors import OptionError

MARGIN = 0.05  # recall is promised for pairs this far above the threshold
MISSED = 0.0015  # well under the 1% promised, as a bucket's members only meet its first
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

    It takes the longest bands that can, since they propose the fewest dissimilar pairs, and then
    the fewest of them.
    """
    similarity = min(threshold + MARGIN, (threshold + 1) / 2)
    for hashes in range(MAX_HASHES, 0, -1):
        for buckets in range(1, min(MAX_BUCKETS, MAX_HASHES // hashes) + 1):
            if (1 - similarity**hashes) ** buckets <= MISSED:
                return buckets, hashes
    return MAX_BUCKETS, 1


def bands_for_step(threshold: float, budget: int = 128, steps: int = 400) -> tuple[int, int]:
    """The buckets and hashes whose chance of a match is nearest to a step at `threshold`."""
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
