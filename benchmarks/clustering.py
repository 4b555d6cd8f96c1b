"""Peak memory of the ordered decision, on simulated pairs. Fails above 16 bytes a document.

It also decides under a limit of 4 bytes a document on memory that no file backs, so it must spill.
"""

import argparse
import resource
import sys
import time

import numpy as np
import psutil

from benchmarks.harness import fresh, markdown, peak_bytes
from daskdedup.engine.shuffle.mapping import allocate
from daskdedup.engine.shuffle.pages import Pages
from daskdedup.engine.shuffle.scratch import Scratch
from daskdedup.methods.core import components
from daskdedup.methods.minhash import chained

LIMIT, UNBACKED_LIMIT = 16, 4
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


def as_matches(pairs):
    """The rows of verified matches, in which each document's rank is its number."""
    return np.column_stack([pairs, pairs, np.ones((len(pairs), 2)).view(np.uint64)])


def stored_pairs(rule, documents):
    """On disk, as a job has them. Clusters of two have the most members for each removal."""
    store = Scratch(shared=True)
    if rule == "datatrove":
        blocks = (each for i in range(BUCKETS) for each in bucket_pairs(i, documents, 2))
        return Pages.write(store, ((0, block) for block in blocks), sort=False)
    blocks = (as_matches(pairs[:, ::-1]) for pairs in bucket_pairs(0, documents, 2))
    return Pages.write(store, Pages.write(store, ((0, b) for b in blocks)).sorted(), sort=False)


def decide_verified(matches, allocate):
    """Both of the single tasks, with the rulings between them on disk."""
    rulings = ((0, block) for block in components.rule(matches, allocate, reopen=True))
    stored = Pages.write(Scratch(shared=True), rulings, sort=False)
    return components.members(stored, allocate, marked=False)


def measure(rule, documents):
    pairs, start = stored_pairs(rule, documents), time.process_time()
    limit = psutil.Process().memory_info().data + max(UNBACKED_LIMIT * documents, 2**28)
    resource.setrlimit(resource.RLIMIT_DATA, (limit, limit))
    decide = chained.members if rule == "datatrove" else decide_verified
    removed = sum(np.count_nonzero(v[:, 0] != v[:, 1]) for v in decide(pairs, allocate))
    assert removed == int(documents * REMOVED)
    return time.process_time() - start, peak_bytes() / documents


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--millions", type=float, default=100, help="documents (default: 100)")
    documents = int(parser.parse_args().millions * 1e6)
    results = {rule: fresh(measure, rule, documents) for rule in ("default", "datatrove")}
    rows = [(rule, f"{cpu:.0f} s", f"{peak:.1f}") for rule, (cpu, peak) in results.items()]
    print(markdown(["Rule", "CPU time", "Peak bytes a document"], rows))
    sys.exit(any(peak > LIMIT for _, peak in results.values()))


if __name__ == "__main__":
    main()
