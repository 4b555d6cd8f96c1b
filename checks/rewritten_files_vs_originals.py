"""Read and write files that other tools made, and compare every value and type.

Usage: python checks/rewritten_files_vs_originals.py CORPORA
"""

import json
import sys
import tempfile
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from daskdedup.errors import DataError
from daskdedup.files.commit.transaction import Commit, Finished
from daskdedup.files.read.reading import open_corpus
from daskdedup.files.write.output import Output


def copy(path, target, records=None, format=None):
    corpus = open_corpus(path, records=records)
    output = Output(target, inputs=[corpus], format=format)
    with Commit([output.folder], job=corpus.token) as commit:
        with output.writer() as writer:
            for partition in corpus.partitions:
                for batch in partition.read():
                    writer.write(batch)
        commit.finish(Finished([writer.files]))
    [written] = target.iterdir()
    return written


def lines(path):
    return pa.input_stream(path).read().splitlines()


def without_nulls(value):
    """A field that a record lacks comes back from a table as null."""
    if isinstance(value, dict):
        return {key: without_nulls(item) for key, item in value.items() if item is not None}
    return list(map(without_nulls, value)) if isinstance(value, list) else value


def records(path):
    return [without_nulls(json.loads(line)) for line in lines(path)]


def survives(path, scratch):
    if path.suffix == ".parquet":
        before, after = pq.read_table(path), pq.read_table(copy(path, scratch / "same"))
        # Compared as text, because NaN does not equal itself.
        return before.schema == after.schema and repr(before.to_pylist()) == repr(after.to_pylist())
    if ".json" in path.name:
        text = "text" if "text" in records(path)[0] else "content"
        same = copy(path, scratch / "same", records=[text])
        table = copy(path, scratch / "table", format="parquet")
        back = copy(table, scratch / "back", format="jsonl")
        return (same.name, lines(same), records(back)) == (path.name, lines(path), records(path))
    if path.suffix in (".csv", ".tsv"):
        same = copy(path, scratch / "same", records=[])
        table = pq.read_table(copy(path, scratch / "table", format="parquet")).to_pandas()
        theirs = pd.read_csv(path, sep="," if path.suffix == ".csv" else "\t", dtype=str)
        return lines(same) == lines(path) and table.equals(theirs)
    try:
        open_corpus(path)
    except DataError as error:
        return "Parquet" in str(error) and "JSON Lines" in str(error)
    return False


def main(corpora):
    paths = sorted(path for path in (corpora / "originals").rglob("*") if path.is_file())
    failed = []
    for path in paths:
        with tempfile.TemporaryDirectory() as scratch:
            if not survives(path, Path(scratch)):
                failed.append(path)
                print(f"differs: {path}")
    print(f"{len(paths) - len(failed)} of {len(paths)} files are kept intact or refused clearly")
    return bool(failed or not paths)


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
