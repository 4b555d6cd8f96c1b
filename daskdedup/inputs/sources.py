"""Where a job's partitions come from: files, or a table in memory.

A third kind of source, a Dask DataFrame, is in `engine.graph.dask_source`.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import Any, Protocol
from uuid import uuid4

import numpy as np
import pandas as pd
import pyarrow as pa

from daskdedup.files.batch import BATCH_BYTES, BATCH_ROWS, Batch, Origin, Partition
from daskdedup.files.read.corpus import Corpus
from daskdedup.files.tables import select_rows, without_views

MAX_ROWS = 10**12  # how many index values a partition reserves, if its rows are not counted


class Source(Protocol):
    """The rows of a job, in partitions that can each be read many times."""

    @property
    def schema(self) -> pa.Schema: ...

    @property
    def origins(self) -> Collection[tuple[str, str]]:
        """Each path that the user named, with each split in it, if the rows come from files."""

    @property
    def divisions(self) -> tuple[Any, ...]:
        """The partitions' bounds, as in a Dask DataFrame: one more than there are partitions."""

    @property
    def rows(self) -> int:
        """An estimate of the number of rows."""

    @property
    def bytes(self) -> int:
        """An estimate of the size without compression."""

    def partitions(self, columns: Sequence[str] | None) -> tuple[Sequence[Any], dict[Any, Any]]:
        """Return each `Partition`, or a task to nest that gives it, and the graph those tasks need.

        The partitions have at least these `columns`. None asks for everything that is to be
        written.
        """

    def __dask_tokenize__(self) -> Any:
        """A value that changes whenever the rows or their partitions may have changed."""


@dataclass(frozen=True)
class FileSource:
    """Files as the source of a job's rows.

    They are streamed in Arrow batches, so a partition may be larger than memory.
    """

    corpus: Corpus

    def __dask_tokenize__(self) -> Any:
        return self.corpus.token, [(each.rows, each.bytes) for each in self.corpus.partitions]

    @property
    def schema(self) -> pa.Schema:
        return self.corpus.schema

    @cached_property
    def origins(self) -> set[tuple[str, str]]:
        return {(part.origin.input, part.origin.split) for part in self.corpus.parts()}

    @property
    def meta(self) -> pd.DataFrame:
        dtypes = {field.name: pd.ArrowDtype(field.type) for field in without_views(self.schema)}
        columns = {name: pd.array([], dtype) for name, dtype in dtypes.items()}
        return pd.DataFrame(columns, index=pd.Index([], "int64"))

    @cached_property
    def divisions(self) -> tuple[Any, ...]:
        """The bounds of each partition's values in the pandas index of a lazy frame.

        Each row gets a value of its own, so that Dask can line up frames that come from one read.
        """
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

    def partitions(self, columns: Sequence[str] | None) -> tuple[Sequence[Any], dict[Any, Any]]:
        return self.corpus.partitions, {}


class TableSource:
    """An Arrow table in memory as the source of a job's rows. Its partitions are views of it."""

    def __init__(self, table: pa.Table) -> None:
        self._token, self.schema = uuid4().hex, table.schema.remove_metadata()
        self.rows, self.bytes = len(table), table.nbytes
        self.origins = ()
        self._parts = list(_slices(table))
        self.divisions = tuple(accumulate(map(len, self._parts), initial=0))

    def __dask_tokenize__(self) -> str:
        return self._token

    def partitions(self, columns: Sequence[str] | None) -> tuple[Sequence[Any], dict[Any, Any]]:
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
        """Pickle a copy of the rows, since a view would take the whole table with it."""
        return type(self), (select_rows(self.table, np.arange(self.rows)), self.number)
