"""Other libraries' frames in memory: their columns as Arrow, and a result of their own type.

Only the columns that a method names pass through Arrow. The library itself selects the rows, so
every other value stays as it is. A library is looked for in `sys.modules`, and not imported.
"""

import sys
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from itertools import accumulate
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from daskdedup.errors import DataError, InputError, OptionError
from daskdedup.files.tables import cast, select_rows
from daskdedup.inputs.chats import as_json

ACCEPTED = (
    "a Dask, pandas or Polars DataFrame, an Arrow table, a Hugging Face Dataset, or a list of "
    "strings or of dicts"
)
HINTS = {
    "LazyFrame": "Call collect() first.",
    "DatasetDict": "Pass one of its splits, such as dataset['train'].",
    "IterableDataset": "Pass its files to read().",
    "Series": "Call to_frame() first.",
    "str": "For files, call read() first.",
}

Columns = Mapping[str, pa.ChunkedArray]


def frame_of(data: Any, column: str = "text") -> "Frame":
    """Wrap a frame of any kind in memory. A list of strings gets one `column` of this name."""
    if isinstance(data, Frame):
        return data
    if isinstance(data, pa.Table | pa.RecordBatch):
        return _Arrow(data)
    if isinstance(data, list | tuple):
        records = bool(data) and all(isinstance(item, Mapping) for item in data)
        return _Records(data) if records else _Texts(data, column)
    kinds: dict[str, Callable[[Any], Frame]] = {
        "pandas.DataFrame": _Pandas,
        "polars.DataFrame": _Polars,
        "datasets.Dataset": _Dataset,
    }
    for name, kind in kinds.items():
        module, _, attribute = name.partition(".")
        if isinstance(data, getattr(sys.modules.get(module), attribute, ())):
            return kind(data)
    name = type(data).__name__
    raise InputError(f"Expected {ACCEPTED}, not {name}. {HINTS.get(name, '')}".strip())


class Frame(ABC):
    """A user's frame or list in memory, behind one interface for every library."""

    def __init__(self, data: Any) -> None:
        self.data = data

    @property
    @abstractmethod
    def names(self) -> list[str]: ...

    @abstractmethod
    def column(self, name: str) -> Any:
        """The values of the column `name`, as Arrow or as Python objects."""

    @abstractmethod
    def result(self, rows: NDArray[np.intp], changed: Columns) -> Any:
        """A frame of the user's own type with only these `rows`, and the `changed` columns.

        Each of those has a value for each of `rows`, and replaces a column or is added.
        """

    def table(self, wanted: Iterable[str] | None = None) -> pa.Table:
        """The frame as an Arrow table.

        If `wanted` has names or dotted paths, the columns that they do not use are left as nulls.
        """
        used = {
            each for path in wanted or () for each in accumulate(path.split("."), "{}.{}".format)
        }
        columns = {}
        for name, count in Counter(self.names).items():
            if wanted is None or name in used:
                if count > 1:
                    raise DataError(f"Several columns are named {name!r}. Rename them.")
                columns[name] = _arrow(self.column(name), name, exactly=wanted is None)
            else:
                columns[name] = pa.nulls(len(self.data))
        return pa.table(columns)


def _arrow(values: Any, name: str, exactly: bool) -> pa.Array | pa.ChunkedArray:
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return values
    try:
        try:
            return pa.array(values, from_pandas=True)
        except (pa.ArrowInvalid, pa.ArrowTypeError):
            if exactly:
                raise
            return as_json(values)
    except (pa.ArrowException, UnicodeEncodeError, OverflowError) as error:
        raise DataError(
            f"Column {name!r} cannot be read: {error}. Give it one type and valid Unicode."
        ) from None


class _Arrow(Frame):
    @property
    def names(self) -> list[str]:
        return list(self.data.column_names)

    def column(self, name: str) -> Any:
        return self.data[name]

    def result(self, rows: NDArray[np.intp], changed: Columns) -> Any:
        table = select_rows(pa.table(self.data), rows)
        for name, values in changed.items():
            if (position := table.schema.get_field_index(name)) < 0:
                table = table.append_column(name, values)
            else:
                table = table.set_column(position, table.field(position), values)
        if isinstance(self.data, pa.Table):
            return table
        return pa.record_batch([each.combine_chunks() for each in table], schema=table.schema)


