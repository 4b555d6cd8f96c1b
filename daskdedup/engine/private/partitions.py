"""The partitions of any Dask DataFrame, as tasks that can be nested in ours."""

# mypy: allow-untyped-calls

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

import dask.dataframe as dd
from dask._task_spec import convert_legacy_graph
from dask.dataframe.dask_expr import _expr as ex
from dask.dataframe.dask_expr._concat import StackPartition
from dask.dataframe.dask_expr._repartition import RepartitionToFewer
from dask.optimization import cull
from dask.task_spec import Task, TaskRef
from dask.typing import Key

from daskdedup.engine.private.expressions import GraphExpr

# The expressions that each pass may run again, since that costs no more than reading its input.
REPEATABLE = (
    ex.Blockwise,
    ex.Partitions,
    ex.DelayedsExpr,
    RepartitionToFewer,
    StackPartition,
    GraphExpr,
)


class OptimizedFrame:
    """A Dask DataFrame, optimized so that its partitions do not depend on the columns read.

    That leaves out the optimizer's rule which merges small partitions of Parquet files.
    """

    def __init__(self, frame: dd.DataFrame) -> None:
        self._expr = frame.expr.simplify().lower_completely().simplify().fuse()
        self.divisions: tuple[Any, ...] = self._expr.divisions

    @property
    def repeatable(self) -> bool:
        """Whether each pass may compute the partitions again, and get the same rows.

        That is not so after a shuffle or a join, which may order its rows anew each time it runs.
        """
        return all(isinstance(expr, REPEATABLE) for expr in self._expr.walk())

    def partitions(self) -> tuple[list[Any], dict[Any, Any]]:
        """Return a task to nest for each partition, and the graph that those tasks need.

        Each task gives a pandas DataFrame, and contains the operations that a pass may repeat.
        """
        graph = convert_legacy_graph(self._expr.__dask_graph__())
        repeatable = set(self._repeatable_keys(graph))
        tasks = [self._nest(key, graph, repeatable) for key in self._expr.__dask_keys__()]
        needed = {key for task in tasks for key in _dependencies(task) if key in graph}
        return tasks, cull(graph, list(needed))[0]

    def _repeatable_keys(self, graph: dict[Any, Any]) -> Iterator[Key]:
        for expr in self._expr.walk():
            if isinstance(expr, ex.DelayedsExpr):
                users = Counter(key for task in graph.values() for key in task.dependencies)
                for key in expr.__dask_keys__():
                    yield from _private_ancestors(key, graph, users)
            elif isinstance(expr, REPEATABLE) and (
                expr.npartitions > 1 or self._expr.npartitions == 1
            ):
                yield from expr.__dask_keys__()

    @staticmethod
    def _nest(key: Key, graph: dict[Any, Any], repeatable: set[Key]) -> Any:
        nested: dict[Any, Any] = {}
        waiting = [key]
        while waiting:
            if (other := waiting.pop()) in repeatable and other not in nested:
                nested[other] = graph[other].substitute({}, key=other)
                waiting.extend(graph[other].dependencies)
        return Task.fuse(*nested.values(), key=key) if nested else TaskRef(key)


def _private_ancestors(key: Key, graph: dict[Any, Any], users: Counter[Key]) -> list[Key]:
    """The task `key` and all its ancestors, if nothing else depends on any of them.

    Otherwise, as in a shuffle, the list is empty. `users` counts each task's dependents.
    """
    found = [key]
    for each in found:
        if users[each] > 1 or each not in graph or graph[each].block_fusion:
            return []
        found += graph[each].dependencies
    return found


def _dependencies(task: Any) -> Iterable[Key]:
    return [task.key] if isinstance(task, TaskRef) else task.dependencies
