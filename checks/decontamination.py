"""Counts what `decontaminate` flags in real data, and compares the preset and the drop-in step with
the installed datatrove.

    python checks/decontamination.py CORPORA [--quick]

CORPORA holds web_en.parquet, and the files named below in benchmarks/ and tuning/. With --quick
datatrove gets a sample of each corpus, as it takes minutes for all.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import dask.dataframe as dd
import pandas as pd
import pyarrow.parquet as pq
from datatrove.pipeline.decont.n_grams import NGramsDecontFilter
from datatrove.utils.logging import logger

import daskdedup.dataframe as dedup
import daskdedup.datatrove as ours

sys.path.append(str(Path(__file__).parent.parent / "tests"))
from support.decontamination import hits, write_index

# The columns of each benchmark's question and answer.
BENCHMARKS = {
    "gsm8k_test": ["question", "answer"],
    "humaneval": ["prompt", "canonical_solution"],
    "mmlu_slice": ["question", "answer"],
    "truthfulqa": ["question", "best_answer"],
}
QUICK_CHARACTERS = 300_000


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


def lettered(row):
    return "\n".join([row["question"], *map("{}. {}".format, "ABCD", row["choices"])])


def cases(corpora):
    """A title, the documents, and the least and the most that may be flagged."""
    tuning, tests = corpora / "tuning", corpora / "benchmarks"
    questions = texts_of(tests / "gsm8k_test.parquet", ["question"])
    mmlu = list(map(lettered, pq.read_table(tests / "mmlu_slice.parquet").to_pylist()))
    code = texts_of(tuning / "codealpaca.parquet", ["instruction", "input", "output"])
    yield "GSM8K's training problems", texts_of(tuning / "gsm8k_train.parquet"), 0, 3
    yield "Code Alpaca", code, 0, 0
    yield "GSM8K's test questions", questions, 1319, 1319
    yield "with every tenth word replaced", list(map(garbled, questions)), 1291, 1319
    yield "MMLU's questions with choices", mmlu, 494, 505
    yield "TruthfulQA's judge", texts_of(tuning / "truthfulqa_judge.parquet")[:3000], 2922, 3000
    yield "web pages", texts_of(corpora / "web_en.parquet", ["text"]), 0, 4


def flagged(texts, benchmarks, **options):
    frame = dd.from_pandas(pd.DataFrame({"text": texts}), npartitions=2)
    marked = dedup.decontaminate(frame, benchmarks=benchmarks, mark=True, **options)
    return (~marked["decontaminate_keep"].compute()).tolist()


def check_rule(corpora, pairs):
    questions = {name: (path, columns[0]) for name, (path, columns) in pairs.items()}
    for title, texts, least, most in cases(corpora):
        count, theirs = (
            sum(flagged(texts, questions)),
            sum(flagged(texts, pairs, preset="datatrove")),
        )
        print(f"{title:31} {len(texts):7,} rows, {count:5,} flagged, {theirs:3} by the preset")
        yield least <= count <= most


def check_parity(corpora, pairs, quick):
    tasks = {
        name: zip(*pq.read_table(path, columns=columns).to_pydict().values(), strict=True)
        for name, (path, columns) in pairs.items()
    }
    files = dict.fromkeys(sorted(corpora.glob("tuning/*.parquet")))
    with TemporaryDirectory() as index:
        theirs = NGramsDecontFilter(write_index(index, tasks))
        for path, columns in (files | {corpora / "web_en.parquet": ["text"]}).items():
            texts = texts_of(path, columns)
            texts = texts[:: sum(map(len, texts)) // QUICK_CHARACTERS + 1 if quick else 1]
            expected, found = hits(theirs, texts), hits(ours.NGramsDecontFilter(index), texts)
            preset = flagged(texts, pairs, preset="datatrove")
            rows = zip(expected, found, preset, strict=True)
            differ = sum(a != b or bool(a) != c for a, b, c in rows)
            count = sum(map(bool, expected))
            print(f"{path.stem:31} {len(texts):7,} rows, {count:5,} by datatrove, {differ} differ")
            yield not differ


if __name__ == "__main__":
    logger.disable("datatrove")
    corpora = Path(sys.argv[1])
    pairs = {k: (corpora / f"benchmarks/{k}.parquet", v) for k, v in BENCHMARKS.items()}
    passed = [*check_rule(corpora, pairs), *check_parity(corpora, pairs, "--quick" in sys.argv[2:])]
    sys.exit(not all(passed))
