"""A source and its steps, and the Dask DataFrame that they make."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
from dask.task_spec import Task
from dask.tokenize import tokenize

from daskdedup.engine import private, stores
from daskdedup.engine.builder import TaskGraph
from daskdedup.engine.frames import frame_of, series_of
from daskdedup.engine.plans import plan
from daskdedup.engine.results import discarding_damage
from daskdedup.engine.scan import Scan
from daskdedup.engine.shuffle.pages import Store
from daskdedup.engine.sources import FileSource, FramePartition, FrameSource, Source, TableSource
from daskdedup.engine.step import Step
from daskdedup.errors import DataError, OptionError
from daskdedup.files.corpus import Corpus
from daskdedup.files.location import Location
from daskdedup.methods.base import Method

if TYPE_CHECKING:
    import dask.dataframe as dd


@dataclass(frozen=True, repr=False)
class Pipeline:
    source: Source
    steps: tuple[Step, ...] = ()

    @classmethod
    def of(cls, frame: Any, columns: Iterable[str] | None = None) -> Self:
        """The frame's own pipeline, so that methods chain without pandas between them.

        Of a frame in memory, only some `columns` may be needed.
        """
        if not private.is_dask_frame(frame):
            return cls(TableSource(frame_of(frame).table(columns)))
        pipeline = private.expressions.pipeline_of(frame)
        if isinstance(pipeline, cls) and frame.columns.equals(pipeline.meta.columns):
            return pipeline
        return cls(FrameSource(frame))

    def then(self, *methods: Method) -> Self:
        if not methods:
            return self
        step = Step.of(methods[0], self.schema)
        if isinstance(self.source, FileSource):
            added = {field.name for field in self.added}
            self.source.corpus.require(set(step.method.named_columns) - added)
            if step.against and step.guards_overlap and isinstance(step.against.source, FileSource):
                _refuse_shared_files(self.source.corpus, step.against.source.corpus)
        for field in step.added.values():
            if field.name in self.schema.names:
                raise DataError(f"mark would add {field.name!r}, a column that exists. Rename it.")
        if step.checkpoints:
            for source in (*self.sources, *step.benchmark_sources):
                step.checkpoints.keep_out_of(source)
        return type(self)(self.source, (*self.steps, step)).then(*methods[1:])

    def frame(self) -> "dd.DataFrame":
        return private.expressions.frame_of(self, self.sources)

    def within(self) -> list["Pipeline"]:
        """The pipelines that feed this one through other Dask operations, then itself."""
        feeders = []
        if isinstance(self.source, FrameSource):
            inner = private.expressions.pipelines_in(self.source.frame)
            feeders = [pipeline for each in inner for pipeline in each.within()]
        return list({pipeline.token: pipeline for pipeline in (*feeders, self)}.values())

    @property
    def feeders(self) -> list["Pipeline"]:
        """Those of the others within it that apply a method."""
        return [each for each in self.within()[:-1] if each.steps]

    @property
    def applied(self) -> list["Pipeline"]:
        """All that a job of it applies, in order."""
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
            for step in each.steps:
                found += step.benchmark_sources
                found += Pipeline(step.against.source).sources if step.against else []
        return found

    @cached_property
    def token(self) -> str:
        return tokenize(self.source.token, [step.token for step in self.steps])

    @property
    def added(self) -> list[pa.Field]:
        return [field for step in self.steps for field in step.added.values()]

    @property
    def edited(self) -> set[str]:
        return {step.text.inputs[0] for step in self.steps if step.edits}

    @property
    def schema(self) -> pa.Schema:
        return pa.schema([*self.source.schema, *self.added])

    @property
    def divisions(self) -> tuple[Any, ...]:
        return self.source.divisions

    @cached_property
    def meta(self) -> pd.DataFrame:
        from dask.dataframe.utils import clear_known_categories

        assert not isinstance(self.source, TableSource)  # which is run at once
        meta = self.source.meta.copy()
        for field in self.added:
            dtype = object if pa.types.is_null(field.type) else pd.ArrowDtype(field.type)
            meta[field.name] = pd.Series(index=meta.index, dtype=dtype)
        categorical = [name for name in meta.select_dtypes("category") if str(name) in self.edited]
        return clear_known_categories(meta, categorical, index=False)

    @property
    def store(self) -> Store:
        return stores.of_frame(self.source, self.steps)

    def frame_graph(self, name: str, columns: list[Any]) -> TaskGraph:
        graph, meta = plan(self.source, self.steps, self.store), self.meta[columns]
        names = set(map(str, columns))
        if self.reads_files:
            scans = graph.scans("read", names)
        else:
            scans = graph.scans("read", (), beside=names)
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
        parts = [(remains.table, remains.rows_in_partition) for remains in scan]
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
