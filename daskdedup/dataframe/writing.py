"""Runs a job: its rows go to a folder, all or nothing, and its counts come back."""

import json
from time import time
from typing import Any

import dask.dataframe as dd

from daskdedup.dataframe import methods, private, runtime
from daskdedup.dataframe.graph import JobGraph
from daskdedup.dataframe.last_pass import LastPass
from daskdedup.dataframe.pipeline import Pipeline
from daskdedup.dataframe.runtime import Progress
from daskdedup.dataframe.sources import FileSource
from daskdedup.dataframe.summary import Summary, summarize
from daskdedup.dataframe.targets import Targets
from daskdedup.errors import OptionError
from daskdedup.files.location import StorageOptions, Url
from daskdedup.files.staging import all_or_nothing
from daskdedup.report.page import Findings, render

INDEXED = {"minhash": methods.minhash, "exact": methods.exact, "sentences": methods.sentences}


def write(
    frame: dd.DataFrame,
    path: Url,
    *,
    overwrite: bool = False,
    format: str | None = None,
    removed: Url | None = None,
    save_index: Url | None = None,
    report: Url | None = None,
    summary: Url | None = None,
    storage_options: StorageOptions = None,
    progress: Progress | None = None,
) -> Summary:
    """Compute `frame` into the folder `path`, which appears whole or not at all.

    The folder mirrors the input's files if `frame` came from our readers through our methods.
    `removed` names a folder for the removed rows, as they were read. `save_index` names one for an
    index of all that the last method saw, and `report` an HTML file that shows what was removed.
    Returns the run's counts as JSON data, which `summary` names a file for.
    """
    started = time()
    pipeline, columns = _selection(frame)
    targets = Targets(pipeline, overwrite, storage_options)
    outputs = [targets.output(path, format)]
    if removed is not None:
        outputs.append(targets.removed(removed, format))
    indexes = [] if save_index is None else [targets.index(save_index)]
    report_file, summary_file = (
        None if url is None else targets.file(url) for url in (report, summary)
    )

    # A feeder's counts cannot travel through pandas, so it is applied once more.
    passes = [LastPass(feeder, (), (), bool(report)) for feeder in pipeline.feeders]
    passes.append(LastPass(pipeline, outputs, columns, bool(report)))
    wanted = [[each.wanted for each in passes], [passes[-1].graph.save_index(i) for i in indexes]]
    tasks = {key: task for each in passes for key, task in each.graph.tasks.items()}

    with all_or_nothing(*outputs, *indexes):
        values, saved = runtime.compute(tasks, wanted, progress)
        results = [each.results(value) for each, value in zip(passes, values, strict=True)]
        written, steps = results[-1][0], [step for _, steps in results for step in steps]
        # The removed rows go first, so that they are there when the output is. The index goes
        # last: without an output, it would remove from later runs what is stored nowhere.
        for output, files in reversed(list(zip(outputs, written.files, strict=True))):
            output.commit(files)
        for index, entries in zip(indexes, saved, strict=True):
            index.commit(entries, steps[-1].census.digest, steps[-1].census.documents)

    counts = summarize(pipeline, steps, outputs[0].location, written, started)
    if summary_file:
        summary_file.write(json.dumps(counts, indent=2).encode() + b"\n")
    if report_file:
        findings = [Findings(s.step.method, s.tally.evidence, s.census.position) for s in steps]
        report_file.write(render(counts, findings).encode())
    return counts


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
        raise OptionError(f"method must be 'minhash', 'exact' or 'sentences', not {method!r}.")
    signed = INDEXED[method](frame, config, storage_options=storage_options, **options)
    pipeline = Pipeline.of(signed)
    index = Targets(pipeline, overwrite, storage_options).index(path)
    graph = JobGraph(pipeline.source, pipeline.steps)
    wanted = [graph.save_index(index), graph.decisions[-1].census]
    with all_or_nothing(index):
        entries, census = runtime.compute(graph.tasks, wanted, progress)
        index.commit(entries, census.digest, census.documents)
    return {"configuration": [pipeline.steps[-1].describe()], "documents_in": census.documents}


def _selection(frame: dd.DataFrame) -> tuple[Pipeline, list[str] | None]:
    """The pipeline to run, and the columns to write, or None for all of them."""
    whole = Pipeline.of(frame)
    if frame.columns.empty:
        raise OptionError("The frame has no columns, so there is nothing to write.")
    pipeline = private.recipe_of(frame)
    if pipeline and pipeline is not whole and isinstance(pipeline.source, FileSource):
        return pipeline, list(frame.columns)
    return whole, None
