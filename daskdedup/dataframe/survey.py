"""Looks at the input before a job starts, so that a wrong language costs seconds, not hours."""

from itertools import islice

import dask.dataframe as dd
import pyarrow as pa
import pyarrow.compute as pc
from dask.task_spec import Task

from daskdedup.dataframe import runtime
from daskdedup.dataframe.graph import JobGraph
from daskdedup.dataframe.pipeline import Pipeline
from daskdedup.dataframe.scan import Reader, Scan
from daskdedup.dataframe.step import Step, texts_of

SAMPLED_PARTITIONS = 3
SAMPLED_DOCUMENTS = 300  # from each
SAMPLED_FILES = 50  # at most, to find them in
SAMPLED_CHARS = 1000  # of each


def labels(frame: dd.DataFrame, progress: runtime.Progress | None) -> set[str]:
    """The values in the language column of the frame's last method, with "" for null."""
    graph, step = _before_last(frame)
    assert step.language_column
    scans = graph.scans("check the languages", step.language_column.path[:1])
    found = graph.add("labels", (Task(None, _labels, scan, step) for scan in scans))
    [united] = graph.merge("unite-labels", set.union, found)
    result: set[str] = runtime.compute(graph.tasks, united, progress)
    return result


def sample(frame: dd.DataFrame) -> pa.LargeStringArray:
    """Texts from the start, the middle and the end of what the frame's last method gets."""
    graph, step = _before_last(frame)
    scans = graph.scans("sample", step.inputs)
    chosen = {(len(scans) - 1) * i // (SAMPLED_PARTITIONS - 1) for i in range(SAMPLED_PARTITIONS)}
    parts = graph.add("sample", (Task(None, _sample, scans[i], step) for i in sorted(chosen)))
    return pa.concat_arrays(runtime.compute(graph.tasks, parts))


def _before_last(frame: dd.DataFrame) -> tuple[JobGraph, Step]:
    pipeline = Pipeline.of(frame)
    return JobGraph(pipeline.source, pipeline.steps[:-1]), pipeline.steps[-1]


def _labels(scan: Scan, step: Step) -> set[str]:
    assert step.language_column
    found: set[str] = set()
    for remains in scan:
        with remains.locating_errors():
            found.update(texts_of(step.language_column, remains.table).unique().to_pylist())
    return {label or "" for label in found}


def _sample(scan: Scan, step: Step) -> pa.LargeStringArray:
    reader, parts = Reader(step, scan.number), []
    for remains in islice(scan, SAMPLED_FILES):
        texts = reader.read(remains)[0].texts
        spread = texts[:: max(1, len(texts) // SAMPLED_DOCUMENTS)]
        parts.append(pc.utf8_slice_codeunits(spread, 0, SAMPLED_CHARS))
        if sum(map(len, parts)) >= SAMPLED_DOCUMENTS:
            break
    return pa.concat_arrays(parts)
