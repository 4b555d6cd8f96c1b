"""Whole commands by CPU time, beside datatrove and beside the floor: one copy of the corpus.

    python -m benchmarks.command CORPUS.parquet [--gigabytes N] [--sample N]

Fails if a command misses its target, or if the preset keeps other documents than datatrove.
"""

import argparse
import json
import os
import shlex
import subprocess
import sys
import time
from importlib.metadata import version
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import NamedTuple

from benchmarks.corpus import generate
from benchmarks.harness import RUNS, figure, fresh, markdown, peak_bytes

PRESET = "minhash --preset datatrove"
FOUR_METHODS = "run --step exact --step minhash --step lines --step sentences"
WEB_CRAWLS = "run --step exact --step minhash --step lines --step substrings"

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
COPY_GZIP = """
import pathlib, shutil, sys
from isal import igzip
for path in pathlib.Path(sys.argv[1]).iterdir():
    with igzip.open(path) as source, igzip.open(f"{sys.argv[2]}-{path.name}", "wb") as target:
        shutil.copyfileobj(source, target, 2**22)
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
    peak = peak_bytes(used)
    return Usage(used.ru_utime + used.ru_stime, peak / 1e9)


def medians(*commands):
    """The commands take turns, so that a slow minute costs them all alike."""
    rounds = [[usage(*each) for each in commands] for _ in range(RUNS)]
    return [Usage(*map(median, zip(*runs, strict=True))) for runs in zip(*rounds, strict=True)]


def command(line, source):
    return "-m", "daskdedup", *shlex.split(line), source, "--quiet", "--threads=2", "-o"


def write_jsonl(source, target, codec, file_rows=2**31):
    import pyarrow as pa
    import pyarrow.parquet as pq
    from isal import igzip

    Path(target).mkdir()
    for path in Path(source).iterdir():
        rows = pq.read_table(path).to_pylist()
        for start in range(0, len(rows), file_rows):
            name = f"{target}/{path.stem}-{start:09}.jsonl.{codec}"
            with igzip.open(name, "wb") if codec == "gz" else pa.output_stream(name) as stream:
                for row in rows[start : start + file_rows]:
                    stream.write(f"{json.dumps(row, ensure_ascii=False)}\n".encode())


def write_sample(source, target, documents):
    import pyarrow.dataset as ds
    import pyarrow.parquet as pq

    table = ds.dataset(source).head(documents)
    table = table.set_column(0, "id", table["id"].cast("string"))  # datatrove would drop a 0
    Path(target).mkdir()
    pq.write_table(table, f"{target}/sample.parquet")


def run_datatrove(source, folder):
    """Its four stages, as one task in this process."""
    from datatrove.executor import LocalPipelineExecutor
    from datatrove.pipeline.dedup import minhash
    from datatrove.pipeline.readers import ParquetReader
    from datatrove.pipeline.writers import ParquetWriter
    from datatrove.utils.logging import logger

    logger.disable("datatrove")
    signed, paired, clustered = (f"{folder}/{name}" for name in ("signed", "paired", "clustered"))
    keep = minhash.MinhashDedupFilter(clustered)
    stages = [
        ([ParquetReader(source), minhash.MinhashDedupSignature(signed)], 1),
        ([minhash.MinhashDedupBuckets(signed, paired)], minhash.MinhashConfig().num_buckets),
        ([minhash.MinhashDedupCluster(paired, clustered)], 1),
        ([ParquetReader(source), keep, ParquetWriter(f"{folder}/kept")], 1),
    ]
    for number, (steps, tasks) in enumerate(stages):
        LocalPipelineExecutor(steps, tasks, 1, f"{folder}/logs/{number}").run()


def time_datatrove(source, sample):
    """Its seconds a document, without start-up, on the first documents."""
    import pyarrow.parquet as pq

    with TemporaryDirectory() as folder:
        seconds = {}
        for name, documents in {"warm-up": 2, "few": 2, "many": sample}.items():
            write_sample(source, f"{folder}/{name}", documents)
            start = time.process_time()
            run_datatrove(f"{folder}/{name}", f"{folder}/theirs-{name}")
            seconds[name] = time.process_time() - start
        preset = command(PRESET, f"{folder}/many")
        subprocess.run([sys.executable, *preset, f"{folder}/ours"], check=True)
        ours, theirs = (pq.read_table(f"{folder}/{n}")["id"] for n in ("ours", "theirs-many/kept"))
    if ours.to_pylist() != theirs.to_pylist():
        sys.exit("The preset keeps other documents than datatrove.")
    return (seconds["many"] - seconds["few"]) / (sample - 2)


def compare(corpus, gigabytes, sample):
    """A table, and the targets that were missed."""
    with TemporaryDirectory() as folder:
        parquet, zstd, gzip, few = (f"{folder}/{name}" for name in ("parquet", "zst", "gz", "few"))
        documents = fresh(generate, corpus, parquet, gigabytes)
        fresh(write_jsonl, parquet, zstd, "zst")
        fresh(write_jsonl, parquet, gzip, "gz")
        fresh(write_sample, parquet, few, 100)
        floor, default, preset, four, zstd_floor, on_zstd, on_few = medians(
            ("-c", COPY_PARQUET, parquet),
            *(command(line, parquet) for line in ("minhash", PRESET, FOUR_METHODS)),
            ("-c", COPY_ZSTD, zstd),
            *(command("minhash", source) for source in (zstd, few)),
        )
        gzip_floor, on_gzip = medians(("-c", COPY_GZIP, gzip), command(WEB_CRAWLS, gzip))
        theirs = documents * fresh(time_datatrove, parquet, min(sample or documents, documents))
    rows = [
        ("pyarrow copies the Parquet files", floor, floor),
        ("`minhash`", default, floor),
        ("`minhash --preset datatrove`", preset, floor),
        ("`exact`, `minhash`, `lines` and `sentences` in one `run`", four, floor),
        ("pyarrow decompresses and compresses `.jsonl.zst`", zstd_floor, zstd_floor),
        ("`minhash` on `.jsonl.zst`", on_zstd, zstd_floor),
        ("ISA-L decompresses and compresses `.jsonl.gz`", gzip_floor, gzip_floor),
        ("`exact`, `minhash`, `lines` and `substrings` on `.jsonl.gz`", on_gzip, gzip_floor),
    ]
    cells = [
        (title, figure(own.seconds), f"{own.seconds / copy.seconds:.1f}×", f"{own.gigabytes:.2f}")
        for title, own, copy in rows
    ]
    table = markdown([f"On {gigabytes:g} GB", "CPU seconds", "Of a copy", "Peak GB"], cells)
    targets = {
        "minhash": default.seconds <= 2.3 * floor.seconds,
        "minhash, against the preset's time": default.seconds <= preset.seconds,
        "minhash, against the preset's memory": default.gigabytes <= 1.1 * preset.gigabytes,
        "the preset, against datatrove": theirs >= 60 * preset.seconds,
        "four methods": four.seconds <= 6 * floor.seconds,
        "minhash on .jsonl.zst": on_zstd.seconds <= 2.4 * zstd_floor.seconds,
        "four methods on .jsonl.gz": on_gzip.seconds <= 3.6 * gzip_floor.seconds,
        "minhash on 100 rows": on_few.seconds <= 1,
    }
    text = (
        f"{table}\ndatatrove {version('datatrove')} needs {figure(theirs)} s for its four stages: "
        f"{figure(theirs / default.seconds)} times as long as `minhash`, and "
        f"{figure(theirs / preset.seconds)} times as long as the preset. "
        f"On 100 rows, `minhash` takes {on_few.seconds:.1f} s.\n"
    )
    return text, [name for name, met in targets.items() if not met]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", help="a Parquet file of real text, in a column `text`")
    parser.add_argument("--gigabytes", type=float, default=1)
    parser.add_argument("--sample", type=int, default=3000, help="documents for datatrove")
    text, missed = compare(**vars(parser.parse_args()))
    print(text)
    sys.exit("\n".join(f"Missed: {each}." for each in missed) or 0)


if __name__ == "__main__":
    main()
