"""Run jobs on Parquet files with random damage. Each must end well, or with an error of ours that
names the file: no crash, no hang and no traceback.

Usage: python checks/fuzz_parquet.py [COUNT [FIRST_SEED]]
"""

import faulthandler
import io
import json
import random
import shutil
import sys
import tempfile
import traceback
from collections import Counter
from datetime import datetime
from decimal import Decimal
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

from daskdedup import DedupError, Job

SECONDS = 60  # for one job
JOBS = [
    {"steps": ["exact"]},
    {"steps": ["exact"], "format": "jsonl"},
    {"steps": [{"method": "minhash", "keep": "max:n", "id_column": "tag", "mark": True}]},
    {"steps": [{"method": "lines", "group_by": "language"}]},
]


def intact_files(scratch):
    rows = range(300)
    table = pa.table(
        {
            "text": [f"Some wörds of text number {n % 200}.\nA second line." for n in rows],
            "n": [n if n % 7 else None for n in rows],
            "tag": [f"tag {n}" for n in rows],
            "language": pa.array(["en", "de", "fr"] * 100).dictionary_encode(),
            "at": [datetime(2020, 1, 1 + n % 28) for n in rows],
            "price": [Decimal(n) / 4 for n in rows],
            "meta": [{"ok": n % 2 == 0, "words": ["a", "b"][: n % 3]} for n in rows],
            "map": pa.array([[("k", n / 2)] for n in rows], pa.map_(pa.string(), pa.float32())),
        },
        metadata={"pandas": json.dumps({"index_columns": [], "columns": [{"name": "n"}]})},
    )
    deltas = {"text": "DELTA_BYTE_ARRAY", "tag": "DELTA_LENGTH_BYTE_ARRAY"}
    for options in (
        {},
        {"compression": "none", "row_group_size": 100},
        {"compression": "none", "store_schema": False, "data_page_version": "1.0"},
        {"compression": "none", "use_dictionary": False, "column_encoding": deltas},
        {"compression": "zstd", "use_deprecated_int96_timestamps": True, "write_page_index": True},
    ):
        pq.write_table(table, file := io.BytesIO(), **options)
        yield file.getvalue()
    duckdb.from_arrow(table).write_parquet(str(scratch / "duckdb"), compression="uncompressed")
    yield (scratch / "duckdb").read_bytes()


def damaged(intact, draw):
    """Half of the damage is in the footer, where a byte does the most harm."""
    data = bytearray(intact)
    footer = len(data) - 8 - int.from_bytes(data[-8:-4], "little")
    for _ in range(draw.choice([1, 1, 1, 2, 4])):
        at = draw.randrange(*draw.choice([(0, footer), (footer, len(intact))]))
        match draw.randrange(8):
            case 0:
                size = len(data[at : at + draw.randrange(2, 32)])
                data[at : at + size] = draw.choice([bytes(size), draw.randbytes(size)])
            case 1:
                data[at] = draw.choice([0, 0x7F, 0x80, 0xFF])
            case 2 | 3 | 4:
                data[at] ^= 1 << draw.randrange(8)
            case _:
                data[at] = draw.randrange(256)
    return data


def outcome(path, out, options):
    try:
        Job(path, output=out, **options).run()
    except DedupError as error:
        # Damage to a name or a type leaves a good file that the options do not fit.
        if path.name in str(error) or "olumn" in str(error) or "JSON cannot" in str(error):
            return "refused"
        raise
    for file in out.iterdir():
        if file.suffix == ".parquet":
            pq.ParquetFile(file).read()
        else:
            list(map(json.loads, file.read_text("utf-8").split("\n")[:-1]))
    return "read"


def main(count=3000, first=0):
    faulthandler.enable()
    counts = Counter()
    with tempfile.TemporaryDirectory() as folder:
        path, out = Path(folder, "damaged.parquet"), Path(folder, "out")
        files = list(intact_files(path.parent))
        for seed in range(first, first + count):
            print(f"seed {seed}", end="\r", file=sys.stderr, flush=True)
            draw = random.Random(seed)
            path.write_bytes(damaged(draw.choice(files), draw))
            faulthandler.dump_traceback_later(SECONDS, exit=True)
            try:
                counts[outcome(path, out, draw.choice(JOBS))] += 1
            except Exception:
                print(f"seed {seed}: {traceback.format_exc(-4)}", flush=True)
                counts["failed"] += 1
            shutil.rmtree(out, ignore_errors=True)
    faulthandler.cancel_dump_traceback_later()
    print(f"{count:,} damaged files:", ", ".join(f"{n:,} {name}" for name, n in counts.items()))
    return counts["failed"] > 0


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
