"""Very many short documents, on two threads. Fails on a wrong count, or above 4 GB of memory."""

import argparse
import sys
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.corpus import generate_short
from benchmarks.harness import fresh, markdown
from benchmarks.scale import THREADS, run


def copies(_, folder, documents):
    texts = pa.DictionaryArray.from_arrays(np.zeros(documents, np.int8), ["Page not found"])
    pq.write_table(pa.table({"text": texts}), f"{folder}/copies.parquet", store_schema=False)


# The maker of the corpus, the command, and the range of the share that it must keep.
CASES = {
    "default": (generate_short, ["minhash"], (0.65, 0.75)),
    "datatrove": (generate_short, ["minhash", "--preset", "datatrove"], (0.65, 0.75)),
    "copies": (copies, ["exact"], (0, 1e-6)),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", help="a Parquet file of real text, in a column `text`")
    parser.add_argument("--millions", type=float, default=100, help="documents (default: 100)")
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    given, rows, passed = parser.parse_args(), [], True
    documents = int(given.millions * 1e6)
    for name in given.cases:
        make, (method, *options), (least, most) = CASES[name]
        with TemporaryDirectory() as folder:
            fresh(make, given.corpus, folder, documents)
            result = run(method, folder, *THREADS, *options)
        kept = result.summary["documents_out"]
        passed &= result.peak <= 4 and least < kept / documents <= most
        cells = f"{result.cpu:.0f} s", f"{result.peak:.2f} GB", f"{result.scratch:.1f} GB"
        rows.append([name, f"{documents:,}", f"{kept:,}", *cells])
        print(*rows[-1], sep="  ", file=sys.stderr, flush=True)
    print(markdown(["Case", "Documents", "Kept", "CPU time", "Memory", "Scratch disk"], rows))
    sys.exit(not passed)


if __name__ == "__main__":
    main()
