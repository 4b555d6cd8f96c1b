"""What the checks of `decontaminate` share: the benchmarks, and a way to run it on texts."""

import dask.dataframe as dd
import pandas as pd
import pyarrow.parquet as pq

import daskdedup as dedup

# The columns of each benchmark's question and answer.
BENCHMARKS = {
    "gsm8k_test": ["question", "answer"],
    "humaneval": ["prompt", "canonical_solution"],
    "mmlu_slice": ["question", "answer"],
    "truthfulqa": ["question", "best_answer"],
}


def benchmarks_in(corpora):
    return {
        name: (corpora / f"benchmarks/{name}.parquet", each) for name, each in BENCHMARKS.items()
    }


def strings(value):
    if isinstance(value, list | dict):
        for each in value.values() if isinstance(value, dict) else value:
            yield from strings(each)
    elif isinstance(value, str):
        yield value


def texts_of(path, columns=None):
    return ["\n".join(strings(row)) for row in pq.read_table(path, columns=columns).to_pylist()]


def garbled(text):
    return " ".join(word if i % 10 else "blank" for i, word in enumerate(text.split(), 1))


def flagged(texts, benchmarks, **options):
    frame = dd.from_pandas(pd.DataFrame({"text": texts}), npartitions=2)
    marked = dedup.decontaminate(frame, benchmarks=benchmarks, mark=True, **options)
    return (~marked["decontaminate_keep"].compute()).tolist()
