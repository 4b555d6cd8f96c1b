"""Costs at ten times the size, with the real sizing constants."""

import cProfile
import gc
import pickle
import pstats
from collections import Counter

import cloudpickle
import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from dask.callbacks import Callback

import daskdedup.dataframe as dedup
from daskdedup.dataframe.pipeline import Pipeline
from daskdedup.engine.output.last_pass import LastPass, Products
from daskdedup.engine.shuffle.scratch import Scratch
from daskdedup.engine.shuffle.sizes import ShuffleSizes
from daskdedup.methods import EqualKeys
from daskdedup.methods.core.verification import _addresses
from support.jobs import corpus, save, table_of
from support.sizes import PARTITION_FOR_EACH_FILE, file_sizes


def rows(i):
    return pd.DataFrame({"id": [i], "text": [f"the text of partition number {i // 2} is this"]})


def frame(partitions):
    return dd.from_map(rows, range(partitions), meta=rows(0))


@pytest.mark.parametrize(("shared", "most"), [(True, 20), (False, 120)])
def test_each_partition_has_a_few_tasks_and_no_task_has_many_inputs(shared, most):
    pipeline = Pipeline.of(dedup.sentences(dedup.exact(frame(1000))))
    graph = pipeline.plan(Scratch(shared))
    LastPass(graph, Products())
    inputs = [task.dependencies for task in graph.tasks.values()]
    assert len(graph.tasks) < most * 1000
    assert max(map(len, inputs)) <= ShuffleSizes.fan_in
    assert not shared or sum(not each for each in inputs) == 1, "dask.order would be quadratic"


def test_ten_times_the_partitions_take_at_most_twelve_times_the_calls():
    def calls(partitions):
        with dask.config.set(scheduler="sync"), cProfile.Profile() as profile:
            assert dedup.write(dedup.exact(frame(partitions)))["documents_out"] == partitions // 2
        return pstats.Stats(profile).total_calls

    _, tenth, whole = map(calls, (2, 100, 1000))
    assert whole < 12 * tenth


def test_a_job_joins_the_partitions_of_a_large_corpus_and_writes_the_same_files(tmp_path):
    def files(name):
        job = dedup.Job(source, ["minhash"], output=tmp_path / name, mark=True)
        job.run()
        written = {path.name: path.read_bytes() for path in (tmp_path / name).iterdir()}
        return len(job.pipeline.corpora[0].partitions), written

    source = save(table_of(corpus()), tmp_path / "in", 20)
    with file_sizes(**PARTITION_FOR_EACH_FILE):
        count, expected = files("expected")
        with file_sizes(job_partitions=6):
            assert (count, files("out"), dedup.read(source).npartitions) == (20, (6, expected), 20)
        with file_sizes(job_partitions=1):
            assert files("most") == (2, expected)


def test_only_one_task_holds_the_files_of_the_indexes(tmp_path):
    dedup.write_index(frame(4), tmp_path / "index", "minhash")
    graph = Pipeline.of(dedup.minhash(frame(4), index=tmp_path / "index")).plan(Scratch(False))
    holders = [key for key, task in graph.tasks.items() if b"bucket_" in cloudpickle.dumps(task)]
    assert len(holders) == 1


def test_the_shingles_of_long_documents_are_not_held_together():
    pairs = np.column_stack([np.arange(100, 140), np.zeros(40)]).astype(np.uint64)
    addresses = _addresses(pairs, long=np.array([5, 110, 111, 130], np.uint64))
    assert Counter(addresses.tolist()) == {64: 10, 110: 1, 111: 17, 128: 2, 130: 10}


def short_rows(count):
    """Each text twice. Their keys take 24 bytes a row, far more than such a frame is thought to."""
    return pd.DataFrame({"text": (pd.Series(range(count)) // 2).astype("string[pyarrow]")})


def test_millions_of_short_rows_in_one_partition_are_judged_in_blocks(monkeypatch):
    sizes, find = [], EqualKeys.find
    monkeypatch.setattr(
        EqualKeys, "find", lambda *given: sizes.append(given[1].nbytes) or find(*given)
    )
    docs = dd.from_pandas(short_rows(3_000_000), npartitions=1)
    assert dedup.write(dedup.exact(docs))["documents_out"] == 1_500_000
    assert sum(sizes) == 24 * 3_000_000 and max(sizes) < 1.1 * ShuffleSizes.block_bytes


def test_no_keys_pass_through_the_parent_of_processes(tmp_path):
    sizes = []
    frame = dedup.exact(dd.from_pandas(short_rows(200_000), npartitions=4))
    settings = {"scheduler": "processes", "num_workers": 1, "temporary-directory": str(tmp_path)}
    with (
        dask.config.set(settings),
        Callback(posttask=lambda _, result, *__: sizes.append(len(pickle.dumps(result)))),
    ):
        assert dedup.write(frame)["documents_out"] == 100_000
    assert 0 < sum(sizes) < 24 * 200_000 / 10
    gc.collect()
    assert list(tmp_path.iterdir()) == []
