"""The functions that run a frame's job."""

from typing import Any

from daskdedup import methods
from daskdedup.dataframe.indexes import with_indexes
from daskdedup.dataframe.job import Job
from daskdedup.dataframe.options import AccessOptions, JobOptions, OutputOptions
from daskdedup.dataframe.outputs import Outputs
from daskdedup.dataframe.pipeline import Pipeline
from daskdedup.dataframe.specs import StepSpec
from daskdedup.engine.output.indexing import save_index
from daskdedup.engine.progress import Progress
from daskdedup.engine.run import runtime
from daskdedup.files.commit.transaction import Finished
from daskdedup.files.storage.location import StorageOptions, Url
from daskdedup.files.storage.urls import refuse_ambiguous
from daskdedup.inputs.arguments import refuse_paths
from daskdedup.inputs.frames import frame_of
from daskdedup.keywords import keywords
from daskdedup.methods.core.method import Summary
from daskdedup.report.bars import watched


@keywords(OutputOptions, meanings=AccessOptions)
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
    if isinstance(frame, list | tuple):  # a Job would take a list of strings for paths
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

    `config` and `options` are the options of `method`, as its own function, such as `minhash`,
    takes them. `overwrite`, `storage_options` and `progress` are as in `write`.
    """
    spec = StepSpec.of(methods.named(method), config, storage_options=storage_options, **options)
    refuse_ambiguous(storage_options, path, spec.paths)
    [spec] = with_indexes([spec])
    pipeline = Pipeline.of(frame, spec.options.named_columns).then(spec).with_large_partitions()
    saving = JobOptions(save_index=path, overwrite=overwrite)
    outputs = Outputs(pipeline, saving, storage_options, only_last_index=True)
    [(last, writer)] = outputs.indexes.items()
    with watched(progress) as watch, outputs.commit("write_index", watch) as commit:
        if (summary := commit.resume()) is not None:
            return summary
        with pipeline.job_store(outputs.staging) as store:
            graph = pipeline.plan(store)
            saved = save_index(graph, last, writer, pipeline.work, everything=True)
            signing = graph.decisions[-1].signing
            assert signing
            parts, statistics = runtime.compute(graph.tasks, [saved, signing.statistics], watch)
        files = writer.finish(parts, statistics.digest, statistics.documents)
        configuration = [pipeline.steps[-1].settings]
        summary = {"configuration": configuration, "documents_in": statistics.documents}
        return commit.finish(Finished([files], summary))
