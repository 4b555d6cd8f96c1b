"""Compares the counts that `decontaminate` flags with those of data that is known to leak or not.

    python checks/decontaminate_vs_known_leaks.py CORPORA

CORPORA holds web_en.parquet, and the files in benchmarks/ and tuning/ that this script and
leak_data.py name.
"""

import sys
from pathlib import Path

import pyarrow.parquet as pq
from leak_data import benchmarks_in, flagged, garbled, texts_of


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
    yield "with every tenth word replaced", list(map(garbled, questions)), 1319, 1319
    yield "MMLU's questions with choices", mmlu, 494, 505
    yield "TruthfulQA's judge", texts_of(tuning / "truthfulqa_judge.parquet")[:3000], 2922, 3000
    yield "web pages", texts_of(corpora / "web_en.parquet", ["text"]), 0, 4


def compare(corpora, pairs):
    questions = {name: (path, columns[0]) for name, (path, columns) in pairs.items()}
    for title, texts, least, most in cases(corpora):
        count = sum(flagged(texts, questions))
        theirs = sum(flagged(texts, pairs, preset="datatrove"))
        print(f"{title:31} {len(texts):7,} rows, {count:5,} flagged, {theirs:3} by the preset")
        yield least <= count <= most


if __name__ == "__main__":
    corpora = Path(sys.argv[1])
    passed = list(compare(corpora, benchmarks_in(corpora)))
    sys.exit(not all(passed))
