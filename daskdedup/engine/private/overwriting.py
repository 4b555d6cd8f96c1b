"""Keeps `to_parquet(overwrite=True)` from deleting what one of our frames reads.

Before Dask deletes a folder, it asks of each `ReadParquet` in the frame:

    (str(read.path).rstrip("/") + "/").startswith(folder + "/")

That is its only hook. So our frames carry such an expression, which computes nothing, and whose
path answers the question by location and not by spelling.
"""

# mypy: allow-untyped-calls
# ruff: noqa: RUF012

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import pandas as pd
from dask.dataframe.dask_expr import _expr as ex
from dask.dataframe.dask_expr.io.parquet import ReadParquet
from dask.tokenize import tokenize

from daskdedup.files.storage.location import Location


class Reads(ReadParquet):
    """A `ReadParquet` that reads nothing, and only tells Dask which files our frame reads.

    It is an operand of the frame's expression, so it survives the optimizer. Dask consults it
    before `to_parquet(overwrite=True)` deletes a folder.
    """

    _parameters = ["inputs"]
    npartitions = 1
    _meta = pd.DataFrame()
    _simplify_up = ex.Expr._simplify_up
    _tune_up = ex.Expr._tune_up

    @classmethod
    def of(cls, sources: list[Location]) -> Self:
        return cls(Inputs(sources))

    @property
    def path(self) -> str:
        path = _AnyInput("the inputs")
        path.sources = self.inputs.sources
        return path

    @cached_property
    def _name(self) -> str:
        # Dask reuses a live expression of the same name, which may have been made without a cache.
        return f"reads-{tokenize([(each.identity, each.cache) for each in self.inputs.sources])}"

    def __dask_tokenize__(self) -> str:
        return self._name

    def _divisions(self) -> Any:
        return None, None

    def _layer(self) -> Any:
        return {}


@dataclass(frozen=True, repr=False, eq=False)
class Inputs:
    sources: list[Location]  # the optimizer would go through a bare list, on each of its passes


class _AnyInput(str):
    sources: list[Location]

    def _unchanged(self, *_: Any) -> Self:
        return self

    __str__ = __add__ = rstrip = _unchanged

    def startswith(self, folder: Any, *_: Any) -> bool:
        """Whether `folder`, which Dask is about to delete, holds any of the frame's inputs.

        Dask has dropped the folder's protocol. A local path is absolute, and a bucket's is not.
        """
        return any(
            replace(source, path=folder).holds(source)
            for source in map(Location.stored, self.sources)
            if folder.startswith("/") or not source.local
        )
