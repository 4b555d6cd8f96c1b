"""A pipeline: a source of rows and the steps that follow it, which also makes a lazy DataFrame."""

from collections.abc import Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
from dask.task_spec import Task

from daskdedup.dataframe.opening import open_step
from daskdedup.dataframe.specs import StepSpec
from daskdedup.engine import private
from daskdedup.engine.graph.builder import TaskGraph
from daskdedup.engine.graph.cache import discarding_damage
from daskdedup.engine.graph.dask_source import FramePartition, FrameSource
from daskdedup.engine.graph.tokens import token_of
from daskdedup.engine.run import stores
from daskdedup.engine.scan.batches import Scan
from daskdedup.engine.scan.column_cache import ColumnCache
from daskdedup.engine.scan.passes import JobGraph
from daskdedup.engine.shuffle.pages import Store
from daskdedup.engine.stages.planner import plan
from daskdedup.engine.step import Step
from daskdedup.errors import DataError, OptionError, OutputError
from daskdedup.files.commit.limits import refuse_target
from daskdedup.files.read.corpus import Corpus
from daskdedup.files.read.options import ReadOptions
from daskdedup.files.read.partitions import joined_partitions
from daskdedup.files.storage.location import Location, locate
from daskdedup.inputs.frames import frame_of, series_of
from daskdedup.inputs.sources import FileSource, Source, TableSource

if TYPE_CHECKING:
    import dask.dataframe as dd


