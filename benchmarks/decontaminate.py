"""`decontaminate` on one thread: beside datatrove's filter, beside `exact`, and at a million items.

Fails if a figure misses its target.
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from benchmarks.corpus import generate
from benchmarks.harness import ONE_THREAD, WARM_UP, fresh, load_texts, markdown, peak_bytes, timed

SAMPLE = 500  # documents for datatrove
ITEM_WORDS = 46  # as in a question of GSM8K
CHOICE_WORDS = 5
INSTRUCTION = (
    "Read the following problem with care, work through it one step at a time, and then give the "
    "final answer as a number on a line of its own."
)


def time_method(corpus, pairs, options):
    """Megabytes of text a second, once the table is made."""
    from daskdedup.dataframe.benchmarks import read_benchmarks
    from daskdedup.inputs.benchmark_sources import BenchmarkSource
    from daskdedup.methods.core.documents import Documents
    from daskdedup.methods.core.usage import Usage
    from daskdedup.methods.decontaminate import Decontaminate

    sources = {str(i): BenchmarkSource.of(str(i), pair) for i, pair in enumerate(pairs)}
    benchmarks, _ = read_benchmarks(sources)
    usage = Usage(benchmarks=tuple((each.name, each.items) for each in benchmarks))
    method = Decontaminate.of(None, usage, **options)
    table, documents = method.tabulate(benchmarks), Documents.of(load_texts(corpus))
    seconds, _ = timed(lambda: method.apply(documents, method.look_up(table, documents)))
    return documents.sizes.sum() / seconds / 1e6


def time_filter(corpus, pairs, ours):
    from datatrove.pipeline.decont.n_grams import NGramsDecontFilter

    import daskdedup.datatrove
    from support.decontamination import hits, write_index

    tasks = {
        i: [(None, item) for item in pq.read_table(path)[column].to_pylist()]
        for i, (path, column) in enumerate(pairs)
    }
    texts = load_texts(corpus, 1 if ours else max(len(load_texts(corpus)) // SAMPLE, 1))
    kind = daskdedup.datatrove.NGramsDecontFilter if ours else NGramsDecontFilter
    with TemporaryDirectory() as index:
        hits(step := kind(write_index(index, tasks)), WARM_UP)
        return texts.nbytes / timed(hits, step, texts.to_pylist())[0] / 1e6


def command(*arguments):
    """Its seconds of CPU, and the most gigabytes that it held."""
    line = [sys.executable, "-m", "daskdedup", *map(str, arguments), "--threads", "1", "--quiet"]
    with subprocess.Popen(line, env=os.environ | ONE_THREAD) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{arguments[0]} failed.")
    peak = peak_bytes(usage)
    return usage.ru_utime + usage.ru_stime, peak / 1e9


def drawn_texts(corpus, count, size, start=""):
    """Texts of `size` words, which are drawn from the corpus and follow any `start`."""
    words = pc.utf8_split_whitespace(load_texts(corpus, 4)).flatten()
    size -= len(start.split())
    drawn = words.take(np.random.default_rng(size).integers(len(words), size=count * size))
    space, start = (pa.scalar(each, words.type) for each in (" ", start))
    texts = pc.binary_join(pa.LargeListArray.from_arrays(np.arange(count + 1) * size, drawn), space)
    return pc.binary_join_element_wise(start, texts, space)


def write_items(corpus, path, count, instruction="", choices=0, size=ITEM_WORDS):
    """Items of `size` words in all: a `text` with any instruction first, and any `choices`."""
    columns = {"text": drawn_texts(corpus, count, size - choices * CHOICE_WORDS, instruction)}
    if choices:
        texts = drawn_texts(corpus, count * choices, CHOICE_WORDS)
        columns["choices"] = pa.LargeListArray.from_arrays(np.arange(count + 1) * choices, texts)
    pq.write_table(pa.table(columns), path)


def shared_phrase(corpus, work):
    """The speed on documents that all have an instruction, which few or all items have too."""
    documents, few, items = (work / f"{name}.parquet" for name in ("documents", "few", "items"))
    fresh(write_items, corpus, documents, 100_000, INSTRUCTION, 0, 2 * ITEM_WORDS)
    fresh(write_items, corpus, few, 100, INSTRUCTION)
    speeds = []
    for instruction in "", INSTRUCTION:
        fresh(write_items, corpus, items, 100_000, instruction)
        speeds.append(fresh(time_method, documents, [([few, items], "text")], {}))
    title = "On documents with the instruction of 100 of 100,100 items, and of all, MB/s"
    yield title, "{:.0f}, {:.0f}".format(*speeds), "0.7×", speeds[1] >= 0.7 * speeds[0]


def speeds(corpus, pairs):
    """Rows of a measure, its figure, its target, and whether it meets that."""
    theirs, ours = fresh(time_filter, corpus, pairs, False), fresh(time_method, corpus, pairs, {})
    least = min(250, 500 * theirs)
    preset = fresh(time_method, corpus, pairs, {"preset": "datatrove"})
    yield "The method, MB/s", f"{ours:.0f}", f"{least:.0f}", ours >= least
    yield "With the preset, MB/s", f"{preset:.0f}", "", True
    yield "The drop-in step, MB/s", f"{fresh(time_filter, corpus, pairs, True):.0f}", "", True
    yield "datatrove's filter, MB/s", f"{theirs:.2f}", "", True


def commands(corpus, pairs, gigabytes, work):
    fresh(generate, corpus, work / "corpus", gigabytes)
    flags = [word for pair in pairs for word in ("--benchmark", *pair)]
    ours, _ = command("decontaminate", work / "corpus", "-o", work / "clean", *flags)
    exact, _ = command("exact", work / "corpus", "-o", work / "exact")
    title = f"The command on {gigabytes:g} GB, and `exact`, s"
    yield title, f"{ours:.1f}, {exact:.1f}", "2×", ours <= 2 * exact
    kinds = {
        "": ("", 0),
        ", with four choices": ("", 4),
        ", with one instruction, all found": (INSTRUCTION, 0),
    }
    for count in 10**5, 10**6:
        for kind, (instruction, choices) in kinds.items():
            items, inputs = work / "items.parquet", [corpus]
            fresh(write_items, corpus, items, count, instruction, choices)
            inputs += [items] * bool(instruction)  # each of which holds the instruction
            benchmark = "--benchmark", items, "text,choices" if choices else "text"
            seconds, peak = command("decontaminate", *inputs, "--dry-run", *benchmark)
            yield f"{count:,} items{kind}: s, GB", f"{seconds:.1f}, {peak:.2f}", "2 GB", peak <= 2


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("corpus", help="a Parquet file with English in a column `text`")
    add("--benchmark", nargs=2, action="append", required=True, metavar=("PARQUET", "COLUMN"))
    add("--gigabytes", type=float, default=1, help="text for the whole command")
    options = parser.parse_args()
    pairs = list(map(tuple, options.benchmark))
    with TemporaryDirectory() as work:
        rows = [*speeds(options.corpus, pairs), *shared_phrase(options.corpus, Path(work))]
        rows += commands(options.corpus, pairs, options.gigabytes, Path(work))
    print(markdown(["Measure", "Result", "Target"], [row[:-1] for row in rows]))
    sys.exit(not all(row[-1] for row in rows))


if __name__ == "__main__":
    main()
