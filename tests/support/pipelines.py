"""datatrove's pipelines, built from its steps or ours, and everything that they leave behind."""

import json
import random
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import pyarrow as pa
import pyarrow.parquet as pq
from datatrove.executor import LocalPipelineExecutor
from datatrove.pipeline.decont import n_grams
from datatrove.pipeline.dedup import minhash, sentence_dedup
from datatrove.pipeline.readers import ParquetReader
from datatrove.pipeline.writers import JsonlWriter
from datatrove.utils.logging import logger

from daskdedup import datatrove as drop_in
from daskdedup.datatrove.sizes import DatatroveSizes
from daskdedup.stored.records import RecordReadSizes
from support.texts import docstrings

logger.disable("datatrove")

theirs = SimpleNamespace(**vars(minhash) | vars(sentence_dedup) | vars(n_grams))
TASKS = 3
WORKERS = 2  # a bucket, or finders

# With these, a small corpus crosses every boundary that a large one does.
SMALL = DatatroveSizes(
    reads=RecordReadSizes(local_bytes=200, least_bytes=100),
    batch_characters=5000,
    spool_bytes=2000,
    verdicts_at_once=7,
)


def with_small_sizes(name):
    kind = getattr(drop_in, name)
    if name.endswith("Config"):
        return kind
    assert kind._sizes == DatatroveSizes()
    return type(name, (kind,), {"_sizes": SMALL})


ours = SimpleNamespace(**{name: with_small_sizes(name) for name in drop_in.__all__})


@cache
def month(number):
    """Texts with copies and near copies, some of them shared with the other months."""
    rng = random.Random(number)
    texts = list(docstrings(100)[number * 25 :][:50])
    footer = "\nRead more on our site.\nAll rights are reserved.\n\nWrite to us. We answer, mostly."
    while len(texts) < 95:
        text = rng.choice(texts)
        texts.append(rng.choice([text, f"{text} See also.", f"  Né: {text}", text + footer]))
    texts += [None, "", "", "blue whale", "blue whale"]
    rng.shuffle(texts)
    return tuple(texts)


def save(texts, folder, files=5):
    """Write more files than there are tasks, and return the folder."""
    for number in range(files):
        rows = range(number, len(texts), files)
        table = {"id": [str(row) for row in rows], "text": [texts[row] for row in rows]}
        Path(folder).mkdir(parents=True, exist_ok=True)
        pq.write_table(pa.table(table), f"{folder}/{number * 5}.parquet")  # "10" sorts before "5"
    return folder


def execute(folder, name, tasks, *steps):
    LocalPipelineExecutor(list(steps), tasks, workers=1, logging_dir=f"{folder}/logs/{name}").run()


def writer(folder):
    return JsonlWriter(str(folder), compression=None)


def run_minhash(stages, corpus, folder, config, language="eng", cluster=None, **buckets):
    """`stages` has five makers of steps, `ours` or `theirs`. The last builds an index."""
    first, second, third, fourth, fifth = stages
    signed, paired, clustered = (f"{folder}/{name}" for name in ("signed", "paired", "clustered"))
    count, reader = config.num_buckets, ParquetReader(str(corpus))
    cluster = {"save_cluster_id": True, "save_cluster_size": True} if cluster is None else cluster
    marks = cluster.get("save_cluster_id", False), cluster.get("save_cluster_size", False)
    execute(folder, 1, TASKS, reader, first.MinhashDedupSignature(signed, config, language))
    step = second.MinhashDedupBuckets(signed, paired, config=config, **buckets)
    execute(folder, 2, count * WORKERS, step)
    execute(folder, 3, 1, third.MinhashDedupCluster(paired, clustered, config, **cluster))
    step = fourth.MinhashDedupFilter(clustered, writer(f"{folder}/removed"), *marks)
    execute(folder, 4, TASKS, reader, step, writer(f"{folder}/kept"))
    execute(folder, 5, count, fifth.MinhashBuildIndex(signed, f"{folder}/built", "all", config))
    return folder


def run_sentences(stages, corpus, folder, config, language="eng", finders=WORKERS, index=None):
    """`stages` has four makers of steps. The last builds an index."""
    first, second, third, fourth = stages
    signed, found, reader = f"{folder}/signed", f"{folder}/found", ParquetReader(str(corpus))
    step = first.SentenceDedupSignature(signed, finders, config, language)
    execute(folder, 1, TASKS, reader, step)
    execute(folder, 2, finders, second.SentenceFindDedups(signed, found, index, config))
    step = third.SentenceDedupFilter(found, config, writer(f"{folder}/removed"), language)
    execute(folder, 3, TASKS, reader, step, writer(f"{folder}/kept"))
    execute(folder, 4, 1, fourth.SentenceDedupBuildIndex(signed, f"{folder}/built", "all", config))
    return folder


def contents(folder):
    """The bytes of every file but the logs, and the statistics of every task but for its times."""
    found = {}
    for path in filter(Path.is_file, Path(folder).rglob("*")):
        name = path.relative_to(folder).as_posix()
        if not name.startswith("logs/"):
            found[name] = path.read_bytes()
        elif path.parent.name == "stats":
            found[name] = [(step["name"], step["stats"]) for step in json.loads(path.read_text())]
    return found
