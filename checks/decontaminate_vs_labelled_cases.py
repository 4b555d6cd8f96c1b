"""Counts what `decontaminate` flags in 90 cases of documents that should go or should stay.

    python checks/decontaminate_vs_labelled_cases.py CORPORA

CORPORA holds leaks/cases.json, which leak_cases.py describes, and the files that it names.
"""

import json
import sys
from collections import Counter
from pathlib import Path

from leak_cases import benchmarks_of, documents_of

import daskdedup as dedup

LEAST_FOUND = 17_100  # of the documents that should go
MOST_FLAGGED = 230  # of those that should stay


def count(corpora):
    """The documents that are flagged, by what their case expects."""
    flagged, total = Counter(), Counter()
    for case in json.loads((corpora / "leaks/cases.json").read_text()):
        rows, benchmarks = documents_of(case, corpora), benchmarks_of(case, corpora)
        kept = dedup.decontaminate(rows, column=rows.column_names, benchmarks=benchmarks)
        expected, removed = case["expect"], len(rows) - len(kept)
        flagged[expected] += removed
        total[expected] += len(rows)
        print(f"{case['name']:60} {expected:4} {removed:5,} of {len(rows):,}")
    for expected in "go", "stay":
        print(f"Of {total[expected]:,} that should {expected}, {flagged[expected]:,} are flagged.")
    return flagged


if __name__ == "__main__":
    flagged = count(Path(sys.argv[1]))
    sys.exit(flagged["go"] < LEAST_FOUND or flagged["stay"] > MOST_FLAGGED)
