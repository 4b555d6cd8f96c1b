"""`semantic` on generated vectors beside faiss, and its model on prompts and on web pages.

    python -m benchmarks.semantic [--rows N] [--peers PYTHON]
        [--prompts FILE COLUMN] [--pages FILE COLUMN]

PYTHON must have faiss-cpu. Each FILE is a Parquet file, whose COLUMN is embedded.
Fails if the command finds under 98% of what brute force removes, needs over 2 GB, takes over 15
times the CPU of a tenth of the rows, or twice that of faiss, or if the model embeds under 150
prompts a second.
"""

import argparse
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.command import command, usage
from benchmarks.harness import figure, fresh, markdown

THRESHOLD, FILE_ROWS = 0.95, 50_000
LINE = "semantic --vector-column vector"
QUERIES = 20_000  # that faiss is timed on. Its search takes the same time for each row


def write(folder, count, crowd):
    """Write vectors in families, or a `crowd` of nearly equal ones. Returns each row's family."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    from support.vectors import Families, column

    families = Families(count)
    for start in range(0, count, FILE_ROWS):
        vectors = families.vectors(start, start + FILE_ROWS)
        if crowd:
            vectors = families.vectors(0, 1) + vectors / 20
        table = pa.table({"vector": column(vectors)})
        path = Path(folder, f"{start:09}.parquet")
        pq.write_table(table, path, row_group_size=10_000, use_dictionary=False)
    return families.family


def read(folder):
    import pyarrow.parquet as pq

    for path in sorted(Path(folder).iterdir()):
        lists = pq.read_table(path)["vector"].combine_chunks()
        yield np.asarray(lists.flatten()).reshape(len(lists), -1)


def removed_by_brute_force(folder, family):
    """Only the rows of one family can match, so each family is searched alone."""
    from support.vectors import brute_force

    shared = np.bincount(family)[family] > 1
    masks = np.split(shared, range(FILE_ROWS, len(family), FILE_ROWS))
    vectors = np.concatenate([each[mask] for each, mask in zip(read(folder), masks, strict=True)])
    order, removed = family[shared].argsort(kind="stable"), np.zeros(len(vectors), bool)
    for rows in np.split(order, np.flatnonzero(np.diff(family[shared][order])) + 1):
        removed[rows] = brute_force(vectors[rows], THRESHOLD)
    return np.flatnonzero(shared)[removed]


def removed_by_us(folder):
    import daskdedup as dedup

    marked = dedup.semantic(dedup.read(folder), vector_column="vector", mark=True)
    return np.flatnonzero(~marked["semantic_keep"].compute().to_numpy(bool))


def run_faiss(folder, count, expected, recall):
    """The CPU seconds of IndexIVFFlat with the fewest probes that reach `recall`, and those probes.

    A row of `expected` counts as found if the index gives any earlier match for it. Reading the
    files, deciding and writing are not timed.
    """
    import faiss

    rng, cells = np.random.default_rng(0), int(2 * count**0.5)
    queries = rng.permutation(count)[:QUERIES]
    sample, probed = [], np.empty((len(queries), 384), np.float32)
    for start, vectors in zip(range(0, count, FILE_ROWS), read(folder), strict=True):
        sample.append(vectors[: 40 * cells * FILE_ROWS // count + 1].copy())
        here = (queries >= start) & (queries < start + FILE_ROWS)
        probed[here] = vectors[queries[here] - start]
    index = faiss.index_factory(384, f"IVF{cells},Flat", faiss.METRIC_INNER_PRODUCT)
    building = cpu(index.train, np.concatenate(sample))[0]
    building += sum(cpu(index.add, vectors)[0] for vectors in read(folder))
    for index.nprobe in 1, 2, 3, 4, 6, 8, 12, 16, 24, 32:
        seconds, (bounds, _, found) = cpu(index.range_search, probed, THRESHOLD)
        asking = queries.repeat(np.diff(bounds).astype(int))
        reached = np.isin(np.intersect1d(queries, expected), asking[found < asking]).mean()
        if reached >= recall:
            break
    return building + seconds * count / len(queries), index.nprobe, reached


def cpu(function, *arguments):
    start = time.process_time()
    result = function(*arguments)
    return time.process_time() - start, result


def texts_a_second(path, column, count):
    """The rate of the whole step on one thread, once the model is loaded."""
    import dask
    import pyarrow.parquet as pq

    import daskdedup as dedup

    texts = pq.read_table(path)[column].unique()[:count].to_pylist()
    with dask.config.set(num_workers=1):
        dedup.semantic(["Load the model."])
        return len(texts) / cpu(dedup.semantic, texts)[0]


def measure(count, crowd, peers=None):
    """The command's usage, its share of brute force's removals, and what `run_faiss` gives."""
    with TemporaryDirectory() as folder:
        family = fresh(write, folder, count, crowd)
        used = usage(*command(LINE, folder))
        expected = np.arange(1, count) if crowd else fresh(removed_by_brute_force, folder, family)
        recall = np.isin(expected, fresh(removed_by_us, folder)).mean()
        print(count, used, recall, file=sys.stderr, flush=True)
        theirs = peers and fresh(run_faiss, folder, count, expected, recall, python=peers)
        return used, recall, theirs


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=2_000_000)
    parser.add_argument("--peers", metavar="PYTHON")
    parser.add_argument("--prompts", nargs=2, metavar=("FILE", "COLUMN"))
    parser.add_argument("--pages", nargs=2, metavar=("FILE", "COLUMN"))
    given, rows, failed = parser.parse_args(), [], False
    for name, count, crowd in (
        ("in families", given.rows, False),
        ("nearly equal", given.rows // 2, True),
    ):
        small, _, _ = measure(count // 10, crowd)
        large, recall, theirs = measure(count, crowd, not crowd and given.peers)
        growth = large.seconds / small.seconds
        cells = figure(large.seconds), f"{growth:.1f}×", f"{large.gigabytes:.2f}", f"{recall:.2%}"
        rows.append((f"{count:,} {name}", *cells))
        failed |= growth > 15 or large.gigabytes > 2 or recall < 0.98
        if theirs:
            seconds, probes, reached = theirs
            rows.append((f"faiss, {probes} probes", figure(seconds), "", "", f"{reached:.2%}"))
            failed |= large.seconds > 2 * seconds
    print(markdown(["Vectors", "CPU seconds", "Of a tenth", "Peak GB", "Found"], rows))
    if given.prompts:
        print(f"{figure(rate := fresh(texts_a_second, *given.prompts, 3000))} prompts a second")
        failed |= rate < 150
    if given.pages:
        print(f"{figure(fresh(texts_a_second, *given.pages, 100))} pages a second")
    sys.exit(bool(failed))


if __name__ == "__main__":
    main()
