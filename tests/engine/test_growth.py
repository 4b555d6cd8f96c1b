"""Costs at ten times the size, with the real sizing constants."""

import cProfile
import gc
import pickle
import pstats

import dask
import dask.dataframe as dd
import pandas as pd
import pytest
from dask.callbacks import Callback

import daskdedup.dataframe as dedup
from daskdedup.dataframe.pipeline import Pipeline
from daskdedup.engine.output.last_pass import LastPass, Products
from daskdedup.engine.shuffle.scratch import Scratch
from daskdedup.engine.shuffle.sizes import ShuffleSizes
from daskdedup.methods import EqualKeys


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
    assert max(map(len, inputs)) <= 64
    assert not shared or sum(not each for each in inputs) == 1, "dask.order would be quadratic"


def test_ten_times_the_partitions_take_at_most_twelve_times_the_calls():
    def calls(partitions):
        with dask.config.set(scheduler="sync"), cProfile.Profile() as profile:
            assert dedup.write(dedup.exact(frame(partitions)))["documents_out"] == partitions // 2
        return pstats.Stats(profile).total_calls

    _, tenth, whole = map(calls, (2, 100, 1000))
    assert whole < 12 * tenth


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
