"""What lost workers and a killed command cost a job that has a work folder.

Fails if the output differs, if the workers read over 1.3 times the partitions of a calm run, or if
the second try after a kill at 90% takes a quarter of a whole run. The clock is the job's CPU time,
so that other work on the machine does not matter.
"""

import argparse
import subprocess
import sys
import threading
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import dask
import psutil
import pyarrow.parquet as pq
from xxhash import xxh3_128_hexdigest

from benchmarks.corpus import generate
from benchmarks.harness import fresh, markdown
from daskdedup import Job

KILL_EVERY = 3  # seconds, of both workers


def cpu_seconds(*processes):
    return sum(sum(each.cpu_times()[:2]) for each in processes)


def digest(folder):
    files = sorted(Path(folder).glob("*.parquet"))
    assert sum(pq.read_metadata(file).num_rows for file in files)
    return [(file.name, xxh3_128_hexdigest(file.read_bytes())) for file in files]


def on_cluster(corpus, killing):
    """The kills, the partitions read, and the output's digest."""
    from support.cluster import Cluster, ReadLog

    with TemporaryDirectory() as folder, Cluster() as cluster:
        cluster.client.register_plugin(log := ReadLog(f"{folder}/reads"))
        kills, ended = 0, threading.Event()

        def kill():
            nonlocal kills
            last = cpu_seconds(*cluster.workers)
            while killing and not ended.wait(0.05):
                if cpu_seconds(*cluster.workers) - last >= 2 * KILL_EVERY:
                    cluster.replace_oldest_worker()
                    kills, last = kills + 1, cpu_seconds(*cluster.workers)

        (killer := threading.Thread(target=kill)).start()
        try:
            with dask.config.set(scheduler=cluster.client):
                Job(corpus, ["minhash"], output=f"{folder}/out", work_dir=f"{folder}/work").run()
        finally:
            ended.set()
            killer.join()
        return kills, log.take(), digest(f"{folder}/out")


def command(corpus, folder, kill_after=float("inf")):
    """The CPU seconds that it took."""
    line = ["minhash", corpus, "-o", f"{folder}/out", "--work-dir", f"{folder}/work", "--quiet"]
    process = psutil.Process(
        (child := subprocess.Popen([sys.executable, "-m", "daskdedup", *line])).pid
    )
    while process.status() != psutil.STATUS_ZOMBIE:
        if cpu_seconds(process) >= kill_after:
            child.kill()
        time.sleep(0.02)
    seconds = cpu_seconds(process)
    assert bool(child.wait()) == (seconds >= kill_after) == (kill_after < float("inf"))
    return seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", help="a Parquet file of real text, in a column `text`")
    parser.add_argument("--gigabytes", type=float, default=2)
    given = parser.parse_args()
    with TemporaryDirectory() as folder:
        fresh(generate, given.corpus, corpus := f"{folder}/corpus", given.gigabytes)
        whole = command(corpus, f"{folder}/whole")
        command(corpus, f"{folder}/killed", kill_after=0.9 * whole)
        again = command(corpus, f"{folder}/killed")
        (_, calm, first), (kills, reads, second) = (fresh(on_cluster, corpus, k) for k in (0, 1))
        same = digest(f"{folder}/whole/out") == digest(f"{folder}/killed/out") == first == second
    rows = [
        (f"{kills} workers killed: partitions read", calm, reads, f"{reads / calm:.2f}"),
        ("Killed at 90%: CPU seconds", f"{whole:.1f}", f"{again:.1f}", f"{again / whole:.2f}"),
    ]
    print(markdown(["", "Undisturbed", "Disturbed, or the second try", "Ratio"], rows))
    print("The outputs are the same." if same else "The outputs differ.")
    sys.exit(not (same and kills and reads <= 1.3 * calm and again < whole / 4))


if __name__ == "__main__":
    main()
