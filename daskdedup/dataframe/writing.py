"""Runs a job: its rows go to a folder, all or nothing, and its counts come back."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import reduce
from operator import or_
from time import time
from typing import Any, Self
from uuid import uuid4

import dask.dataframe as dd
import numpy as np
from dask.task_spec import Task

from daskdedup.dataframe import methods, private, runtime
from daskdedup.dataframe.graph import JobGraph
from daskdedup.dataframe.pipeline import Pipeline
from daskdedup.dataframe.runtime import Progress
from daskdedup.dataframe.scan import Scan, Tally
from daskdedup.dataframe.sources import FileSource
from daskdedup.dataframe.summary import StepResult, Summary, summarize
from daskdedup.errors import OptionError, OutputError, did_you_mean
from daskdedup.files.corpus import Format
from daskdedup.files.location import Location, StorageOptions, Url, locate
from daskdedup.files.output import Output, refuse_overlap
from daskdedup.files.staging import Staged, StagedFolder
from daskdedup.files.tables import select_rows
from daskdedup.formats.index import IndexWriter
from daskdedup.report.page import Findings, render

INDEXED = {"minhash": methods.minhash, "exact": methods.exact, "sentences": methods.sentences}


@dataclass(frozen=True)
class Written:
    """What the last pass did. `a | b` adds two."""

    tallies: Sequence[Tally]
    rows_in: int
    rows_out: int
    files: list[list[Staged]] = field(default_factory=list)  # of each output

    def __or__(self, other: Self) -> Self:
        return type(self)(
            list(map(or_, self.tallies, other.tallies)),
            self.rows_in + other.rows_in,
            self.rows_out + other.rows_out,
            [ours + theirs for ours, theirs in zip(self.files, other.files, strict=True)],
        )


def write(
    frame: dd.DataFrame,
    path: Url,
    *,
    overwrite: bool = False,
    format: Format | None = None,
    removed: Url | None = None,
    save_index: Url | None = None,
    report: Url | None = None,
    storage_options: StorageOptions = None,
    progress: Progress | None = None,
) -> Summary:
    """Compute `frame` into the folder `path`, which appears whole or not at all.

    The folder mirrors the input's files if `frame` came from our readers through our methods.
    `removed` names a folder for the removed rows, as they were read. `save_index` names one for an
    index of all that the last method saw, and `report` an HTML file that shows what was removed.
    Returns the run's counts as JSON data.
    """
    started = time()
    pipeline, columns = _selection(frame)
    inputs = pipeline.inputs
    if removed is not None:
        _check_removed(pipeline)
    targets = [locate(url, storage_options) for url in (path, removed) if url is not None]
    outputs = [Output(url, inputs=inputs, format=format, overwrite=overwrite) for url in targets]
    index = None
    if save_index is not None:
        targets.append(locate(save_index, storage_options))
        index = _index_writer(pipeline, targets[-1], overwrite)
    _keep_apart(pipeline, targets)
    report_file = report and side_file(report, frame, targets, storage_options)

    graph = JobGraph(pipeline.source, pipeline.steps)
    passes = [(graph, _last_pass(graph, "write", None, columns, outputs, bool(report)))]
    for feeder in pipeline.within()[:-1]:
        if feeder.steps:  # its counts cannot travel through pandas, so it is applied once more
            feeding = JobGraph(feeder.source, feeder.steps)
            passes.insert(-1, (feeding, _last_pass(feeding, "count", (), None, (), bool(report))))
    entries = graph.save_index(index) if index else []
    wanted = [[last, [[d.census, d.finished] for d in job.decisions]] for job, last in passes]
    tasks = reduce(or_, (job.tasks for job, _ in passes))

    with all_or_nothing(*outputs, *([index] if index else [])):
        results, entries = runtime.compute(tasks, [wanted, entries], progress)
        written, decided = results[-1]
        # The removed rows go first, so that they are there when the output is. The index goes
        # last: without an output, it would remove from later runs what is stored nowhere.
        for output, files in reversed(list(zip(outputs, written.files, strict=True))):
            output.commit(files)
        if index:
            census = decided[-1][0]
            index.commit(entries, census.digest, census.documents)

    steps = [
        StepResult(decision.step, census, finished, tally)
        for (job, _), (done, decided) in zip(passes, results, strict=True)
        for decision, (census, finished), tally in zip(
            job.decisions, decided, done.tallies, strict=True
        )
    ]
    summary = summarize(pipeline, steps, targets[0], written.rows_out, written.files[0], started)
    if report_file:
        findings = [Findings(s.step.method, s.tally.evidence, s.census.position) for s in steps]
        report_file.write(render(summary, findings).encode())
    return summary


def write_index(
    frame: dd.DataFrame,
    path: Url,
    method: str = "minhash",
    config: Any = None,
    *,
    overwrite: bool = False,
    storage_options: StorageOptions = None,
    progress: Progress | None = None,
    **options: Any,
) -> Summary:
    """Write an index of every document in `frame`, for the `index=` of later runs of `method`.

    `config` and `options` are the method's.
    """
    if method not in INDEXED:
        raise OptionError(
            f"method must be one of {', '.join(map(repr, INDEXED))}, not {method!r}."
            + did_you_mean(str(method), INDEXED)
        )
    pipeline = Pipeline.of(
        INDEXED[method](frame, config, storage_options=storage_options, **options)
    )
    target = locate(path, storage_options)
    index = _index_writer(pipeline, target, overwrite)
    _keep_apart(pipeline, [target])
    graph = JobGraph(pipeline.source, pipeline.steps)
    wanted = [graph.save_index(index), graph.decisions[-1].census]
    with all_or_nothing(index):
        entries, census = runtime.compute(graph.tasks, wanted, progress)
        index.commit(entries, census.digest, census.documents)
    return {"configuration": [pipeline.steps[-1].describe()], "documents_in": census.documents}


def side_file(
    url: Url,
    frame: dd.DataFrame,
    folders: Sequence[Url | Location],
    storage_options: StorageOptions,
) -> Location:
    """Check the place for a summary or a report before the job, which may take hours."""
    location = locate(url, storage_options)
    for folder in folders:
        if locate(folder, storage_options).holds(location):
            raise OutputError(
                f"{location} lies in an output folder, which holds data only. Move it."
            )
    if location.fs.isdir(location.path):
        raise OutputError(f"{location} is a folder. Name a file.")
    if location.fs.exists(location.path):
        for each in Pipeline.of(frame).within():
            if isinstance(each.source, FileSource) and any(map(location.holds, each.source.files)):
                raise OutputError(f"{location} is one of the inputs. Name another file.")
    return location


def _selection(frame: dd.DataFrame) -> tuple[Pipeline, list[str] | None]:
    """The pipeline to run, and the columns to write, or None for all of them."""
    whole = Pipeline.of(frame)
    pipeline = private.recipe_of(frame)
    if pipeline and pipeline is not whole and isinstance(pipeline.source, FileSource):
        return pipeline, list(frame.columns)
    return whole, None


def _check_removed(pipeline: Pipeline) -> None:
    if any(feeder.steps for feeder in pipeline.within()[:-1]):
        raise OptionError(
            "removed needs the methods to follow one another, and write to follow them. Do other "
            "Dask operations first, or pass mark=True and select the rows yourself."
        )
    if all(step.mark for step in pipeline.steps):
        raise OptionError("removed needs a method that removes rows, and mark keeps them all.")


def _index_writer(pipeline: Pipeline, target: Location, overwrite: bool) -> IndexWriter:
    if not pipeline.steps or pipeline.steps[-1].method.name not in INDEXED:
        raise OptionError("save_index needs minhash, exact or sentences just before write.")
    if pipeline.steps[-1].group_by:
        raise OptionError("An index knows no groups. Give either group_by or save_index.")
    method = pipeline.steps[-1].method
    return IndexWriter(target, method, inputs=pipeline.inputs, overwrite=overwrite)


def _keep_apart(pipeline: Pipeline, targets: list[Location]) -> None:
    """No target may overlap another or an index that is read, nor hold a work folder."""
    steps = [step for each in pipeline.within() for step in each.steps]
    indexes = [index.location for step in steps for index in step.indexes]
    for position, target in enumerate(targets):
        refuse_overlap(target, indexes + targets[:position])
        for step in steps:
            if step.checkpoints:
                step.checkpoints.keep_out_of(target)


@contextmanager
def all_or_nothing(*targets: Output | IndexWriter | StagedFolder) -> Iterator[None]:
    """Begin each target, and abort them all unless the block ends well."""
    with ExitStack() as undo:
        for target in targets:
            undo.callback(target.abort)
            target.begin()
        yield
        undo.pop_all()


def _last_pass(
    graph: JobGraph,
    stage: str,
    read: Sequence[str] | None,
    columns: Sequence[str] | None,
    outputs: Sequence[Output],
    report: bool,
) -> Any:
    token = uuid4().hex if outputs or report else None  # a second call must write again
    scans = graph.scans(stage, columns or read, report=report)
    parts = graph.add(stage, (Task(None, _write, scan, columns, outputs) for scan in scans), token)
    [last] = graph.merge(f"{stage}-{token}", _total, parts)
    return last


def _write(scan: Scan, columns: Sequence[str] | None, outputs: Sequence[Output]) -> Written:
    rows_out = 0
    with ExitStack() as stack:
        writers = [stack.enter_context(output.writer()) for output in outputs]
        for batch, table, rows in scan:
            rows_out += len(rows)
            tables = [table if columns is None else table.select(columns)]
            if len(writers) > 1:
                tables.append(select_rows(batch.table, ~np.isin(range(len(batch.table)), rows)))
            for writer, part in zip(writers, tables, strict=False):
                writer.write(replace(batch, table=part))
    return Written(scan.tallies, scan.rows_read, rows_out, [writer.files for writer in writers])


def _total(*parts: Written) -> Written:
    return reduce(or_, parts)
