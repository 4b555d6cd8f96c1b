"""Costs at ten times the size, with the real sizing constants."""

import dask.dataframe as dd
import pandas as pd
import pytest

import daskdedup.dataframe as dedup
from daskdedup.dataframe.pipeline import Pipeline
from daskdedup.engine.last_pass import LastPass, Wanted
from daskdedup.engine.plans import plan
from daskdedup.engine.shuffle.scratch import Scratch


def rows(i):
    return pd.DataFrame({"id": [i], "text": [f"the text of partition number {i // 2} is this"]})


def frame(partitions):
    return dd.from_map(rows, range(partitions), meta=rows(0))


@pytest.mark.parametrize(("shared", "most"), [(True, 20), (False, 120)])
def test_each_partition_has_a_few_tasks_and_no_task_has_many_inputs(shared, most):
    pipeline = Pipeline.of(dedup.sentences(dedup.exact(frame(1000))))
    graph = plan(pipeline.source, pipeline.steps, Scratch(shared))
    LastPass(graph, Wanted())
    inputs = [task.dependencies for task in graph.tasks.values()]
    assert len(graph.tasks) < most * 1000
    assert max(map(len, inputs)) <= 64
