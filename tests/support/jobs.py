"""Corpora on disk, clusters and the command, for tests that run whole jobs."""

import logging
import random
import shlex
import subprocess
import sys
from functools import cache, partial
from pathlib import Path
from types import SimpleNamespace

import dask
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from distributed import Client, LocalCluster

import daskdedup.dataframe as dedup
from daskdedup.cli import main
from daskdedup.methods import METHODS
from support.sizes import PARTITION_FOR_EACH_FILE, file_sizes, shuffle_sizes
from support.texts import docstrings

# The methods with the decisions of the reference tools.
presets = SimpleNamespace(
    **{
        name: partial(getattr(dedup, name), preset=next(iter(METHODS[name].presets)))
        for name in ("minhash", "exact", "sentences", "lines")
    }
)

COMMAND = [sys.executable, "-m", "daskdedup"]


@cache
def corpus(count=300):
    """Docstrings with copies, near copies, shared lines, and texts that are short or missing."""
    rng = random.Random(0)
    texts = list(docstrings(count * 2 // 3))
    footer = "\nRead more on our site. All rights are reserved. Write to us at any time."
    while len(texts) < count - 4:
        text = rng.choice(texts)
        texts.append(rng.choice([text, text + " See also.", "New: " + text, text + footer]))
    texts += [None, "", "blue whale", "blue whale"]
    rng.shuffle(texts)
    return tuple(texts)


def table_of(texts, **columns):
    return pa.table({"id": range(len(texts)), "text": pa.array(texts, pa.string()), **columns})


def save(table, folder, files=1, row_group_size=None):
    """Write `table` as so many files, and return the folder."""
    Path(folder).mkdir(parents=True, exist_ok=True)
    size = max(1, -(-len(table) // files))
    for i in range(files):
        path = Path(folder, f"{i:04}.parquet")
        pq.write_table(table.slice(i * size, size), path, row_group_size=row_group_size)
    return folder


def load(folder):
    return pa.concat_tables(map(pq.read_table, sorted(Path(folder).rglob("*.parquet"))))


def command(*arguments, program=COMMAND[1:], **options):
    return subprocess.run(
        [sys.executable, *program, *map(str, arguments)],
        capture_output=True,
        text=True,
        timeout=300,
        **options,
    )


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs the command in this process, beside `in/`. Gives its status and what it printed."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("signal.signal", lambda *_: None)
    save(table_of(corpus()), tmp_path / "in", 3)

    def run(line):
        monkeypatch.setattr(sys, "argv", ["daskdedup", *shlex.split(line)])
        with pytest.raises(SystemExit) as exit:
            main()
        printed = capsys.readouterr()
        return exit.value.code or 0, printed.out + printed.err

    return run


def local_cluster(**options):
    return LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        silence_logs=logging.CRITICAL,
        **options,
    )


@pytest.fixture(scope="session")
def client():
    """A client of two worker processes, which is not the default scheduler."""
    with local_cluster() as cluster, Client(cluster, set_as_default=False) as client:
        yield client


@pytest.fixture(params=["threads", "cluster"])
def scheduler(request):
    """Runs the test on threads, then on a cluster."""
    chosen = request.getfixturevalue("client") if request.param == "cluster" else "threads"
    with dask.config.set(scheduler=chosen):
        yield request.param


@pytest.fixture
def small_tasks():
    """Give each file a partition and spread the keys widely, as in a large corpus."""
    with file_sizes(**PARTITION_FOR_EACH_FILE), shuffle_sizes(range_bytes=2**13):
        yield
