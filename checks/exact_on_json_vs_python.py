"""Run `exact` on fine-tuning sets in JSON, with one command each, and compare with plain Python.

Usage: python checks/exact_on_json_vs_python.py CORPORA
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import pyarrow.parquet as pq

# Each set's file, and how many of its rows repeat an earlier one.
SETS = {"alpaca.json": 14, "glaive_chat.jsonl": 38}
COLUMNS = {
    "alpaca.json": ["instruction", "input", "output"],
    "glaive_chat.jsonl": ["conversations"],
}


def as_text(name, rows):
    if name.endswith(".json"):
        return json.dumps(rows, indent=2, ensure_ascii=False) + "\n"
    return "".join(json.dumps(row) + "\n" for row in rows)


def holds(corpora, name, scratch):
    rows = pq.read_table(corpora / "tuning" / Path(name).with_suffix(".parquet")).to_pylist()
    (scratch / name).write_text(as_text(name, rows))
    columns = [f"--column={column}" for column in COLUMNS[name]]
    command = [sys.executable, "-m", "daskdedup", "exact", name, *columns, "-o", "out", "--quiet"]
    subprocess.run(command, cwd=scratch, check=True)
    firsts = {}
    for row in rows:
        firsts.setdefault(json.dumps([row[column] for column in COLUMNS[name]]), row)
    same = (scratch / "out" / name).read_text() == as_text(name, list(firsts.values()))
    removed = len(rows) - len(firsts)
    verdict = "lacks just those" if same else "differs"
    print(f"{name}: {removed} of {len(rows):,} rows repeat. The output {verdict}.")
    return same and removed == SETS[name]


def main(corpora):
    results = []
    for name in SETS:
        with tempfile.TemporaryDirectory() as scratch:
            results.append(holds(Path(corpora), name, Path(scratch)))
    return not all(results)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
