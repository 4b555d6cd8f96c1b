"""What a partition costs, in jobs of many tiny ones, on threads and on a cluster.

Fails if ten times the partitions take over twelve times the CPU on threads or eleven times on a
cluster, or if one takes over 10 ms on threads.
"""

import argparse
import sys
import time
from hashlib import sha512
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa

import daskdedup as dedup
from benchmarks.harness import fresh, markdown, peak_bytes
from daskdedup.methods import METHODS

ROWS = 10
LIMIT = 0.010
LETTERS = str.maketrans("0123456789-", "abcdefghijk")


def texts_of(number):
    """The last of a partition's texts is also in partitions far away."""
    names = [*(f"{number}-{row}" for row in range(ROWS - 1)), f"{number * 7919 % 250}"]
    words = [name.translate(LETTERS) for name in names]
    return [" ".join(f"A{word} b{word} c{word} {end}{word}." for end in "xyz") for word in words]


def frame(**columns):
    return pd.DataFrame({k: pd.arrays.ArrowExtensionArray(pa.array(v)) for k, v in columns.items()})


def partition(number):
    return frame(text=texts_of(number))


def with_vectors(number):
    """As `partition`, with a vector for each text, since a model would take nearly all the time."""
    texts = texts_of(number)
    vectors = [np.frombuffer(sha512(text.encode()).digest(), np.int8) for text in texts]
    return frame(text=texts, vector=vectors)


def job(method, partitions, folder, **options):
    """Our readers would join such small files, so this is somebody else's frame."""
    make = with_vectors if method == "semantic" else partition
    with dask.config.set({"dataframe.convert-string": False}):
        docs = dd.from_map(make, range(partitions), meta=make(0), enforce_metadata=False)
    if method == "semantic":
        options["vector_column"] = "vector"
    if method == "url":
        options["column"] = "text"
    if method == "substrings":
        options["min_bytes"] = 50  # or no text would be long enough
    if method == "decontaminate":
        options["benchmarks"] = {"quiz": texts_of(1)}
    summary = dedup.write(getattr(dedup, method)(docs, **options), Path(folder, f"{partitions}"))
    assert summary["documents_in"] == ROWS * partitions


def on_threads(method, partitions):
    """The CPU seconds of a job, after a small one has loaded everything."""
    with TemporaryDirectory() as folder, dask.config.set(num_workers=2):
        job(method, 2, folder)
        start = time.process_time()
        job(method, partitions, folder)
        return time.process_time() - start


def on_cluster(method, partitions, with_work_dir):
    """The CPU seconds of all processes and the scheduler, its new memory, and the client's CPU."""
    from support.cluster import Cluster

    with TemporaryDirectory() as folder, Cluster() as cluster:
        options = {"work_dir": f"{folder}/work"} if with_work_dir else {}

        def readings():
            seconds = [sum(each.cpu_times()[:2]) for each in (cluster.scheduler, *cluster.workers)]
            peak = cluster.client.run_on_scheduler(peak_bytes)
            client = time.process_time()
            return np.array([client + sum(seconds), seconds[0], peak, client])

        with dask.config.set(scheduler=cluster.client):
            job(method, 8, folder, **options)
            before = readings()
            job(method, partitions, folder, **options)
            return (readings() - before).tolist()


def threads_table(methods, many):
    rows, passed = [], True
    for method in methods:
        tenth, whole = (fresh(on_threads, method, count) for count in (many // 10, many))
        passed &= whole <= 12 * tenth and whole <= LIMIT * many
        cells = f"{tenth:.1f} s", f"{whole:.0f} s", f"{whole / tenth:.1f}×"
        rows.append([f"`{method}`", *cells, f"{whole / many * 1e3:.1f} ms"])
        print(*rows[-1], sep="  ", file=sys.stderr, flush=True)
    print(markdown(["On threads", f"{many // 10:,}", f"{many:,}", "Grows", "A partition"], rows))
    return passed


def cluster_table(methods, many):
    rows, passed = [], True
    for method, kept in product(methods, (True, False)):
        tenth, *_ = fresh(on_cluster, method, many // 10, kept)
        whole, scheduler, memory, _ = fresh(on_cluster, method, many, kept)
        passed &= whole <= 11 * tenth
        cells = f"{tenth:.0f} s", f"{whole:.0f} s", f"{whole / tenth:.1f}×"
        each = f"{scheduler / many * 1e3:.1f} ms", f"{memory / many / 1e3:.0f} kB"
        rows.append([f"`{method}`, {'with' if kept else 'without'} `work_dir`", *cells, *each])
        print(*rows[-1], sep="  ", file=sys.stderr, flush=True)
    header = ["On two workers", f"{many // 10:,}", f"{many:,}", "Grows"]
    print(markdown([*header, "Scheduler's CPU a partition", "Its memory a partition"], rows))
    return passed


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", nargs="*", default=list(METHODS), metavar="METHOD")
    parser.add_argument("--cluster", nargs="*", default=["minhash"], metavar="METHOD")
    parser.add_argument("--partitions", type=int, default=20_000, help="a quarter on the cluster")
    given = parser.parse_args()
    threads = threads_table(given.threads, given.partitions)
    sys.exit(not (cluster_table(given.cluster, given.partitions // 4) and threads))


if __name__ == "__main__":
    main()
