"""A job: inputs, steps and outputs. The command line and `write` both run one."""

import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from time import time
from typing import Any

from daskdedup.dataframe.options import SHARED, JobOptions
from daskdedup.dataframe.outputs import Outputs
from daskdedup.dataframe.pipeline import Pipeline
from daskdedup.dataframe.recipes import StepSpec, method_of
from daskdedup.dataframe.summary import summarize
from daskdedup.engine import indexing, languages, plans, private, runtime, stores
from daskdedup.engine.last_pass import LastPass, Wanted
from daskdedup.engine.progress import Progress
from daskdedup.engine.sources import FileSource
from daskdedup.errors import OptionError
from daskdedup.files import formats
from daskdedup.files.batch import RECORD
from daskdedup.files.commit import Finished
from daskdedup.files.formats.options import TextOptions
from daskdedup.files.lease import DEFAULT_TIMING, Timing
from daskdedup.files.reading import open_corpus
from daskdedup.files.urls import refuse_ambiguous
from daskdedup.inputs.lists import names_files
from daskdedup.keywords import keywords
from daskdedup.methods.base import Method, Summary
from daskdedup.options import build, names_of, options_of, paths_of
from daskdedup.report.page import Findings, render
from daskdedup.report.progress import watched
from daskdedup.report.text import JobSummary