@dataclass(frozen=True, repr=False)
class Pipeline:
    """A source of rows, and the opened steps that follow it."""

    source: Source
    steps: tuple[Step, ...] = ()
    work: Location | None = None  # the work folder, which the first step that names one chooses
    benchmark_files: tuple[Location, ...] = ()

    @classmethod
    def of(cls, frame: Any, columns: Iterable[str] | None = None) -> Self:
        """The pipeline for a frame of any kind. Of a frame in memory, only `columns` are read.

        A frame that our functions made gives its own pipeline back, so that methods can be chained
        without converting the rows to pandas between them.
        """
        if not private.is_dask_frame(frame):
            return cls(TableSource(frame_of(frame).table(columns)))
        pipeline = private.expressions.pipeline_of(frame)
        if isinstance(pipeline, cls) and frame.columns.equals(pipeline.meta.columns):
            return pipeline
        return cls(FrameSource(frame))

    def then(self, *specs: StepSpec) -> Self:
        """The pipeline with more steps. Raises if a step does not fit the rows that reach it."""
        if not specs:
            return self
        spec = specs[0]
        named = spec.required_columns - {field.name for field in self.added}
        if isinstance(self.source, FileSource):
            self.source.corpus.require_of_doubtful(named)
            if spec.reading == ReadOptions():
                spec = replace(spec, reading=self.source.corpus.options)
        step, benchmark_files = open_step(spec, self.schema)
        if isinstance(self.source, FileSource):
            self.source.corpus.require(named)
            against = step.other.against
            if against and step.guards_overlap and isinstance(against.source, FileSource):
                _refuse_shared_files(self.source.corpus, against.source.corpus)
        for field in step.added.values():
            if field.name in (earlier.name for earlier in self.added):
                raise OptionError(
                    f"Two {step.name} steps have mark, and both would add {field.name!r}. Give "
                    f'mark to only one of them, as in --step "{step.name} --mark", or run each in '
                    "a job of its own."
                )
            if field.name in self.schema.names:
                raise DataError(f"mark would add {field.name!r}, a column that exists. Rename it.")
        work = self.work
        if not work and spec.access.work_dir is not None:
            refuse_target(work := locate(spec.access.work_dir, spec.access.storage_options))
        files = *self.benchmark_files, *benchmark_files
        longer = replace(self, steps=(*self.steps, step), work=work, benchmark_files=files)
        for source in longer.sources if work else ():
            longer.keep_work_out_of(source)
        return longer.then(*specs[1:])

    def with_large_partitions(self) -> Self:
        """The pipeline for a job, which streams its rows and so needs no small partitions."""
        if not isinstance(self.source, FileSource):
            return self
        corpus = self.source.corpus
        partitions = tuple(joined_partitions(corpus.partitions, corpus.sizes))
        return replace(self, source=FileSource(replace(corpus, partitions=partitions)))

    def keep_work_out_of(self, data: Location) -> None:
        if self.work and data.holds(self.work):
            raise OutputError(f"The work folder {self.work} lies within {data}. Name one outside.")

    def job_store(self, staging: Location | None = None) -> AbstractContextManager[Store]:
        return stores.of_job(self.source, self.steps, self.work, staging)

    def plan(
        self,
        store: Store,
        explain: bool = False,
        cache: ColumnCache | None = None,
        inspected: bool = False,
    ) -> JobGraph:
        return plan(self.source, self.steps, store, self.work, explain, cache, inspected)

    def frame(self) -> "dd.DataFrame":
        return private.expressions.frame_of(self, self.sources)

    def within(self) -> list["Pipeline"]:
        """The pipelines whose rows reach this one through other Dask operations, then this one."""
        feeders = []
        if isinstance(self.source, FrameSource):
            inner = private.expressions.pipelines_in(self.source.frame)
            feeders = [pipeline for each in inner for pipeline in each.within()]
        return list({pipeline.token: pipeline for pipeline in (*feeders, self)}.values())

    @property
    def feeders(self) -> list["Pipeline"]:
        """The pipelines with steps whose rows reach this one through other Dask operations."""
        return [each for each in self.within()[:-1] if each.steps]

    @property
    def applied(self) -> list["Pipeline"]:
        """The pipelines whose steps a job of this one applies, in order."""
        return [*self.feeders, self]

    @property
    def reads_files(self) -> bool:
        return isinstance(self.source, FileSource)

    @property
    def corpora(self) -> list[Corpus]:
        return [each.source.corpus for each in self.within() if isinstance(each.source, FileSource)]

    @property
    def sources(self) -> list[Location]:
        """The files and folders that it reads, as far as they can be known."""
        found = [source for corpus in self.corpora for source in corpus.sources]
        for each in self.within():
            if isinstance(each.source, FrameSource):
                found += private.inputs.files_read_by(each.source.frame)
            found += each.benchmark_files
            for against in filter(None, (step.other.against for step in each.steps)):
                found += Pipeline(against.source).sources
        return found

    @cached_property
    def token(self) -> str:
        return token_of(self.source, self.steps, self.work)

    @property
    def added(self) -> list[pa.Field]:
        return [field for step in self.steps for field in step.added.values()]

    @property
    def edited(self) -> set[str]:
        return {step.reader.content.inputs[0] for step in self.steps if step.edits}

    @property
    def schema(self) -> pa.Schema:
        return pa.schema([*self.source.schema, *self.added])

    @property
    def divisions(self) -> tuple[Any, ...]:
        return self.source.divisions

    @cached_property
    def meta(self) -> pd.DataFrame:
        from dask.dataframe.utils import clear_known_categories

        assert isinstance(self.source, FileSource | FrameSource)  # a table in memory is never lazy
        meta = self.source.meta.copy()
        for field in self.added:
            dtype = object if pa.types.is_null(field.type) else pd.ArrowDtype(field.type)
            meta[field.name] = pd.Series(index=meta.index, dtype=dtype)
        categorical = [name for name in meta.select_dtypes("category") if str(name) in self.edited]
        return clear_known_categories(meta, categorical, index=False)

    @property
    def frame_store(self) -> Store:
        return stores.of_frame(self.source, self.steps, self.work)

    @property
    def store_token(self) -> str:
        return token_of(self.frame_store)

    def frame_graph(self, name: str, columns: list[Any]) -> TaskGraph:
        """The graph of the lazy frame with these columns. Its partitions' keys are `(name, i)`."""
        graph, meta = self.plan(self.frame_store), self.meta[columns]
        names = set(map(str, columns))
        if self.reads_files:
            scans = graph.scans("read", names, for_output=True)
        else:
            scans = graph.scans("read", (), pandas_columns=names, for_output=True)
        starts = self.divisions if self.reads_files else [0] * len(scans)
        rows = [
            Task((name, i), _to_pandas, graph.store, scan, meta, self.edited, starts[i])
            for i, scan in enumerate(scans)
        ]
        return graph.tasks | {task.key: task for task in rows}


def _refuse_shared_files(corpus: Corpus, other: Corpus) -> None:
    own = {file.location.identity for file in corpus.contents}
    for file in other.contents:
        if file.location.identity in own:
            raise OptionError(
                f"{file} is both an input and in against, so each of its rows would match itself. "
                "Leave it out of the input, or pass --expect-overlap (expect_overlap=True)."
            )


def _to_pandas(
    store: Store, scan: Scan, meta: pd.DataFrame, edited: set[str], start: int
) -> pd.DataFrame:
    with discarding_damage(store):
        parts = [(batch.table, batch.rows_in_partition) for batch in scan]
    table = pa.concat_tables([table for table, _ in parts], promote_options="permissive")
    rows = np.concatenate([rows for _, rows in parts])
    if isinstance(scan.partition, FramePartition):
        frame = _take(scan.partition.frame, rows)
    else:
        frame = pd.DataFrame(index=pd.Index(start + rows))
    for label, dtype in meta.dtypes.items():
        if label not in frame or str(label) in edited:
            frame[label] = series_of(table[str(label)], dtype, frame.index, frame.get(label))
    return frame[meta.columns]


def _take(frame: pd.DataFrame, rows: Any) -> pd.DataFrame:
    return frame.copy(deep=False) if len(rows) == len(frame) else frame.take(rows)