class _Pandas(Frame):
    @property
    def names(self) -> list[str]:
        return list(map(str, self.data.columns))

    def column(self, name: str) -> Any:
        return self.data.iloc[:, self.names.index(name)]

    def result(self, rows: NDArray[np.intp], changed: Columns) -> Any:
        import pandas as pd

        frame = self.data.take(rows)
        for name, values in changed.items():
            if name in self.names:
                before = frame.iloc[:, position := self.names.index(name)]
                frame.isetitem(position, series_of(values, before.dtype, frame.index, before))
            else:
                frame[name] = pd.arrays.ArrowExtensionArray(values)
        return frame


def series_of(values: pa.ChunkedArray, dtype: Any, index: Any, before: Any) -> Any:
    """Convert `values` to a pandas Series with this `dtype` and `index`.

    `before` is the Series that it replaces, or None. In a Series of objects, each missing value of
    `before` stays as it was: None, NaN or NA.
    """
    import pandas as pd

    if isinstance(dtype, pd.ArrowDtype):
        return pd.Series(pd.arrays.ArrowExtensionArray(cast(values, dtype.pyarrow_dtype)), index)
    if isinstance(dtype, pd.StringDtype):
        return pd.Series(dtype.__from_arrow__(values.cast(pa.large_string())), index)
    objects = np.fromiter(values.to_pylist(), object, len(values))
    if before is not None:
        objects = np.where(before.isna(), before, objects)  # None, NaN and NA stay as they were
    return pd.Series(objects, index, "category" if dtype == "category" else object)


class _Polars(Frame):
    @property
    def names(self) -> list[str]:
        return list(self.data.columns)

    def column(self, name: str) -> Any:
        return self.data[name].to_arrow()

    def result(self, rows: NDArray[np.intp], changed: Columns) -> Any:
        polars = sys.modules["polars"]
        return self.data[rows].with_columns(polars.Series(*each) for each in changed.items())


class _Dataset(Frame):
    @property
    def names(self) -> list[str]:
        return list(self.data.column_names)

    def column(self, name: str) -> Any:
        return self.data.with_format("arrow", columns=[name])[:][name]

    def result(self, rows: NDArray[np.intp], changed: Columns) -> Any:
        dataset = self.data.select(rows)
        for name, values in changed.items():
            feature = self.data.features.get(name)
            dataset = dataset.rename_column(name, f"__old_{name}") if feature else dataset
            dataset = dataset.add_column(name, values, feature=feature)
        order = list(dict.fromkeys([*self.names, *changed]))
        return dataset.select_columns(order) if changed else dataset


class _Records(Frame):
    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(str(key) for record in self.data for key in record))

    def column(self, name: str) -> Any:
        return [record.get(name) for record in self.data]

    def result(self, rows: NDArray[np.intp], changed: Columns) -> Any:
        records = [self.data[row] for row in rows.tolist()]
        for name, values in changed.items():
            pairs = zip(records, values.to_pylist(), strict=True)
            known = name in self.names
            records = [
                r if known and v in (None, r.get(name)) else {**r, name: v} for r, v in pairs
            ]
        return type(self.data)(records)


class _Texts(Frame):
    def __init__(self, data: Any, name: str) -> None:
        super().__init__(data)
        self._name = name

    @property
    def names(self) -> list[str]:
        return [self._name]

    def column(self, name: str) -> Any:
        return self.data

    def result(self, rows: NDArray[np.intp], changed: Columns) -> Any:
        if changed.keys() - {self._name}:
            raise OptionError("A list of strings cannot hold marks. Pass a frame, or dicts.")
        edited = changed[self._name].to_pylist() if changed else None
        return type(self.data)(edited or (self.data[row] for row in rows.tolist()))
