"""How the buckets of a MinHash signature and their hashes relate to similarity."""

from daskdedup.errors import OptionError


def match_chance(similarity: float, num_buckets: int, hashes_per_bucket: int) -> float:
    """The chance that two documents of this Jaccard similarity share a bucket."""
    return 1 - (1 - similarity**hashes_per_bucket) ** num_buckets


def bands_for_step(threshold: float, budget: int = 128, steps: int = 400) -> tuple[int, int]:
    """The buckets and hashes whose chance of a match is nearest to a step at `threshold`."""
    if not 0 < threshold < 1:
        raise OptionError(
            f"threshold must lie between 0 and 1, both excluded, not {threshold}. "
            "For identical documents, use the exact method."
        )
    similarities = [(step + 0.5) / steps for step in range(steps)]

    def error(bands: tuple[int, int]) -> float:
        return sum(abs(match_chance(s, *bands) - (s > threshold)) for s in similarities)

    candidates = [(b, h) for b in range(1, budget + 1) for h in range(1, budget // b + 1)]
    return min(candidates, key=error)
