"""How many cores one scheduler keeps busy with `minhash` on 10 TB.

    python -m benchmarks.cores CORPUS.parquet [--partitions N]

It measures the workers' CPU time on two partitions of the size that 10 TB gets, and the
scheduler's on as many tiny partitions as 10 TB has. Fails if their ratio is under 1,000.
"""

import argparse
import sys
from tempfile import TemporaryDirectory

from benchmarks.corpus import generate
from benchmarks.harness import fresh, markdown
from benchmarks.partitions import on_cluster
from daskdedup.files.sizes import DEFAULT_SIZES

CORPUS_BYTES = 10**13
PARTITIONS = DEFAULT_SIZES.job_partitions


def on_workers(source, partitions):
    """The workers' CPU seconds for each of so many partitions, and their peak memory."""
    import dask

    from benchmarks.harness import peak_bytes
    from daskdedup import Job
    from support.cluster import Cluster
    from support.sizes import file_sizes

    with (
        TemporaryDirectory() as folder,
        Cluster() as cluster,
        file_sizes(job_partitions=partitions),
    ):
        before = sum(sum(each.cpu_times()[:2]) for each in cluster.workers)
        with dask.config.set(scheduler=cluster.client):
            job = Job(source, ["minhash"], output=f"{folder}/out")
            assert len(job.pipeline.corpora[0].partitions) == partitions
            job.run()
        seconds = sum(sum(each.cpu_times()[:2]) for each in cluster.workers) - before
        return seconds / partitions, max(cluster.client.run(peak_bytes).values())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", help="a Parquet file of real text, in a column `text`")
    parser.add_argument("--partitions", type=int, default=PARTITIONS)
    given = parser.parse_args()
    with TemporaryDirectory() as folder:
        fresh(generate, given.corpus, folder, 2 * CORPUS_BYTES / PARTITIONS / 1e9)
        worker, peak = fresh(on_workers, folder, 2)
    _, scheduler, memory, client = fresh(on_cluster, "minhash", given.partitions, False)
    cores = worker * given.partitions / scheduler
    rows = [
        ("A worker, for a partition of 667 MB", f"{worker:.1f} s", f"{peak / 1e9:.2f} GB"),
        (
            f"The scheduler, for {given.partitions:,}",
            f"{scheduler:.0f} s",
            f"{memory / 1e9:.2f} GB",
        ),
        ("The client, for as many", f"{client:.0f} s", ""),
    ]
    print(markdown(["", "CPU time", "Memory"], rows), f"One scheduler feeds {cores:,.0f} cores.")
    sys.exit(cores < 1000)


if __name__ == "__main__":
    main()
