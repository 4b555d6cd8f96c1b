"""Runs a step at once on a frame in memory."""

from typing import Any

import numpy as np
import pyarrow as pa

from daskdedup.dataframe.pipeline import Pipeline
from daskdedup.dataframe.specs import StepSpec
from daskdedup.engine.graph.builder import call
from daskdedup.engine.progress import Progress
from daskdedup.engine.run import runtime
from daskdedup.engine.scan.batches import Scan
from daskdedup.inputs.frames import frame_of
from daskdedup.inputs.values import unite


def apply(spec: StepSpec, data: Any, progress: Progress | None) -> Any:
    """Run the step `spec` on `data`, and return the rows that stay in a frame of the same type."""
    frame = frame_of(data, spec.options.columns[0])
    pipeline = Pipeline.of(frame, spec.options.named_columns).then(spec)
    [step] = pipeline.steps
    changed = [name for name in pipeline.schema.names if name in step.outputs]
    with pipeline.job_store() as store:
        graph = pipeline.plan(store)
        parts = zip(
            graph.scans("apply", (), for_output=True), pipeline.source.divisions, strict=False
        )
        tasks = graph.add("apply", (call(_survivors, *each, changed) for each in parts))
        rows, tables = zip(*runtime.compute(graph.tasks, tasks, progress), strict=True)
    table = unite(tables)
    return frame.result(np.concatenate(rows), {name: table[name] for name in changed})


def _survivors(scan: Scan, start: int, columns: list[str]) -> tuple[Any, pa.Table]:
    """Return the positions in the frame of the rows that stay in a partition, and their `columns`.

    `start` is the position of the partition's first row.
    """
    parts = [(start + batch.rows_in_partition, batch.table.select(columns)) for batch in scan]
    return np.concatenate([rows for rows, _ in parts]), unite(table for _, table in parts)
