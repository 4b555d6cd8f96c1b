"""A job: inputs, steps and outputs. The command line and `write` both run one.

A job is opened, then planned, then computed, and then committed. `Job` does the first of these, and
`Run` the others.
"""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from copy import copy
from dataclasses import replace
from functools import cached_property
from time import time
from typing import Any

from daskdedup.dataframe.accounts import accounts_of, text_of
from daskdedup.dataframe.caching import column_cache
from daskdedup.dataframe.indexes import with_indexes
from daskdedup.dataframe.job_input import open_input
from daskdedup.dataframe.options import JobOptions
from daskdedup.dataframe.outputs import Outputs
from daskdedup.dataframe.recipes import StepTable, specs_of
from daskdedup.dataframe.specs import SHARED
from daskdedup.dataframe.summary import accounted, findings, leaked_items, rejections, summarize
from daskdedup.engine.output.destination import Destination
from daskdedup.engine.output.indexing import save_index
from daskdedup.engine.output.last_pass import Accounts, LastPass, Products
from daskdedup.engine.output.rejecting import screen_corpus, write_rejected
from daskdedup.engine.progress import Progress
from daskdedup.engine.run import runtime
from daskdedup.engine.scan.column_cache import ColumnCache
from daskdedup.engine.scan.passes import JobGraph
from daskdedup.engine.shuffle.pages import Store
from daskdedup.engine.stages import languages
from daskdedup.files.commit.lease import DEFAULT_TIMING, Timing
from daskdedup.files.commit.text_files import as_text
from daskdedup.files.commit.transaction import Commit, Finished
from daskdedup.files.read.screening import Screening
from daskdedup.files.storage.location import locate
from daskdedup.files.storage.urls import refuse_ambiguous
from daskdedup.inputs.sources import FileSource
from daskdedup.keywords import keywords
from daskdedup.methods.core.method import Method, Summary
from daskdedup.options import paths_of
from daskdedup.report.bars import watched
from daskdedup.report.page import render
from daskdedup.report.terminal import JobSummary


class Job:
    """A job that reads `inputs`, applies `steps` in order, and writes what its options name."""

    @keywords(JobOptions, SHARED)
    def __init__(
        self,
        inputs: Any,
        steps: Sequence[StepTable] = (),
        **options: Any,
    ) -> None:
        """Check everything that can be checked without reading the text.

        `inputs` is files, folders, globs and URLs, or a frame of any kind. Each of `steps` is a
        method's name, or a dict with `method` and its options. Options such as `column`, given
        here, hold for each step that does not set them.
        """
        shared = {each.name: options.pop(each.name) for each in SHARED if each.name in options}
        self.options = JobOptions(**options)
        self.storage_options = storage = shared.get("storage_options")
        tables = [steps] if isinstance(steps, str | dict) else steps
        specs = specs_of(tables, shared)
        sharing = [spec.paths for spec in specs if spec.access.storage_options == storage]
        refuse_ambiguous(storage, inputs, paths_of(self.options), sharing)
        saved = self.options.save_index
        specs = with_indexes(specs, None if saved is None else locate(saved, storage))
        pipeline, self.columns = open_input(inputs, specs, self.options, storage)
        self.pipeline = pipeline.with_large_partitions()
        self.accounts = accounts_of(self.pipeline, self.options)
        self._holds_gil: bool | None = None

    def __repr__(self) -> str:
        return f"<Job: {', '.join(method.name for method in self.methods) or 'no steps'}>"

    @property
    def methods(self) -> list[Method]:
        """The method of each step, in the order of the summary's steps."""
        return [step.method for each in self.pipeline.applied for step in each.steps]

    def check_languages(self, progress: Progress | None = None) -> bool:
        """Raise if a step has no suitable tokenizer for its text. `run` calls this too.

        That is so if a label in `language_column` has no usable tokenizer and there is no
        `language` to fall back on, or if no language is named and most of a sample is written
        without spaces. `progress` is a function that gets a stage's name and finished share.
        Returns whether any tokenizer runs in Python, where it holds the GIL and is faster on
        processes than on threads.
        """
        return self._check_languages(progress, None)

    def _check_languages(self, progress: Progress | None, cache: ColumnCache | None) -> bool:
        if self._holds_gil is None:
            holds_gil = [
                languages.inspect(JobGraph(each.source, each.frame_store, cache), step, progress)
                for each in self.pipeline.applied
                if not each.feeders  # reading its rows would run the earlier steps an extra time
                for step in each.steps
            ]
            self._holds_gil = any(holds_gil)
        return self._holds_gil

    def run(
        self,
        progress: Progress | bool | None = None,
        *,
        on_start: Callable[[], object] | None = None,
    ) -> Summary:
        """Run on Dask's active scheduler, and return the counts as JSON data.

        The outputs appear whole or not at all. `progress` is True for a bar, or a function that
        gets a stage's name and finished share. `on_start` is called once the outputs are accepted
        and there is work to do, and may start a cluster.
        """
        with watched(progress) as watch, begin(self, watch) as run:
            if on_start and run.has_work:
                on_start()
            return run.finish()


