"""Runs a method at once on a frame in memory."""

from typing import Any

import numpy as np
import pyarrow as pa

from daskdedup.dataframe.pipeline import Pipeline
from daskdedup.engine import plans, runtime, stores
from daskdedup.engine.builder import call
from daskdedup.engine.frames import frame_of
from daskdedup.engine.progress import Progress
from daskdedup.engine.scan import Scan
from daskdedup.engine.values import unite
from daskdedup.methods.base import Method


def apply(method: Method, data: Any, progress: Progress | None) -> Any:
    """The surviving rows, in a frame of the same type."""
    frame = frame_of(data, method.columns[0])
    pipeline = Pipeline.of(frame, method.named_columns).then(method)
    [step] = pipeline.steps
    changed = [name for name in pipeline.schema.names if name in step.outputs]
    with stores.of_job(pipeline.source, pipeline.steps) as store:
        graph = plans.plan(pipeline.source, pipeline.steps, store)
        parts = zip(graph.scans("apply", ()), pipeline.source.divisions, strict=False)
        tasks = graph.add("apply", (call(_remains, *each, changed) for each in parts))
        rows, tables = zip(*runtime.compute(graph.tasks, tasks, progress), strict=True)
    table = unite(tables)
    return frame.result(np.concatenate(rows), {name: table[name] for name in changed})


def _remains(scan: Scan, start: int, columns: list[str]) -> tuple[Any, pa.Table]:
    parts = [(start + each.rows_in_partition, each.table.select(columns)) for each in scan]
    return np.concatenate([rows for rows, _ in parts]), unite(table for _, table in parts)
