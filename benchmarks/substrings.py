"""`daskdedup substrings` beside a suffix array, and on ten times the input.

    python -m benchmarks.substrings CORPUS.parquet [--only speed|growth|repeats]

Fails if it is not 5 times as fast as pydivsufsort by CPU time, needs more than 2 GB of memory or
more scratch space than the text takes, or ten times the input takes twelve times the CPU time.
It needs Linux, where /proc shows the scratch files, which have no names.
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

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from benchmarks.corpus import generate
from benchmarks.harness import fresh, load_texts, markdown, peak_bytes

SAMPLE_GIGABYTES = 0.4  # the suffix array and its LCP take 13 times the text's memory
FILE_DOCUMENTS = 20_000
# The cache would count as scratch data, and would save only the smaller corpus its last pass.
NO_CACHE = {"DASK_DASKDEDUP__CACHE_SPARE": "1000PB"}


class Run(NamedTuple):
    text: int
    cut: float
    cpu: float
    seconds: float
    memory: int
    scratch: int

    @property
    def cells(self):
        times = f"{self.cpu:.1f} s", f"{self.seconds:.0f} s"
        sizes = f"{self.memory / 1e9:.2f} GB", f"{self.scratch / self.text:.0%}"
        return f"{self.text / 1e9:.2f} GB", f"{self.cut:.0%}", *times, *sizes


def scratch_bytes(pid, folder):
    total = 0
    with suppress(OSError):  # files close, and the process ends
        for link in Path(f"/proc/{pid}/fd").iterdir():
            total += link.stat().st_size if os.readlink(link).startswith(folder) else 0
    return total


def run(source, *options):
    with TemporaryDirectory() as folder, TemporaryDirectory() as scratch:
        summary = Path(folder, "summary.json")
        command = ["substrings", source, "-o", f"{folder}/out", "--quiet", "--summary", summary]
        start, most = time.perf_counter(), 0
        process = subprocess.Popen(
            [sys.executable, "-m", "daskdedup", *command, "--threads", "2", *options],
            env=os.environ | NO_CACHE | {"DASK_TEMPORARY_DIRECTORY": scratch},
        )
        while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
            most = max(most, scratch_bytes(process.pid, scratch))
            time.sleep(0.02)
        _, status, usage = ended
        if status:
            sys.exit(f"daskdedup substrings failed on {source}.")
        [step] = json.loads(summary.read_text())["steps"]
        text, cpu = step["bytes_in"], usage.ru_utime + usage.ru_stime
        cut, seconds = 1 - step["bytes_kept"] / text, time.perf_counter() - start
        return Run(text, cut, cpu, seconds, peak_bytes(usage), most)


def suffix_array_seconds(source):
    from pydivsufsort import divsufsort, kasai

    data = load_texts(source).buffers()[2].to_pybytes()
    start = time.process_time()
    kasai(data, divsufsort(data))
    return time.process_time() - start


def speed(corpus):
    with TemporaryDirectory() as folder:
        fresh(generate, corpus, f"{folder}/all", SAMPLE_GIGABYTES)
        command = ["minhash", f"{folder}/all", "-o", f"{folder}/left", "--quiet"]
        subprocess.run([sys.executable, "-m", "daskdedup", *command], check=True)
        ours, theirs = run(f"{folder}/left"), fresh(suffix_array_seconds, f"{folder}/left")
    print(
        f"{ours.text / 1e6:.0f} MB after minhash: {ours.cpu:.1f} s of CPU, and {theirs:.1f} s for "
        f"pydivsufsort's suffix array and LCP: {theirs / ours.cpu:.1f}×\n",
        flush=True,
    )
    return theirs >= 5 * ours.cpu


def pieces(corpus, size):
    """The corpus's text, cut at spaces into pieces of about so many bytes."""
    texts = load_texts(corpus)
    data = texts.buffers()[2]
    spaces = np.flatnonzero(np.frombuffer(data, np.uint8) == ord(" "))
    cuts = np.unique(spaces[spaces.searchsorted(np.arange(0, spaces[-1], size))])
    return pa.LargeStringArray.from_buffers(len(cuts) - 1, pa.py_buffer(cuts), data)


def write_chains(folder, count, *pools):
    """Each document is one piece from each pool, drawn at random."""
    rng, nothing = np.random.default_rng(0), pa.scalar("", pa.large_string())
    for first in range(0, count, FILE_DOCUMENTS):
        rows = min(FILE_DOCUMENTS, count - first)
        parts = [pool.take(rng.integers(0, len(pool), rows)) for pool in pools]
        table = pa.table({"text": pc.binary_join_element_wise(*parts, nothing)})
        pq.write_table(table, Path(folder, f"{first:09}.parquet"), row_group_size=2000)


def one_passage(corpus, folder, documents):
    short = pieces(corpus, 40)
    write_chains(folder, documents, *[short] * 3, pieces(corpus, 800)[:1], *[short] * 3)


def recombined(corpus, folder, documents):
    """The worst case for scratch space: all repeats, in pieces just over `min_bytes`."""
    write_chains(folder, documents, *[pieces(corpus, 620)] * 8)


def runs(_, folder, documents):
    for number in range(documents):
        pq.write_table(pa.table({"text": ["a" * 10**8]}), Path(folder, f"{number:03}.parquet"))


def tenfold(corpus, cases):
    """Each case is a name, what writes its corpus, and two sizes."""
    rows, passed = [], True
    for name, write, sizes in cases:
        found = []
        for size in sizes:
            with TemporaryDirectory() as folder:
                fresh(write, corpus, folder, size)
                found.append(run(folder))
            rows.append([name.format(size), *found[-1].cells])
            print(*rows[-1], sep="  ", file=sys.stderr, flush=True)
        passed &= all(each.memory <= 2e9 and each.scratch <= each.text for each in found)
        passed &= found[1].cpu <= 12 * found[0].cpu
    print(markdown(["Corpus", "Text", "Cut", "CPU", "Time", "Memory", "Scratch"], rows))
    return passed


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", help="a Parquet file of real text, in a column `text`")
    parser.add_argument("--gigabytes", type=float, default=10)
    parser.add_argument("--only", choices=["speed", "growth", "repeats"])
    arguments = parser.parse_args()
    corpus, size = arguments.corpus, arguments.gigabytes
    repeats = [
        ("One passage in {:,} documents", one_passage, (100_000, 1_000_000)),
        ("Pieces of 620 bytes, shuffled", recombined, (20_000, 200_000)),
        ("Runs of one byte, 100 MB each", runs, (1, 10)),
    ]
    parts = {
        "speed": lambda: speed(corpus),
        "growth": lambda: tenfold(corpus, [("Generated", generate, (size / 10, size))]),
        "repeats": lambda: tenfold(corpus, repeats),
    }
    passed = [part() for name, part in parts.items() if arguments.only in (None, name)]
    sys.exit(not all(passed))


if __name__ == "__main__":
    main()
