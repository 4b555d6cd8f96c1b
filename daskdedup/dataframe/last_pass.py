"""The pass that applies every ruling, writes what is left, and counts."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import reduce
from operator import add, or_
from typing import Any, NamedTuple, Self
from uuid import uuid4

import numpy as np
from dask.task_spec import Task

from daskdedup.dataframe.graph import JobGraph
from daskdedup.dataframe.pipeline import Pipeline
from daskdedup.dataframe.scan import Scan, Tally
from daskdedup.dataframe.step import Step
from daskdedup.dataframe.tasks import Census
from daskdedup.files.output import Output
from daskdedup.files.staging import Staged
from daskdedup.files.tables import select_rows


class StepResult(NamedTuple):
    step: Step
    census: Census
    finished: float
    tally: Tally


@dataclass(frozen=True)
class Written:
    """What the pass did in some partitions. `a | b` adds two."""

    tallies: list[Tally]  # of each step
    files: list[list[Staged]]  # of each output
    rows: int

    def __or__(self, other: Self) -> Self:
        return type(self)(
            list(map(or_, self.tallies, other.tallies)),
            list(map(add, self.files, other.files)),
            self.rows + other.rows,
        )


class LastPass:
    """`outputs` get the kept rows, then the removed ones. With none, the pass only counts.

    Compute `wanted` in `graph.tasks`, and give the values to `results`.
    """

    def __init__(
        self,
        pipeline: Pipeline,
        outputs: Sequence[Output],
        columns: Sequence[str] | None,
        report: bool,
    ) -> None:
        self.graph = graph = JobGraph(pipeline.source, pipeline.steps)
        stage = "write" if outputs else "count"
        token = uuid4().hex  # a second call must write again
        scans = graph.scans(stage, columns, report=report)
        parts = graph.add(stage, (Task(None, _write, s, columns, outputs) for s in scans), token)
        [total] = graph.merge(f"{stage}-{token}", _total, parts)
        self.wanted = [total, [[each.census, each.finished] for each in graph.decisions]]

    def results(self, values: Sequence[Any]) -> tuple[Written, list[StepResult]]:
        written, decided = values
        steps = zip(self.graph.decisions, decided, written.tallies, strict=True)
        return written, [
            StepResult(d.step, census, end, tally) for d, (census, end), tally in steps
        ]


def _write(scan: Scan, columns: Sequence[str] | None, outputs: Sequence[Output]) -> Written:
    kept = 0
    with ExitStack() as stack:
        writers = [stack.enter_context(output.writer()) for output in outputs]
        for batch, table, rows in scan:
            kept += len(rows)
            tables = [table if columns is None else table.select(columns)]
            if len(writers) > 1:
                tables.append(
                    select_rows(batch.table, np.delete(np.arange(len(batch.table)), rows))
                )
            for writer, part in zip(writers, tables, strict=False):
                writer.write(replace(batch, table=part))
    return Written(scan.tallies, [writer.files for writer in writers], kept)


def _total(*parts: Written) -> Written:
    return reduce(or_, parts)