@contextmanager
def begin(job: Job, progress: Progress | None, timing: Timing = DEFAULT_TIMING) -> Iterator["Run"]:
    """Start a run of `job`, and hold its outputs' lease during the `with` block.

    Raises if an output cannot be written. `timing` has the lease's time limits.
    """
    pipeline = job.pipeline
    outputs = Outputs(pipeline, job.options, job.storage_options, job.columns)
    if outputs.kept or outputs.removed:
        columns = None if outputs.removed else job.columns
        for corpus in pipeline.corpora:
            corpus.require_writable(columns or pipeline.schema.names)
    with outputs.commit(repr(job.columns), progress, timing) as commit, ExitStack() as stack:
        yield Run(job, outputs, commit, progress, stack)


class Run:
    """One attempt at a job. It completes the commit of an earlier one, if that was cut short."""

    def __init__(
        self,
        job: Job,
        outputs: Outputs,
        commit: Commit,
        progress: Progress | None,
        stack: ExitStack,
    ) -> None:
        self._stack = stack  # which is closed when the run is over
        self._job, self._outputs, self._commit, self._progress = job, outputs, commit, progress
        self._earlier_summary = commit.resume()
        self._screening: Screening | None = None

    @property
    def has_work(self) -> bool:
        return self._earlier_summary is None

    def finish(self) -> JobSummary:
        """Compute the job on Dask's active scheduler, and commit its outputs."""
        if self._earlier_summary is not None:
            return JobSummary(self._earlier_summary)
        self.check_input()
        return JobSummary(self._commit.finish(self._compute()))

    def check_input(self) -> bool:
        """With `rejected`, leave out what cannot be read. Then return `Job.check_languages()`.

        If that check reads the corpus, it also fills the cache.
        """
        job, outputs = self._job, self._outputs
        if job.options.rejected is not None and not self._screening:
            self._screening = screen_corpus(job.pipeline.corpora[0], self._progress)
            corpus = self._screening.corpus
            self._job = job = copy(job)  # so that another run starts from the whole input again
            job.pipeline = replace(job.pipeline, source=FileSource(corpus))
            for output in filter(None, [outputs.kept, outputs.removed]):
                output.restrict_to(corpus)
        return self._job._check_languages(self._progress, self._cache)

    @cached_property
    def _cache(self) -> ColumnCache | None:
        job = self._job
        cache = column_cache(job.pipeline, self._outputs, job.options.count_column)
        return self._stack.enter_context(cache)

    def _compute(self) -> Finished:
        started, pipeline, outputs = time(), self._job.pipeline, self._outputs
        with pipeline.job_store(outputs.staging) as store:
            passes = self._plan(store)
            graph = passes[-1].graph
            saves = [save_index(graph, *each, pipeline.work) for each in outputs.indexes.items()]
            if self._cache:
                self._cache.passes = graph.cached_passes
            tasks = {key: task for each in passes for key, task in each.graph.tasks.items()}
            wanted = [[each.wanted for each in passes], saves]
            values, saved = runtime.compute(tasks, wanted, self._progress)
        results = [each.results(value) for each, value in zip(passes, values, strict=True)]
        steps = [step for _, steps in results for step in steps]
        written = outputs.finish(results[-1][0], self._progress)
        summary = summarize(pipeline, steps, outputs.kept, written, started)
        summary |= accounted(self._job.accounts, written, values[-1][-1])
        summary |= rejections(self._screening, outputs.rejected)
        texts = {"summary": json.dumps(summary, indent=2) + "\n"}
        if outputs.report:
            texts["report"] = render(summary, list(map(findings, steps, summary["steps"])))
        if outputs.leaked_items:
            texts["leaked_items"] = as_text(outputs.leaked_items.encode(leaked_items(steps)))
        files = outputs.files(written, saved, steps)
        if outputs.rejected and self._screening:
            files.append(write_rejected(outputs.rejected, self._screening))
        return Finished(files, summary, texts)

    def _plan(self, store: Store) -> list[LastPass]:
        """Build a graph with a last pass for each of the job's pipelines. The last writes rows.

        There are several if other Dask operations lie between two methods. The counts of an earlier
        pipeline cannot travel through those operations, so it gets a pass of its own that only
        counts.
        """
        job, outputs = self._job, self._outputs
        examples = outputs.report is not None
        rows = Products(
            accounts=job.accounts,
            examples=examples,
            kept=Destination.of(outputs.kept, store) if outputs.kept else None,
            columns=job.columns,
            removed=Destination.of(outputs.removed, store) if outputs.removed else None,
            explain=job.options.explain,
        )
        inspected = not job.pipeline.feeders  # as in `Job._check_languages`
        graph = job.pipeline.plan(store, job.options.explain, self._cache, inspected)
        feeders = [
            LastPass(
                each.plan(store), Products(accounts=Accounts(text_of(each)), examples=examples)
            )
            for each in job.pipeline.feeders
        ]
        return [*feeders, LastPass(graph, rows)]
