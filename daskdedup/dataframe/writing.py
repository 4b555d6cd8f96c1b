"""The functions that run a frame's job."""

from typing import Any

from daskdedup import methods
from daskdedup.dataframe.job import Job
from daskdedup.dataframe.options import SHARED, JobOptions, OutputOptions
from daskdedup.dataframe.outputs import Outputs
from daskdedup.dataframe.pipeline import Pipeline
from daskdedup.engine import indexing, plans, runtime, stores
from daskdedup.engine.frames import frame_of
from daskdedup.engine.progress import Progress
from daskdedup.files.commit import Finished
from daskdedup.files.location import StorageOptions, Url
from daskdedup.files.urls import refuse_ambiguous
from daskdedup.inputs.lists import refuse_paths
from daskdedup.keywords import keywords
from daskdedup.methods.base import Summary
from daskdedup.options import paths_of
from daskdedup.report.progress import watched


@keywords(OutputOptions, meanings=SHARED)
def write(
    frame: Any,
    path: Url | None = None,
    *,
    storage_options: StorageOptions = None,
    progress: Progress | bool | None = None,
    **options: Any,
) -> Summary:
    """Compute `frame` into the folder `path`, which appears whole or not at all.

    The folder mirrors the input's files if `frame` came from our readers through our methods.
    Without `path`, the job decides and counts, and writes only what the options name. `progress`
    is True for a bar, or a function that gets a stage's name and its finished share. Returns the
    run's counts as a dict.
    """
    if isinstance(frame, list | tuple):  # to a Job, those are paths
        refuse_paths(frame, "The list")
        frame = frame_of(frame)
    return Job(frame, output=path, storage_options=storage_options, **options).run(progress)


def write_index(
    frame: Any,
    path: Url,
    method: str = "minhash",
    config: Any = None,
    *,
    overwrite: bool = False,
    storage_options: StorageOptions = None,
    progress: Progress | bool | None = None,
    **options: Any,
) -> Summary:
    """Write an index of every document in `frame` to `path`, for the `index` of later runs.

    `config` and `options` are those of `method`, which its own function lists. `overwrite`,
    `storage_options` and `progress` are as in `write`.
    """
    chosen = methods.named(method).of(config, storage_options=storage_options, **options)
    refuse_ambiguous(storage_options, path, paths_of(chosen))
    pipeline = Pipeline.of(frame, chosen.named_columns).then(chosen)
    outputs = Outputs(pipeline, JobOptions(save_index=path, overwrite=overwrite), storage_options)
    assert outputs.index
    with watched(progress) as watch, outputs.commit("write_index", watch) as commit:
        if (summary := commit.resume()) is not None:
            return summary
        with stores.of_job(pipeline.source, pipeline.steps) as store:
            graph = plans.plan(pipeline.source, pipeline.steps, store)
            wanted = [
                indexing.save_index(graph, outputs.index, everything=True),
                graph.decisions[-1].statistics,
            ]
            entries, statistics = runtime.compute(graph.tasks, wanted, watch)
        files = outputs.index.finish(entries, statistics.digest, statistics.documents)
        configuration = [pipeline.steps[-1].describe()]
        summary = {"configuration": configuration, "documents_in": statistics.documents}
        return commit.finish(Finished([files], summary))
