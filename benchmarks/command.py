"""`daskdedup minhash --preset datatrove` beside datatrove's four stages, on two cores each."""

import subprocess
import sys
import time
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow.dataset as ds
import pyarrow.parquet as pq

from benchmarks.corpus import generate
from benchmarks.harness import fresh
from benchmarks.methods import Comparison

CORES = 2


def daskdedup(source, output, scheduler):
    command = [Path(sys.executable).with_name("daskdedup"), "minhash", source, "-o", output]
    start = time.perf_counter()
    subprocess.run([*command, "--preset=datatrove", scheduler, str(CORES), "--quiet"], check=True)
    return time.perf_counter() - start


def datatrove(source, folder):
    from datatrove.executor import LocalPipelineExecutor
    from datatrove.pipeline.dedup import minhash
    from datatrove.pipeline.readers import ParquetReader
    from datatrove.pipeline.writers import ParquetWriter
    from datatrove.utils.logging import logger

    logger.disable("datatrove")
    signed, paired, clustered = (f"{folder}/{name}" for name in ("signed", "paired", "clustered"))
    keep = minhash.MinhashDedupFilter(clustered)
    stages = [
        ([ParquetReader(source), minhash.MinhashDedupSignature(signed)], CORES),
        ([minhash.MinhashDedupBuckets(signed, paired)], minhash.MinhashConfig().num_buckets),
        ([minhash.MinhashDedupCluster(paired, clustered)], 1),
        ([ParquetReader(source), keep, ParquetWriter(f"{folder}/kept")], CORES),
    ]
    start = time.perf_counter()
    for number, (steps, tasks) in enumerate(stages):
        logs = f"{folder}/logs/{number}"
        LocalPipelineExecutor(steps, tasks, CORES, logs, start_method="fork").run()
    return time.perf_counter() - start


def write_sample(corpus, folder, documents):
    """The first documents, in a file for each core."""
    table = ds.dataset(corpus).head(documents)
    table = table.set_column(0, "id", table["id"].cast("string"))  # datatrove would drop a 0
    Path(folder).mkdir()
    share = -(-len(table) // CORES)
    for core in range(CORES):
        pq.write_table(table.slice(core * share, share), f"{folder}/{core}.parquet")
    return len(table)


def ids(folder):
    return sorted(map(int, pq.read_table(folder, columns=["id"])["id"].to_pylist()))


def compare(source, gigabytes, sample):
    with TemporaryDirectory() as folder:
        corpus = f"{folder}/corpus"
        total = fresh(generate, source, corpus, gigabytes)
        threads = daskdedup(corpus, f"{folder}/threads", "--threads") / total * 1e6
        workers = daskdedup(corpus, f"{folder}/workers", "--workers") / total * 1e6

        # On a sample, datatrove's start-up would count for too much. So it is taken off.
        few = write_sample(corpus, f"{folder}/few", CORES)
        many = write_sample(corpus, f"{folder}/many", CORES * sample or total)
        idle, busy = (
            fresh(datatrove, f"{folder}/{name}", f"{folder}/datatrove-{name}")
            for name in ("few", "many")
        )
        daskdedup(f"{folder}/many", f"{folder}/ours", "--threads")
        if ids(f"{folder}/ours") != ids(f"{folder}/datatrove-many/kept"):
            raise SystemExit("The command keeps other documents than datatrove.")
        if ids(f"{folder}/workers") != ids(f"{folder}/threads"):
            raise SystemExit("The command keeps other documents on workers than on threads.")

    name, theirs = f"The preset on {gigabytes:g} GB", (busy - idle) / (many - few) * 1e6
    yield Comparison(
        f"{name}, two threads", threads, f"datatrove {version('datatrove')}", theirs, 60
    )
    yield Comparison(f"{name}, two workers", workers, "two threads", threads, 1 / 1.4)
