"""Precision and recall of MinHash against labels, counted over pairs of documents.

The corpus is a Parquet file with the columns `text` and `cluster`, where duplicates share a value.
"""

import argparse
from collections import Counter
from math import comb

import pyarrow.parquet as pq

import daskdedup
from benchmarks.harness import markdown


def pairs(labels):
    return sum(comb(size, 2) for size in Counter(labels).values())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    table = pq.read_table(parser.parse_args().corpus)
    truth, rows = table["cluster"].to_pylist(), []
    for threshold in (0.5, 0.7, 0.9, None):
        index = daskdedup.MinHashDedup(threshold=threshold)
        index.add(table["text"])
        found = index.representatives()
        right = pairs(zip(found, truth, strict=True))
        bands = f"{index.config.num_buckets} × {index.config.hashes_per_bucket}"
        rates = (f"{right / max(pairs(labels), 1):.3f}" for labels in (found, truth))
        rows.append([threshold or "none (datatrove's default)", bands, *rates])
    print(markdown(["`threshold`", "Buckets × hashes", "Precision", "Recall"], rows))


if __name__ == "__main__":
    main()
