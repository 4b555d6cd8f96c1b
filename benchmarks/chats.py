"""Times a job on a column of chats against the same job on the same text in a plain column.

    python -m benchmarks.chats CHATS.parquet [COLUMN]

Each message has the fields `role` and `content`. Fails if the chats take over 1.3 times as long.
"""

import random
import string
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.harness import fresh, markdown

TEXT_BYTES = 200e6
LETTERS = string.ascii_lowercase
REPEATS = 2
TARGET = 1.3


def write_both(source, column, folder):
    """The chats many times over, each time with other letters, and their joined text."""
    chats = pq.read_table(source, columns=[column])[column].drop_null().to_pylist()
    chats = [[(message["role"], message["content"]) for message in chat] for chat in chats]
    size = sum(len(text or "") for chat in chats for _, text in chat)
    rows = []
    for copy in range(round(TEXT_BYTES / size)):
        cipher = str.maketrans(LETTERS, "".join(random.Random(copy).sample(LETTERS, len(LETTERS))))
        rows += [[(role, (text or "").translate(cipher)) for role, text in c] for c in chats]
    columns = {
        "chat": [[{"role": role, "content": text} for role, text in row] for row in rows],
        "plain": ["\n\n".join(text for _, text in row) for row in rows],
    }
    for name, values in columns.items():
        pq.write_table(pa.table({"text": values}), folder / f"{name}.parquet", row_group_size=5000)
    return sorted({role for chat in chats for role, _ in chat})


def cpu_seconds(folder, name, step):
    import dask

    from daskdedup import Job

    start = time.process_time()
    with dask.config.set(scheduler="sync"):
        summary = Job(
            folder / f"{name}.parquet", [step], output=folder / "out", overwrite=True
        ).run()
    return time.process_time() - start, summary["documents_out"]


def main(source, column="messages"):
    rows, ratios = [], []
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        roles = write_both(source, column, folder)
        for method in "exact", "minhash":
            steps = {"plain": method, "chat": {"method": method, "roles": roles}}
            (plain, kept), (chat, kept_chats) = (
                min(fresh(cpu_seconds, folder, name, step) for _ in range(REPEATS))
                for name, step in steps.items()
            )
            assert kept == kept_chats
            ratios.append(chat / plain)
            rows.append([f"`{method}`", f"{plain:.2f}", f"{chat:.2f}", f"{ratios[-1]:.2f}×"])
    print(markdown(["Method", "Plain, CPU s", "Chats, CPU s", "Ratio"], rows))
    sys.exit(max(ratios) > TARGET)


if __name__ == "__main__":
    main(*sys.argv[1:])
