"""Any Dask DataFrame as the `Source` of a job."""

from collections.abc import Collection, Iterator, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import pandas as pd
import pyarrow as pa
from dask.task_spec import Task
from dask.tokenize import tokenize

from daskdedup.engine import private
from daskdedup.engine.graph.builder import TaskGraph
from daskdedup.errors import DataError
from daskdedup.files import tables
from daskdedup.files.batch import BATCH_ROWS, Batch, Origin, Partition, row_place
from daskdedup.files.tables import no_columns

if TYPE_CHECKING:
    import dask.dataframe as dd

# A guess at the size of a partition. A shuffle gets enough tasks for that size, and leaves some of
# them idle if the real size is smaller.
GUESSED_ROWS = 250_000
GUESSED_BYTES = 100 * 2**20


class FrameSource:
    """A Dask DataFrame as the source of a job's rows.

    Each pass computes the frame's partitions again, so that they need not stay in memory. Only
    partitions that come from a Dask shuffle or join are computed once and kept.
    """

    def __init__(self, frame: "dd.DataFrame") -> None:
        self.frame = frame
        self.origins = ()
        self.token = tokenize(frame)
        self.meta: pd.DataFrame = private.expressions.meta_of(frame)
        self.schema = pa.schema((str(name), _type(column)) for name, column in self.meta.items())
        if len(set(self.schema.names)) < len(self.schema):
            raise DataError("Several columns of the frame have the same name. Rename them.")

    def __dask_tokenize__(self) -> str:
        return self.token

    @cached_property
    def divisions(self) -> tuple[Any, ...]:
        """The frame's divisions once Dask has simplified it.

        A filter may rule out whole files, so there can be fewer than in `frame.divisions`.
        """
        return tuple(self.frame.simplify().divisions)

    @property
    def rows(self) -> int:
        return (len(self.divisions) - 1) * GUESSED_ROWS

    @property
    def bytes(self) -> int:
        return (len(self.divisions) - 1) * GUESSED_BYTES

    def partitions(self, columns: Sequence[str] | None) -> tuple[Sequence[Any], TaskGraph]:
        """Return a task to nest for each partition, and the graph that those tasks need.

        The partitions have at least these `columns`. None asks for every column, and for the pandas
        index too unless it only numbers the rows.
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


class FramePartition(Partition):
    """One pandas partition of a Dask DataFrame, read as Arrow batches."""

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
    except (pa.ArrowException, TypeError):  # a complex or sparse column, which matters only if used
        return pa.null()


def _with_index(frame: pd.DataFrame) -> pd.DataFrame:
    """Move the pandas index to columns, unless it only numbers the rows or repeats a column."""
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
