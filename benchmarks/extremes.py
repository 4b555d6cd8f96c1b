"""Corpora of awkward shapes: CPU time and peak memory, on two threads.

Fails on a wrong count, above 2 GB of memory, or if ten times the size takes twelve times the time.
"""

import argparse
import gzip
import json
import sys
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from benchmarks.corpus import random_rows
from benchmarks.harness import fresh, load_texts, markdown
from benchmarks.scale import METHODS, THREADS, run


def save(folder, texts, name="corpus", **options):
    pq.write_table(pa.table({"text": texts}), f"{folder}/{name}.parquet", **options)


def copies(source, folder, count):
    text = next(text for text in load_texts(source).to_pylist() if 900 < len(text) < 1100)
    save(
        folder,
        pa.DictionaryArray.from_arrays(np.zeros(count, np.int32), [text]),
        store_schema=False,
    )


def one_template(source, folder, count):
    """Pages of 250 shared words and 200 of their own, so any two are 0.38 similar."""
    texts = load_texts(source)
    template, space = random_rows(texts, 1, 250)[0], pa.scalar(" ", pa.large_string())
    for seed in range(1, count // 50_000 + 1):
        bodies = random_rows(texts, 50_000, 200, seed)
        pages = pc.binary_join_element_wise(template, bodies, space)
        save(folder, pages, f"{seed:03}", row_group_size=2000)


def short_rows(source, folder, count):
    save(folder, random_rows(load_texts(source), count, 10))


def huge_row_group(source, folder, count):
    """Rows of about 1 MB, each twice, beside small files."""
    texts = load_texts(source)
    chunks = [
        random_rows(texts, 50, 125_000, seed).cast(pa.string()) for seed in range(count // 100)
    ]
    save(folder, pa.chunked_array(chunks * 2), row_group_size=count, write_batch_size=8)
    for seed in range(5):
        save(folder, random_rows(texts, 2, 100, count + seed), f"small-{seed}")


def one_gzip(source, folder, count):
    """Rows of about 8 kB, each twice."""
    rows = random_rows(load_texts(source), count // 2, 1000)
    with gzip.open(f"{folder}/corpus.jsonl.gz", "wt", compresslevel=1) as file:
        for _ in range(2):
            file.writelines(json.dumps({"text": row.as_py()}) + "\n" for row in rows)


def long_documents(source, folder, size):
    save(folder, ["x" * size, "!?" * (size // 2), "\n" * size, "a. " * (size // 3)])


# A title, a maker and its size, the methods to run, and the documents that MinHash must keep.
CASES = [
    ("100,000 copies of a 1 kB text", copies, 100_000, ["minhash"], 1),
    ("A million copies of a 1 kB text", copies, 1_000_000, METHODS, 1),
    ("100,000 pages of one template, 4 kB each", one_template, 100_000, ["minhash"], 100_000),
    ("A million pages of one template", one_template, 1_000_000, ["minhash"], 1_000_000),
    ("Three million rows of ten words", short_rows, 3_000_000, ["minhash"], 3_000_000),
    (
        "2,200 rows of 1 MB in one row group, beside small files",
        huge_row_group,
        2200,
        ["minhash"],
        1110,
    ),
    ("2.4 GB in one `.jsonl.gz`", one_gzip, 300_000, ["minhash"], 150_000),
    (
        "One word, punctuation, empty lines, tiny sentences: 1 MB each",
        long_documents,
        10**6,
        METHODS,
        4,
    ),
    ("The same, 10 MB each", long_documents, 10**7, METHODS, 4),
]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", help="a Parquet file of real text, in a column `text`")
    parser.add_argument("--only", default="", help="run the cases with this in their titles")
    arguments, rows, passed, seconds = parser.parse_args(), [], True, {}
    for title, make, size, methods, kept in CASES:
        if arguments.only not in title:
            continue
        with TemporaryDirectory() as folder:
            fresh(make, arguments.corpus, folder, size)
            runs = {method: run(method, folder, *THREADS) for method in methods}
        passed &= runs["minhash"].summary["documents_out"] == kept
        passed &= all(each.peak <= 2 for each in runs.values())
        seconds[make, size] = runs["minhash"].cpu
        passed &= seconds[make, size] <= 12 * seconds.get((make, size // 10), np.inf)
        cells = {name: f"{each.cpu:.0f} s, {each.peak:.2f} GB" for name, each in runs.items()}
        rows.append([title, *(cells.get(method, "") for method in METHODS)])
        print(*rows[-1], sep="  ", file=sys.stderr, flush=True)
    print(markdown(["Corpus", *(f"`{method}`" for method in METHODS)], rows))
    sys.exit(not passed)


if __name__ == "__main__":
    main()
