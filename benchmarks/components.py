"""`minhash` on the revisions of one page, which all lie in one component.

    python -m benchmarks.components [--revisions N]

Fails if ten times the revisions take over twelve times the CPU time, or if it needs over 2 GB.
"""

import argparse
import sys
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.command import command, usage
from benchmarks.harness import figure, fresh, markdown

WORDS, FILE_ROWS = 400, 20_000
SHAPES = {"An edit history": 40, "A chain": 1}  # from how many recent revisions the next is made


def write(folder, count, recent):
    import pyarrow as pa
    import pyarrow.parquet as pq

    from support.revisions import revisions

    texts = map(" ".join, revisions(count, WORDS, recent))
    for start in range(0, count, FILE_ROWS):
        table = pa.table({"text": list(islice(texts, FILE_ROWS))})
        pq.write_table(table, Path(folder, f"{start:09}.parquet"), row_group_size=2000)


def measure(count, recent):
    with TemporaryDirectory() as folder:
        fresh(write, folder, count, recent)
        return usage(*command("minhash", folder))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--revisions", type=int, default=1_000_000)
    count, rows, failed = parser.parse_args().revisions, [], False
    for name, recent in SHAPES.items():
        small, large = measure(count // 10, recent), measure(count, recent)
        growth = large.seconds / small.seconds
        rows.append((name, figure(large.seconds), f"{growth:.1f}×", f"{large.gigabytes:.2f}"))
        failed |= growth > 12 or large.gigabytes > 2
    print(markdown([f"{count:,} revisions", "CPU seconds", "Of a tenth", "Peak GB"], rows))
    sys.exit(failed)


if __name__ == "__main__":
    main()
