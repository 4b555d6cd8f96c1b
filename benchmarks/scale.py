"""Time and peak memory of each method's command, on a large corpus and on a tenth of it.

Fails if two threads need more than 2 GB, a worker more than 1.5 GB, ten times the input more than
twelve times the time, or two workers more than 1.4 times as long as two threads.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from benchmarks.corpus import generate
from benchmarks.harness import fresh, markdown, peak_bytes

METHODS = ["minhash", "exact", "sentences", "lines"]
THREADS = ["--threads", "2"]
WORKERS = ["--workers", "2", "--threads", "1", "--memory-limit", "1.5GB"]


class Run(NamedTuple):
    seconds: float
    peak: float  # gigabytes, in the largest process
    summary: dict
    cpu: float  # seconds
    scratch: float  # the most gigabytes in the nameless files of the first process


def scratch_bytes(pid):
    with suppress(OSError):  # a file was closed meanwhile
        files = [path.stat() for path in Path(f"/proc/{pid}/fd").iterdir()]
        return sum(file.st_size for file in files if not file.st_nlink)
    return 0


def run(method, source, *options):
    with TemporaryDirectory() as folder:
        summary = Path(folder, "summary.json")
        command = [method, source, "-o", f"{folder}/out", "--quiet", "--summary", summary]
        start = time.perf_counter()
        process = subprocess.Popen([sys.executable, "-m", "daskdedup", *command, *options])
        scratch = 0
        while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
            scratch = max(scratch, scratch_bytes(process.pid))
            time.sleep(0.1)
        _, status, usage = ended
        seconds, cpu = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
        if status:
            sys.exit(f"daskdedup {method} failed on {source}.")
        peak = peak_bytes(usage) / 1e9
        return Run(seconds, peak, json.loads(summary.read_text()), cpu, scratch / 1e9)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", help="a Parquet file of real text, in a column `text`")
    parser.add_argument("--gigabytes", type=float, default=10)
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=METHODS)
    arguments = parser.parse_args()
    size, rows, passed = arguments.gigabytes, [], True
    with TemporaryDirectory() as small, TemporaryDirectory() as large:
        fresh(generate, arguments.corpus, small, size / 10)
        print(f"{fresh(generate, arguments.corpus, large, size):,} documents\n", flush=True)
        for method in arguments.methods:
            tenth, whole = run(method, small, *THREADS), run(method, large, *THREADS)
            workers = run(method, large, *WORKERS)
            counts = [each.summary["steps"][0] for each in (whole, workers)]
            passed &= counts[0]["bytes_kept"] == counts[1]["bytes_kept"]
            growth = whole.seconds / tenth.seconds
            passed &= whole.peak <= 2 and workers.peak <= 1.5 and growth <= 12
            passed &= workers.seconds <= 1.4 * whole.seconds
            removed = 1 - counts[0]["bytes_kept"] / counts[0]["bytes_in"]
            cells = [
                f"{each.seconds:.0f} s, {each.peak:.2f} GB" for each in (tenth, whole, workers)
            ]
            rows.append([f"`{method}`", f"{removed:.0%}", *cells[:2], f"{growth:.1f}×", cells[2]])
            print(*rows[-1], sep="  ", file=sys.stderr, flush=True)
    header = ["Method", "Text removed", f"{size / 10:g} GB, two threads"]
    header += [f"{size:g} GB, two threads", "Time grows", f"{size:g} GB, two workers"]
    print(markdown(header, rows))
    sys.exit(not passed)


if __name__ == "__main__":
    main()
