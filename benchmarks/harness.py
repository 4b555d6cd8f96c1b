"""What every benchmark needs: a fresh process, a clock, the texts and a table."""

import gc
import os
import pickle
import resource
import subprocess
import sys
import time
from importlib import import_module
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

ROOT = Path(__file__).parent.parent
QUIET = {
    "DO_NOT_TRACK": "1",
    "SCARF_NO_ANALYTICS": "true",
    "DAFT_ANALYTICS_ENABLED": "0",
    "DAFT_PROGRESS_BAR": "0",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "ORT_DISABLE_TELEMETRY": "1",
    "TQDM_DISABLE": "1",
}
# Loads the tokenizer and the Unicode tables before the clock starts.
WARM_UP = ["One. Two, three. Four and five, and six: ça va. Seven!\nEight."] * 8
RUNS = 3  # of a measure that is short enough for noise to matter, of which the median counts
ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "RAYON_NUM_THREADS": "1"}


def fresh(function, *arguments, python=sys.executable, **keywords):
    """Call a module-level function in a new process, where no cache is warm."""
    module = sys.modules[function.__module__].__spec__.name
    with TemporaryDirectory() as folder:
        exchange = Path(folder, "call")
        exchange.write_bytes(pickle.dumps((module, function.__name__, arguments, keywords)))
        imports = {"PYTHONPATH": f"{ROOT}{os.pathsep}{ROOT / 'tests'}"}
        environment = os.environ | QUIET | ONE_THREAD | imports
        subprocess.run([python, "-m", __spec__.name, exchange], env=environment, check=True)
        return pickle.loads(exchange.read_bytes())


def fresh_median(function, *arguments):
    return median(fresh(function, *arguments) for _ in range(RUNS))


def timed(function, *arguments, **keywords):
    """The seconds that a call takes, and its result.

    BENCH_CLOCK=cpu counts this process's CPU time, for work on one thread of a busy machine.
    """
    clock = time.process_time if os.environ.get("BENCH_CLOCK") == "cpu" else time.perf_counter
    gc.collect()  # or a pass over all that was imported may fall within the call
    start = clock()
    result = function(*arguments, **keywords)
    return clock() - start, result


def peak_bytes(usage=None):
    """The most memory that this process has held, or the one whose `usage` is given.

    On Linux that is at least what its parent held, so a parent must leave all data to `fresh`.
    """
    peak = (usage or resource.getrusage(resource.RUSAGE_SELF)).ru_maxrss
    return peak if sys.platform == "darwin" else 1024 * peak


def load_texts(corpus, step=1):
    """Every `step`-th text of a Parquet file or folder, without nulls, as one Arrow array."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    texts = pq.read_table(corpus, columns=["text"])["text"].cast(pa.large_string()).drop_null()
    return texts.take(pa.array(range(0, len(texts), step))).combine_chunks()


def figure(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:#.3g}"


def markdown(header, rows):
    """A table whose first column is a name, and whose others are figures."""
    rule = ["---"] + ["--:"] * (len(header) - 1)
    return "".join(f"| {' | '.join(map(str, row))} |\n" for row in [header, rule, *rows])


if __name__ == "__main__":
    exchange = Path(sys.argv[1])
    module, name, arguments, keywords = pickle.loads(exchange.read_bytes())
    result = getattr(import_module(module), name)(*arguments, **keywords)
    exchange.write_bytes(pickle.dumps(result))
