"""Very many short documents through `minhash`, on two threads. Fails above 4 GB of memory."""

import argparse
import sys
from tempfile import TemporaryDirectory

from benchmarks.corpus import generate_short
from benchmarks.harness import fresh, markdown
from benchmarks.scale import THREADS, run

RULES = {"default": [], "datatrove": ["--preset", "datatrove"]}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", help="a Parquet file of real text, in a column `text`")
    parser.add_argument("--millions", type=float, default=100, help="documents (default: 100)")
    parser.add_argument("--rules", nargs="+", choices=RULES, default=list(RULES))
    given, rows, passed = parser.parse_args(), [], True
    documents = int(given.millions * 1e6)
    with TemporaryDirectory() as folder:
        fresh(generate_short, given.corpus, folder, documents)
        for rule in given.rules:
            result = run("minhash", folder, *THREADS, *RULES[rule])
            passed &= result.peak <= 4 and result.summary["documents_in"] == documents
            removed = 1 - result.summary["documents_out"] / documents
            cells = f"{result.cpu:.0f} s", f"{result.peak:.2f} GB", f"{result.scratch:.1f} GB"
            rows.append([rule, f"{documents:,}", f"{removed:.0%}", *cells])
            print(*rows[-1], sep="  ", file=sys.stderr, flush=True)
    print(markdown(["Rule", "Documents", "Removed", "CPU time", "Memory", "Scratch disk"], rows))
    sys.exit(not passed)


if __name__ == "__main__":
    main()
