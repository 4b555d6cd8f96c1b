"""Whole commands by CPU time, beside the least that any tool must do: copy the corpus once.

    python -m benchmarks.floor CORPUS.parquet [--gigabytes N]

Every figure is that of a whole process, start-up included. Fails if a command misses its target.
"""

import argparse
import os
import shlex
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from benchmarks.corpus import generate
from benchmarks.harness import fresh, markdown

ROUNDS = 3  # of which the fastest counts
FOUR_METHODS = "run --step exact --step minhash --step lines --step sentences"

COPY_PARQUET = """
import pathlib, sys, pyarrow.parquet as pq
for path in pathlib.Path(sys.argv[1]).iterdir():
    file = pq.ParquetFile(path)
    options = {"use_dictionary": False, "write_statistics": False}
    with pq.ParquetWriter(f"{sys.argv[2]}-{path.name}", file.schema_arrow, **options) as writer:
        for group in range(file.num_row_groups):
            writer.write_table(file.read_row_group(group, use_threads=False))
"""
COPY_ZSTD = """
import pathlib, sys, pyarrow as pa
for path in pathlib.Path(sys.argv[1]).iterdir():
    with pa.input_stream(path) as source, pa.output_stream(f"{sys.argv[2]}-{path.name}") as target:
        while block := source.read_buffer(2**22):
            target.write(block)
"""


class Usage(NamedTuple):
    seconds: float  # of CPU time
    gigabytes: float  # at the peak


def usage(*arguments):
    """Of Python with these arguments, and then a path to write to."""
    with TemporaryDirectory() as folder:
        process = subprocess.Popen([sys.executable, *arguments, f"{folder}/out"])
        _, status, used = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{shlex.join(arguments)} failed.")
    peak = used.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Usage(used.ru_utime + used.ru_stime, peak / 1e9)


def command(line, source):
    return "-m", "daskdedup", *shlex.split(line), source, "--quiet", "--threads=2", "-o"


def in_turns(*calls):
    """Taking turns gives each the same share of whatever else the machine is doing."""
    rounds = [[usage(*call) for call in calls] for _ in range(ROUNDS)]
    return map(min, zip(*rounds, strict=True))


def convert(source, target, few):
    """The corpus as `.jsonl.zst` files, and its first 100 rows as Parquet."""
    import json

    import pyarrow as pa
    import pyarrow.parquet as pq

    Path(target).mkdir()
    for path in sorted(Path(source).iterdir(), reverse=True):
        table = pq.read_table(path)
        with pa.output_stream(f"{target}/{path.stem}.jsonl.zst") as stream:
            for row in table.to_pylist():
                stream.write(f"{json.dumps(row, ensure_ascii=False)}\n".encode())
    pq.write_table(table[:100], few)


def compare(corpus, gigabytes):
    """A table, and the targets that were missed."""
    with TemporaryDirectory() as folder:
        parquet, zstd, few = (f"{folder}/{name}" for name in ("parquet", "zstd", "few.parquet"))
        fresh(generate, corpus, parquet, gigabytes)
        fresh(convert, parquet, zstd, few)
        floor, default, preset, four, zstd_floor, on_zstd, on_few = in_turns(
            ("-c", COPY_PARQUET, parquet),
            command("minhash", parquet),
            command("minhash --preset datatrove", parquet),
            command(FOUR_METHODS, parquet),
            ("-c", COPY_ZSTD, zstd),
            command("minhash", zstd),
            command("minhash", few),
        )
    rows = [
        ("pyarrow copies the Parquet files", floor, floor),
        ("`minhash`", default, floor),
        ("`minhash --preset datatrove`", preset, floor),
        ("`exact`, `minhash`, `lines` and `sentences` in one `run`", four, floor),
        ("pyarrow decompresses and compresses `.jsonl.zst`", zstd_floor, zstd_floor),
        ("`minhash` on `.jsonl.zst`", on_zstd, zstd_floor),
    ]
    cells = [
        (title, f"{own.seconds:.1f}", f"{own.seconds / copy.seconds:.1f}×", f"{own.gigabytes:.2f}")
        for title, own, copy in rows
    ]
    table = markdown([f"On {gigabytes:g} GB", "CPU seconds", "Of a copy", "Peak GB"], cells)
    targets = {
        "minhash": default.seconds <= 2.4 * floor.seconds,
        "minhash, against the preset's time": default.seconds <= preset.seconds,
        "minhash, against the preset's memory": default.gigabytes <= 1.1 * preset.gigabytes,
        "four methods": four.seconds <= 6 * floor.seconds,
        "minhash on .jsonl.zst": on_zstd.seconds <= 2.4 * zstd_floor.seconds,
        "minhash on 100 rows": on_few.seconds <= 1,
    }
    text = f"{table}\nOn 100 rows, `minhash` takes {on_few.seconds:.2f} s.\n"
    return text, [name for name, met in targets.items() if not met]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", help="a Parquet file of real text, in a column `text`")
    parser.add_argument("--gigabytes", type=float, default=1)
    text, missed = compare(**vars(parser.parse_args()))
    print(text)
    sys.exit("\n".join(f"Missed: {each}." for each in missed) or 0)


if __name__ == "__main__":
    main()
