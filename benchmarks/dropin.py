"""datatrove's own pipelines, Parquet in and out, with its steps and with the drop-in steps.

Fails if a ratio misses its target, or if the two write different files.
"""

import argparse
import sys
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.harness import fresh, load_texts, markdown, timed

OURS, THEIRS = "daskdedup.datatrove", "datatrove.pipeline.dedup"
TASKS = 4
TINY = 2 * TASKS  # documents, in a run that shows what a pipeline costs before any text


def minhash(steps, reader, writer, folder):
    signed, paired, clustered = (f"{folder}/{name}" for name in ("signed", "paired", "clustered"))
    yield TASKS, [reader, steps.MinhashDedupSignature(signed)]
    yield steps.MinhashConfig().num_buckets, [steps.MinhashDedupBuckets(signed, paired)]
    yield 1, [steps.MinhashDedupCluster(paired, clustered)]
    yield TASKS, [reader, steps.MinhashDedupFilter(clustered), writer]


def sentences(steps, reader, writer, folder):
    signed, found = f"{folder}/signed", f"{folder}/found"
    yield TASKS, [reader, steps.SentenceDedupSignature(signed, config=steps.SentDedupConfig())]
    yield 1, [steps.SentenceFindDedups(signed, found)]
    yield TASKS, [reader, steps.SentenceDedupFilter(found), writer]


def floor(steps, reader, writer, folder):
    """What both pipelines leave to datatrove: two reads and a write, with their statistics."""
    yield TASKS, [reader]
    yield TASKS, [reader, writer]


PIPELINES = {"minhash": minhash, "sentences": sentences, "floor": floor}


def run(pipeline, module, source, folder):
    from datatrove.executor import LocalPipelineExecutor
    from datatrove.pipeline.readers import ParquetReader
    from datatrove.pipeline.writers import ParquetWriter

    ends = ParquetReader(str(source)), ParquetWriter(f"{folder}/kept")
    for stage, (tasks, steps) in enumerate(
        PIPELINES[pipeline](import_module(module), *ends, folder)
    ):
        LocalPipelineExecutor(steps, tasks, workers=1, logging_dir=f"{folder}-logs/{stage}").run()


def time_pipeline(pipeline, module, work, name):
    """The seconds for the corpus `name`, and for the tiny one, once the modules are loaded."""
    from loguru import logger

    logger.disable("")
    output = f"{work}/{pipeline}-{module}"
    run(pipeline, module, work / "tiny", f"{output}-warm-{name}")
    fixed, _ = timed(run, pipeline, module, work / "tiny", f"{output}-tiny-{name}")
    return timed(run, pipeline, module, work / name, f"{output}-{name}")[0], fixed


def time_finder(module, work):
    step = import_module(module).SentenceFindDedups
    signed = f"{work}/sentences-{OURS}-whole/signed"
    step(f"{work}/sentences-{OURS}-tiny-whole/signed", f"{work}/warm-{module}").run()
    return timed(step(signed, f"{work}/found-{module}").run)[0]


def save(texts, folder):
    import pyarrow as pa
    import pyarrow.parquet as pq

    folder.mkdir()
    table = pa.table({"id": list(map(str, range(len(texts)))), "text": texts})
    size = -(-len(table) // TASKS)
    for task in range(TASKS):
        pq.write_table(table.slice(task * size, size), folder / f"{task}.parquet")
    return texts.nbytes


def check_equal(ours, theirs):
    def contents(folder):
        return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}

    if contents(ours) != contents(theirs):
        sys.exit(f"{ours.name}: the files differ from datatrove's.")


def compare(corpus, sample, work):
    """Rows of a name, datatrove's seconds, ours, and the least ratio that counts as a success."""
    texts = load_texts(corpus)
    save(texts[:TINY], work / "tiny")
    scale, name = save(texts, work / "whole"), "sample" if sample else "whole"
    scale /= save(load_texts(corpus, max(len(texts) // (sample or len(texts)), 1)), work / "sample")
    for title, pipeline, target in (("MinHash", "minhash", 25), ("Sentences", "sentences", 40)):
        seconds, fixed = fresh(time_pipeline, pipeline, THEIRS, work, name)
        ours, _ = fresh(time_pipeline, pipeline, OURS, work, "whole")
        if sample:
            fresh(time_pipeline, pipeline, OURS, work, name)
        check_equal(*(work / f"{pipeline}-{module}-{name}" for module in (OURS, THEIRS)))
        yield title, fixed + (seconds - fixed) * scale, ours, target
    theirs, ours = (fresh(time_finder, module, work) for module in (THEIRS, OURS))
    check_equal(work / f"found-{OURS}", work / f"found-{THEIRS}")
    yield "Sentences, stage 2 alone", theirs, ours, 30


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", help="a Parquet file or folder with a column `text`")
    parser.add_argument(
        "--sample", type=int, help="time datatrove on so many documents, and scale by bytes"
    )
    arguments = parser.parse_args()
    with TemporaryDirectory() as folder:
        results = list(compare(arguments.corpus, arguments.sample, Path(folder)))
        least, _ = fresh(time_pipeline, "floor", THEIRS, Path(folder), "whole")
    rows = [
        (title, f"{theirs:.2f}", f"{ours:.3f}", f"{theirs / ours:.0f}×", f"{target}×")
        for title, theirs, ours, target in results
    ]
    print(markdown(["Pipeline", "datatrove, s", "Drop-in, s", "Ratio", "Target"], rows))
    print(f"datatrove's reader and writer take {least:.2f} s of each whole pipeline.")
    sys.exit(any(theirs / ours < target for _, theirs, ours, target in results))


if __name__ == "__main__":
    main()
