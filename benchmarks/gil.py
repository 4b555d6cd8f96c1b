"""The share of a whole job's CPU time for which it holds the GIL, start-up aside.

Fails if the threads that the command puts in one process would keep it over 75% busy.
"""

import argparse
import signal
import sys
import time
from tempfile import TemporaryDirectory

import dask

from benchmarks.corpus import generate
from benchmarks.harness import fresh, markdown
from benchmarks.kernels import gil_sampler
from benchmarks.scale import METHODS
from daskdedup import Job
from daskdedup.cli.compute import THREADS_A_PROCESS

LIMIT = 0.75


def measure(step, small, corpus):
    """On one thread, where a sample of the timer is a sample of the job."""
    samples, held = gil_sampler()
    with TemporaryDirectory() as folder, dask.config.set(scheduler="sync", num_workers=1):
        Job(small, [step], output=f"{folder}/warm").run()
        start = time.process_time()
        signal.setitimer(signal.ITIMER_PROF, 0.001, 0.001)
        Job(corpus, [step], output=f"{folder}/out").run()
        signal.setitimer(signal.ITIMER_PROF, 0)
        return time.process_time() - start, held.value / samples.value


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", help="a Parquet file of real text, in a column `text`")
    source = parser.parse_args().corpus
    with TemporaryDirectory() as folder:
        fresh(generate, source, folder, 1)
        shares = {method: fresh(measure, method, source, folder) for method in METHODS}
    rows = [(f"`{name}`", f"{cpu:.0f} s", f"{share:.1%}") for name, (cpu, share) in shares.items()]
    print(markdown(["1 GB", "CPU time", "GIL held"], rows))
    sys.exit(max(share for _, share in shares.values()) * THREADS_A_PROCESS > LIMIT)


if __name__ == "__main__":
    main()
