"""The Dask expressions behind the lazy DataFrames that our functions return."""

# mypy: allow-untyped-calls
# ruff: noqa: RUF012

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import dask.dataframe as dd
import pandas as pd
from dask.dataframe.dask_expr import _expr as ex
from dask.dataframe.dask_expr.io.io import FusedIO
from dask.task_spec import DataNode
from dask.tokenize import tokenize

from daskdedup.engine.private.overwriting import Reads
from daskdedup.errors import OptionError
from daskdedup.files.storage.location import Location


class FramePlan(Protocol):
    """What a Dask expression needs of a `Pipeline`: its frame's metadata, and its graph."""

    @property
    def token(self) -> str: ...
    @property
    def meta(self) -> pd.DataFrame: ...
    @property
    def divisions(self) -> tuple[Any, ...]: ...
    def frame_graph(self, name: str, columns: list[Any]) -> dict[Any, Any]: ...
    @property
    def store_token(self) -> str: ...


def frame_of(pipeline: FramePlan, sources: Iterable[Location]) -> dd.DataFrame:
    """The lazy DataFrame of `pipeline`. `sources` are the files and folders that it reads."""
    return dd.DataFrame(
        PipelineExpr(pipeline, list(pipeline.meta.columns), Reads.of(list(sources)))
    )


def pipeline_of(frame: dd.DataFrame) -> Any:
    """The pipeline behind `frame`, or None if anything but a choice of columns was done to it."""
    expr = frame.expr
    while type(expr) is ex.Projection:
        expr = expr.frame
    return expr.pipeline if isinstance(expr, PipelineExpr) else None


def meta_of(frame: dd.DataFrame) -> pd.DataFrame:
    return frame._meta


def pipelines_in(frame: dd.DataFrame) -> list[Any]:
    return [
        expr.pipeline for expr in walk(frame.expr) if isinstance(expr, PipelineExpr | GraphExpr)
    ]


def walk(root: Any) -> Iterator[Any]:
    """Yield every Dask expression under `root`, including those that the optimizer has fused."""
    for expr in root.walk():
        for part in expr.exprs if isinstance(expr, ex.Fused) else [expr]:
            yield part.operand("_expr") if isinstance(part, FusedIO) else part


class PipelineExpr(ex.Expr):
    """The Dask expression of a pipeline's lazy frame.

    The optimizer can drop its columns, but cannot regroup its partitions.
    """

    _parameters = ["pipeline", "selected", "reads"]

    def __dask_tokenize__(self) -> str:
        return tokenize(self.pipeline.token, self.selected, self.reads._name)

    def __str__(self) -> str:
        return f"daskdedup({self.selected})"

    def _operands_for_repr(self) -> list[str]:
        return [f"columns={self.selected}"]

    @cached_property
    def _name(self) -> str:
        # `dask.optimize` takes the keys of a graph that sort first for the partitions.
        return f"_daskdedup-{self.__dask_tokenize__()}"

    @cached_property
    def _meta(self) -> pd.DataFrame:
        return self.pipeline.meta[self.selected]

    def _divisions(self) -> Any:
        return self.pipeline.divisions

    def _simplify_up(self, parent: Any, dependents: Any) -> Any:
        if self._meta.index.names == [None] and self.npartitions > 1 and not self.known_divisions:
            _refuse_alignment(parent, dependents)
        if not isinstance(parent, ex.Projection | ex.Index):
            return None
        wanted = ex.determine_column_projection(self, parent, dependents)
        wanted = wanted if isinstance(wanted, list) else [wanted]
        selected = [column for column in self.selected if column in wanted]
        return parent.substitute(self, PipelineExpr(self.pipeline, selected, self.reads))

    def _lower(self) -> Any:
        name = f"rows-{tokenize(self.__dask_tokenize__(), self.pipeline.store_token)}"
        graph = _Opaque(self.pipeline.frame_graph(name, self.selected))
        return GraphExpr(name, self.pipeline, graph, self._meta, self.divisions, self.reads)

    def _layer(self) -> Any:
        """Return the frame's tasks. Only `dask.optimize` calls this.

        It keeps the graph and drops the expression, so the graph itself must say which files it
        reads. `files_read_by` finds them there.
        """
        inputs = DataNode((self.reads._name, 0), self.reads.inputs)
        return {**self.pipeline.frame_graph(self._name, self.selected), inputs.key: inputs}


def _refuse_alignment(expr: Any, dependents: Any) -> None:
    """Raise if `expr`, or a blockwise operation after it, aligns partitions by their index.

    `expr` uses one of our frames whose pandas index may repeat, so the wrong rows would be lined
    up. `dependents` has the expressions that use each expression.
    """
    waiting, seen = [expr], set()
    while waiting:
        if isinstance(expr := waiting.pop(), ex.MaybeAlignPartitions):
            raise OptionError(
                "A method's result cannot be lined up with another frame by this index, which may "
                "repeat. With mark=True it has every row and column, so use it alone: "
                "marked[marked.minhash_keep]. Or merge on an id column."
            )
        if isinstance(expr, ex.Blockwise) and expr._name not in seen:
            seen.add(expr._name)
            waiting += (user for ref in dependents[expr._name] if (user := ref()) is not None)


@dataclass(frozen=True, repr=False, eq=False)
class _Opaque:
    graph: dict[Any, Any]  # wrapped, since each pass of the optimizer would search a bare dict


class GraphExpr(ex.Expr):
    """The Dask expression that replaces a `PipelineExpr` once its graph has been built.

    That happens on the client, where Dask plans the frames that the pipeline reads.
    """

    _parameters = ["key_name", "pipeline", "tasks", "meta", "bounds", "reads"]

    def __dask_tokenize__(self) -> str:
        return str(self.key_name)

    @property
    def _name(self) -> str:
        return str(self.key_name)

    @property
    def _meta(self) -> pd.DataFrame:
        return self.meta

    def _divisions(self) -> Any:
        return self.bounds

    def _layer(self) -> Any:
        return self.tasks.graph
