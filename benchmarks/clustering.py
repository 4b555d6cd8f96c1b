"""Peak memory of the clustering stage, on simulated pairs. Fails above 48 bytes a document."""

import argparse
import sys

import numpy as np

from benchmarks.harness import fresh, markdown, peak_bytes, timed
from daskdedup.methods.clustering import cluster, thin

LIMIT = 48
REMOVED = 0.3
BUCKETS = 14
PARTITION = 100_000  # documents
CHUNK = 1_000_000  # pairs that are made at a time


def bucket_pairs(bucket, documents, size):
    """What a bucket finds among scattered clusters of `size`: all links in the first, then half."""
    random = np.random.default_rng(bucket)
    links = int(documents * REMOVED)
    for start in range(0, links, CHUNK):
        link = np.arange(start, min(start + CHUNK, links), dtype=np.uint64)
        link = link[random.random(len(link)) < 0.5] if bucket else link
        member = link + link // (size - 1)
        # A prime above any count of documents permutes them.
        places = np.column_stack([member, member + 1]) * np.uint64(2**32 - 5) % np.uint64(documents)
        yield np.sort(places // PARTITION << 40 | places % PARTITION)


def merged_pairs(buckets, documents, size):
    """Thin neighbouring buckets in a binary tree. One process holds every level at once."""
    if len(buckets) == 1:
        return list(bucket_pairs(buckets[0], documents, size))
    halves = buckets[: len(buckets) // 2], buckets[len(buckets) // 2 :]
    return [thin([part for half in halves for part in merged_pairs(half, documents, size)])]


def measure(documents, size):
    seconds, verdicts = timed(lambda: cluster(merged_pairs(range(BUCKETS), documents, size)))
    peak = peak_bytes()
    assert np.count_nonzero(verdicts[:, 0] != verdicts[:, 1]) == int(documents * REMOVED)
    return seconds, peak / documents


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--millions", type=float, default=100, help="documents (default: 100)")
    documents = int(parser.parse_args().millions * 1e6)
    # Clusters of two are the worst case: they have the most members for each removal.
    results = {size: fresh(measure, documents, size) for size in (2, 10)}
    rows = [(size, f"{seconds:.0f}", f"{peak:.1f}") for size, (seconds, peak) in results.items()]
    print(markdown(["Cluster size", "Seconds", "Peak bytes a document"], rows))
    sys.exit(any(peak > LIMIT for _, peak in results.values()))


if __name__ == "__main__":
    main()
