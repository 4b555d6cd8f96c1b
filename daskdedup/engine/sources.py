"""Where a job's partitions come from: our own reader, or any Dask DataFrame."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import accumulate
from os import PathLike
from typing import TYPE_CHECKING, Any
from uuid import uuid4

import numpy as np
import pandas as pd
import pyarrow as pa
from dask.task_spec import Task
from dask.tokenize import tokenize

from daskdedup.engine import private
from daskdedup.engine.builder import TaskGraph
from daskdedup.engine.frames import frame_of
from daskdedup.errors import DataError
from daskdedup.files import tables
from daskdedup.files.batch import BATCH_BYTES, BATCH_ROWS, Batch, Origin, Partition, row_place
from daskdedup.files.corpus import Corpus
from daskdedup.files.location import StorageOptions
from daskdedup.files.reading import open_fields
from daskdedup.files.tables import no_columns, select_rows, without_views

if TYPE_CHECKING:
    import dask.dataframe as dd

# What a partition of an unknown frame may hold. Shuffles get tasks for so much, and use those that
# the measured size calls for.
GUESSED_ROWS = 250_000
GUESSED_BYTES = 100 * 2**20
MAX_ROWS = 10**12  # the span of the index in a partition whose rows are not counted


@dataclass(frozen=True)
class FileSource:
    """Streams Arrow batches, so a partition may be larger than memory."""

    corpus: Corpus

    @property
    def token(self) -> str:
        return self.corpus.token

    @property
    def schema(self) -> pa.Schema:
        return self.corpus.schema

    @cached_property
    def inputs(self) -> set[str]:
        return {part.origin.input for part in self.corpus.parts()}

    @property
    def meta(self) -> pd.DataFrame:
        dtypes = {field.name: pd.ArrowDtype(field.type) for field in without_views(self.schema)}
        columns = {name: pd.array([], dtype) for name, dtype in dtypes.items()}
        return pd.DataFrame(columns, index=pd.Index([], "int64"))

    @cached_property
    def divisions(self) -> tuple[Any, ...]:
        """The index is unique, so that Dask can line up the frames that come from one read."""
        counted = self.corpus.counted
        sizes = (max(each.rows, 1) if counted else MAX_ROWS for each in self.corpus.partitions)
        *starts, end = accumulate(sizes, initial=0)
        return (*starts, end - 1)

    @property
    def rows(self) -> int:
        return sum(partition.rows for partition in self.corpus.partitions)

    @property
    def bytes(self) -> int:
        return sum(partition.bytes for partition in self.corpus.partitions)

    def partitions(self, columns: Sequence[str] | None) -> tuple[Sequence[Any], TaskGraph]:
        return self.corpus.partitions, {}


class FrameSource:
    """Makes each partition again for each pass, as far as its tasks can be repeated."""

    def __init__(self, frame: "dd.DataFrame") -> None:
        self.frame = frame
        self.inputs: set[str] = set()
        self.token = tokenize(frame)
        self.meta: pd.DataFrame = private.expressions.meta_of(frame)
        self.schema = pa.schema((str(name), _type(column)) for name, column in self.meta.items())
        if len(set(self.schema.names)) < len(self.schema):
            raise DataError("Several columns of the frame have the same name. Rename them.")

    @cached_property
    def divisions(self) -> tuple[Any, ...]:
        """Simplifying can drop partitions, such as files that a filter rules out."""
        return tuple(self.frame.simplify().divisions)

    @property
    def rows(self) -> int:
        return (len(self.divisions) - 1) * GUESSED_ROWS

    @property
    def bytes(self) -> int:
        return (len(self.divisions) - 1) * GUESSED_BYTES

    def partitions(self, columns: Sequence[str] | None) -> tuple[Sequence[Any], TaskGraph]:
        """Tasks to nest that give a `Partition` with these columns, and the graph they need.

        None asks for all that is to be written: each column, and an index that means something.
        """
        if columns is None:
            return self._typed_partitions()
        frames, graph = self._frames(columns)
        return [Task(None, FramePartition, frame, i) for i, frame in enumerate(frames)], graph

    def _frames(self, columns: Sequence[str]) -> tuple[list[Any], TaskGraph]:
        whole = private.partitions.OptimizedFrame(self.frame)
        if whole.repeatable:
            names = [name for name in self.meta if str(name) in columns]
            part = private.partitions.OptimizedFrame(self.frame[names])
            if len(part.divisions) == len(whole.divisions):
                return part.partitions()
        return whole.partitions()

    def _typed_partitions(self) -> tuple[list[Task], TaskGraph]:
        frames, graph = self._frames(self.schema.names)
        frames = [Task(None, _with_index, frame) for frame in frames]
        schema: Any = FramePartition(_with_index(self.meta), 0).table().schema
        if any(dtype in ("object", "category") for dtype in _with_index(self.meta).dtypes):
            # Only the values tell these types, and all files must agree on them.
            name = f"types-{self.token}"
            found = [Task((name, i), _schema, frame, i) for i, frame in enumerate(frames)]
            united = Task((f"unite-{name}", 0), _unite, *(task.ref() for task in found))
            graph |= {task.key: task for task in (*found, united)}
            schema = united.ref()
        return [Task(None, FramePartition, f, i, schema) for i, f in enumerate(frames)], graph


class TableSource:
    """A table in memory, whose partitions are views of it."""

    def __init__(self, table: pa.Table) -> None:
        self.token, self.schema = uuid4().hex, table.schema.remove_metadata()
        self.rows, self.bytes = len(table), table.nbytes
        self.inputs: set[str] = set()
        self._parts = list(_slices(table))
        self.divisions = tuple(accumulate(map(len, self._parts), initial=0))

    def partitions(self, columns: Sequence[str] | None) -> tuple[Sequence[Any], TaskGraph]:
        parts = (part if columns is None else part.select(columns) for part in self._parts)
        return [TablePartition(part, i) for i, part in enumerate(parts)], {}


def _slices(table: pa.Table) -> Iterator[pa.Table]:
    rows = min(max(BATCH_BYTES * len(table) // max(table.nbytes, 1), 1), BATCH_ROWS)
    return (table.slice(start, rows) for start in range(0, max(len(table), 1), rows))


class TablePartition(Partition):
    def __init__(self, table: pa.Table, number: int) -> None:
        self.table, self.number, self.rows = table, number, len(table)

    def read(
        self, columns: Sequence[str] | None = None, checked: Collection[str] = ()
    ) -> Iterator[Batch]:
        table = self.table if columns is None else self.table.select(columns)
        yield Batch(table, Origin("", f"part-{self.number:07}"))

    def __reduce__(self) -> tuple[Any, ...]:
        """A view would be pickled with the whole table."""
        return type(self), (select_rows(self.table, np.arange(self.rows)), self.number)


Source = FileSource | FrameSource | TableSource


def open_source(
    corpus: Any,
    fields: Sequence[str],
    optional: Sequence[str],
    storage_options: StorageOptions,
    option: str,
) -> tuple[str, Source]:
    """A name for paths or a frame of which only some `fields` are read, and their source.

    `option` is the one that names the fields.
    """
    if private.is_dask_frame(corpus):
        pipeline = private.expressions.pipeline_of(corpus)
        return (
            "the other corpus",
            pipeline.source if pipeline and not pipeline.steps else FrameSource(corpus),
        )
    urls = [corpus] if isinstance(corpus, str | PathLike) else corpus
    if not (isinstance(urls, list | tuple) and all(isinstance(u, str | PathLike) for u in urls)):
        return "the other corpus", TableSource(frame_of(corpus).table([*fields, *optional]))
    opened = open_fields(urls, fields, storage_options, option)
    with suppress(DataError):
        opened = opened.with_records([*fields, *optional]) if optional else opened
    label = str(opened.sources[0]) + " and others" * (len(urls) > 1)
    return label, FileSource(opened)


class FramePartition(Partition):
    def __init__(self, frame: pd.DataFrame, number: int, schema: pa.Schema | None = None) -> None:
        self.frame, self.number, self.schema = frame, number, schema
        self.rows = len(frame)

    def table(self, columns: Sequence[str] | None = None) -> pa.Table:
        arrays = {}
        for label, column in self.frame.items():
            if columns is None or str(label) in columns:
                try:
                    values = pa.array(column)
                    if self.schema:
                        values = tables.cast(values, self.schema.field(str(label)).type)
                except (pa.ArrowException, UnicodeEncodeError, OverflowError) as error:
                    raise DataError(
                        f"Column {label!r} of partition {self.number} cannot be read: {error}. "
                        "Give it one type and valid Unicode, or use daskdedup's own readers."
                    ) from None
                arrays[str(label)] = values
        return pa.table(arrays) if arrays else no_columns(self.rows)

    def read(
        self, columns: Sequence[str] | None = None, checked: Collection[str] = ()
    ) -> Iterator[Batch]:
        table, origin = self.table(columns), Origin("", f"part-{self.number:07}")
        for start in range(0, max(self.rows, 1), BATCH_ROWS):
            rows = table.slice(start, min(BATCH_ROWS, self.rows - start))
            yield Batch(rows, origin, partial(row_place, start))


def _type(column: pd.Series) -> pa.DataType:
    if column.dtype == "object" or (column.dtype == "category" and not column.cat.ordered):
        return pa.null()
    try:
        return pa.array(column).type
    except (pa.ArrowException, TypeError):  # complex or sparse, and no harm unless it is used
        return pa.null()


def _with_index(frame: pd.DataFrame) -> pd.DataFrame:
    """Move the index to columns, unless it only numbers the rows or repeats a column."""
    index = frame.index
    if index.name in (None, "__null_dask_index__") and pd.api.types.is_integer_dtype(index):
        return frame
    repeats = [name for name in index.names if name is not None and name in frame.columns]
    for name in repeats:
        if not index.get_level_values(name).equals(pd.Index(frame[name])):
            raise DataError(
                f"The index and a column are both named {name!r}, and differ. Rename one."
            )
    if len(repeats) == index.nlevels:
        return frame
    return frame.reset_index(repeats, drop=True).reset_index() if repeats else frame.reset_index()


def _schema(frame: pd.DataFrame, number: int) -> pa.Schema:
    return FramePartition(frame, number).table().schema


def _unite(*schemas: pa.Schema) -> pa.Schema:
    try:
        return pa.unify_schemas(schemas, promote_options="permissive")
    except (pa.ArrowInvalid, pa.ArrowTypeError) as error:
        raise DataError(f"The partitions differ in type: {error}. Cast that column.") from None