class Job:
    """Reads `inputs`, applies `steps` one after another, and writes what the options name."""

    @keywords(JobOptions, SHARED)
    def __init__(
        self,
        inputs: Any,
        steps: Sequence[StepSpec] = (),
        **options: Any,
    ) -> None:
        """Check everything that can be checked without reading the text.

        `inputs` is files, folders, globs and URLs, or a frame of any kind. Each of `steps` is a
        method's name, or a dict with `method` and its options. Options such as `column`, given
        here, hold for each step that does not set them.
        """
        shared = {name: options.pop(name) for name in options.keys() & names_of(SHARED)}
        self.options = JobOptions(**options)
        self.storage_options = shared.get("storage_options")
        methods = [method_of(step, shared) for step in _listed(steps)]
        for name in shared.keys() - {"storage_options"}:
            if not any(name in names_of(type(method)) for method in methods):
                raise OptionError(f"No step has the option {name}. Leave it out.")
        sharing = [each for each in methods if each.storage_options == self.storage_options]
        refuse_ambiguous(self.storage_options, inputs, *map(paths_of, (self.options, *sharing)))
        self.pipeline, self.columns = self._open(inputs, methods)
        self._holds_gil: bool | None = None

    def __repr__(self) -> str:
        return f"<Job: {', '.join(method.name for method in self.methods) or 'no steps'}>"

    @property
    def methods(self) -> list[Method]:
        """In the order of the summary's steps."""
        return [step.method for each in self.pipeline.applied for step in each.steps]

    def check_languages(self, progress: Progress | None = None) -> bool:
        """Refuse languages that cannot be right. Returns whether their tokenizers hold the GIL."""
        if self._holds_gil is None:
            checked = [
                languages.check(each.source, step, progress)
                for each in self.pipeline.applied
                if not each.feeders  # whose rows would have to be decided twice
                for step in each.steps
            ]
            self._holds_gil = any(checked)
        return self._holds_gil

    def run(
        self,
        progress: Progress | bool | None = None,
        *,
        on_start: Callable[[], object] | None = None,
        _timing: Timing = DEFAULT_TIMING,
    ) -> Summary:
        """Run on Dask's active scheduler, and return the counts as JSON data.

        The outputs appear whole or not at all. `progress` is True for a bar, or a function that
        gets a stage's name and finished share. `on_start` is called once the outputs are accepted
        and there is work to do, and may start a cluster.
        """
        pipeline = self.pipeline
        outputs = Outputs(pipeline, self.options, self.storage_options, self.columns)
        if outputs.kept or outputs.removed:
            columns = None if outputs.removed else self.columns
            for corpus in pipeline.corpora:
                corpus.check_writable(columns or pipeline.schema.names)
        with (
            watched(progress) as watch,
            outputs.commit(repr(self.columns), watch, _timing) as commit,
        ):
            if (summary := commit.resume()) is None:
                if on_start:
                    on_start()
                self.check_languages(watch)
                summary = commit.finish(self._compute(outputs, watch))
        return JobSummary(summary, self.methods)

    def _compute(self, outputs: Outputs, progress: Progress | None) -> Finished:
        started, pipeline, options = time(), self.pipeline, self.options
        counted = Wanted(examples=outputs.report is not None)
        wanted = replace(
            counted,
            kept=outputs.kept,
            columns=self.columns,
            removed=outputs.removed,
            explain=options.explain,
        )
        with stores.of_job(pipeline.source, pipeline.steps) as store:
            # A feeder's counts cannot travel through pandas, so it is applied once more.
            feeders = (plans.plan(each.source, each.steps, store) for each in pipeline.feeders)
            graph = plans.plan(pipeline.source, pipeline.steps, store, explain=options.explain)
            passes = [*(LastPass(each, counted) for each in feeders), LastPass(graph, wanted)]
            saves = [indexing.save_index(graph, outputs.index)] if outputs.index else []
            tasks = {key: task for each in passes for key, task in each.graph.tasks.items()}
            values, saved = runtime.compute(
                tasks, [[each.wanted for each in passes], saves], progress
            )
            results = [each.results(value) for each, value in zip(passes, values, strict=True)]
            written, steps = results[-1][0], [step for _, steps in results for step in steps]

        written = outputs.finish(written, progress)
        summary = summarize(pipeline, steps, outputs.kept, written, started)
        texts = {"summary": json.dumps(summary, indent=2) + "\n"}
        if outputs.report:
            findings = [
                Findings(each.step.method, each.tally.examples, each.statistics.numbering.position)
                for each in steps
            ]
            texts["report"] = render(summary, findings)
        return Finished(outputs.files(written, saved[0] if saved else [], steps), summary, texts)

    def _open(self, inputs: Any, methods: list[Method]) -> tuple[Pipeline, list[str] | None]:
        """The pipeline to run, and the columns to write, or None for all of them.

        Records that are written in their own format keep their bytes, and only the fields that
        the methods name are parsed.
        """
        format = formats.named(self.options.format) if self.options.format else None
        as_records = not format or format.keeps_records
        if names_files(inputs):
            records = _fields(methods) if as_records else None
            corpus = open_corpus(
                inputs,
                format=self.options.input_format,
                columns=self.options.select or None,
                rename=self.options.rename,
                options=build(TextOptions, vars(self.options)),
                storage_options=self.storage_options,
                records=records,
            )
            return Pipeline(FileSource(corpus)).then(*methods), None
        for name, _, value, spec in options_of(self.options):
            if spec.section == "Input" and value != getattr(JobOptions, name):
                raise OptionError(f"{name} is for files. For a frame, tell its reader.")
        if not private.is_dask_frame(inputs):
            writes = self.options.output is not None or self.options.removed is not None
            return Pipeline.of(inputs, None if writes else _fields(methods)).then(*methods), None
        pipeline, columns = Pipeline.of(inputs), None
        if inputs.columns.empty:
            raise OptionError("The frame has no columns, so there is nothing to write.")
        whole = private.expressions.pipeline_of(inputs)
        if whole and whole is not pipeline and whole.reads_files and not methods:
            pipeline, columns = whole, list(inputs.columns)  # so the files are still mirrored
        pipeline = pipeline.then(*methods)
        if isinstance(pipeline.source, FileSource) and as_records:
            if columns and len(pipeline.source.corpus.formats) > 1:  # which all files are to get
                return pipeline, columns
            fields = _fields([step.method for step in pipeline.steps])
            fields += (name for name in columns or () if name in pipeline.source.schema.names)
            corpus = pipeline.source.corpus.with_records(list(dict.fromkeys(fields)))
            pipeline = replace(pipeline, source=FileSource(corpus))
            headed = not isinstance(corpus.formats[0], formats.RecordFormat)
            if columns and headed and RECORD in corpus.schema.names:
                columns.append(RECORD)  # which tells the writer what a method has changed
        return pipeline, columns


def _listed(steps: Sequence[StepSpec] | StepSpec) -> Sequence[StepSpec]:
    return [steps] if isinstance(steps, str | dict) else steps  # type: ignore[return-value]


def _fields(methods: Sequence[Method]) -> list[str]:
    """The columns that methods name, and that no earlier one adds."""
    named: list[str] = []
    added: set[str] = set()
    for method in methods:
        named += (name for name in method.named_columns if name not in added)
        added |= {f"{method.name}_{mark}" for mark in method.marks if method.mark}
    return list(dict.fromkeys(named))
