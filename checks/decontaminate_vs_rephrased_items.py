"""Compares what `rephrased` flags with rows that are known to reword a benchmark's items, or not.

    python checks/decontaminate_vs_rephrased_items.py CORPORA [--quick]

CORPORA holds paraphrases/rephrased.parquet, which has the rephrased items of Yang et al. (2023)
from lm-sys/llm-decontaminator, and the files in benchmarks/, leaks/ and tuning/ that this script
names. `--quick` takes the first 100 rows of GSM8K's three sets.
"""

import sys
from pathlib import Path

import pyarrow.compute as pc
import pyarrow.parquet as pq

import daskdedup as dedup

QUICK_ROWS = 100
QUICK_MARGIN = 0.04  # two standard errors of a share of 95% in so few rows


def cases(corpora):
    """The questions of each benchmark, with the sets of texts to search for them.

    A set has a title, and the least and the greatest share of it that may be flagged.
    """

    def column(name, column="question"):
        return pq.read_table(corpora / f"{name}.parquet")[column].to_pylist()

    def rephrased(benchmark, kind="english"):
        chosen = (pc.field("benchmark") == benchmark) & (pc.field("kind") == kind)
        table = pq.read_table(corpora / "paraphrases/rephrased.parquet", filters=chosen)
        return table.sort_by("item")["text"].to_pylist()

    yield (
        column("benchmarks/gsm8k_test"),
        ("GSM8K's test problems, rephrased", rephrased("gsm8k"), 0.95, 1),
        ("GSM8K's training problems", column("tuning/gsm8k_train"), 0, 15 / 7473),
    )
    yield (
        column("benchmarks/mmlu_slice"),
        ("MMLU's questions, rephrased", rephrased("mmlu"), 0.35, 1),
    )
    yield (
        column("benchmarks/humaneval", "prompt"),
        ("HumanEval, rephrased", rephrased("humaneval", "python"), 0.05, 1),
        ("Code Alpaca", column("tuning/codealpaca", "instruction"), 0, 0.001),
    )
    yield (
        column("benchmarks/truthfulqa"),
        ("Alpaca, against TruthfulQA", column("tuning/alpaca", "instruction"), 0, 0.001),
    )
    yield (
        column("leaks/college_math"),
        ("Other college mathematics", column("leaks/college_math_others"), 0, 0.05),
    )
    yield (
        column("leaks/bbh_a", "input"),
        ("Others of BIG-Bench Hard", column("leaks/bbh_a_others", "input"), 0, 0.05),
    )


def compare(questions, *sets, rows=None, margin=0):
    """Yield for each set whether the share that is flagged lies within its bounds."""
    table = dedup.decontaminate(
        [{"set": title, "text": text} for title, texts, *_ in sets for text in texts[:rows]],
        benchmarks={"test": questions[:rows]},
        rephrased=True,
        mark=True,
    )
    for title, _, least, most in sets:
        marks = [row["decontaminate_rephrased"] for row in table if row["set"] == title]
        by_runs, reworded = marks.count(False), marks.count(True)
        print(f"{title:33} {len(marks):5,} rows, {by_runs:3} flagged by runs, {reworded:5,} more")
        yield least - margin <= (by_runs + reworded) / len(marks) <= most


if __name__ == "__main__":
    found = cases(Path(sys.argv[1]))
    if "--quick" in sys.argv:
        passed = list(compare(*next(found), rows=QUICK_ROWS, margin=QUICK_MARGIN))
    else:
        passed = [each for case in found for each in compare(*case)]
    sys.exit(not all(passed))
