"""Collects the tasks of a graph, in rows that share a name."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from itertools import chain
from typing import Any

from dask.task_spec import Task, TaskRef
from dask.tokenize import tokenize
from dask.typing import Key

from daskdedup.engine.results import Kept, Result
from daskdedup.engine.shuffle.folder import Folder
from daskdedup.engine.shuffle.pages import Store

TaskGraph = dict[Key, Any]

FAN_IN = 16


def call(function: Callable[..., Any], *arguments: Any, **keywords: Any) -> Task:
    """A task without a key. As an argument of another it runs inside that one."""
    return Task(None, function, *arguments, **keywords)


def after(first: TaskRef, tasks: Iterable[Task]) -> list[Task]:
    """The same tasks, which wait for `first` and fail with it."""
    return [call(_second, first, task) for task in tasks]


class Builder:
    """If the `store` is a folder, the result of every task is kept there, under the task's key."""

    def __init__(self, store: Store, token: str) -> None:
        self.store = store
        self.tasks: TaskGraph = {}
        self.token = tokenize(store.token, token)  # of all that decides the next tasks' results
        self._lengths: Counter[str] = Counter()

    def depend_on(self, *facts: Any) -> None:
        """Say what else decides the results of the next tasks."""
        self.token = tokenize(self.token, *facts)

    def add(self, name: str, tasks: Iterable[Task]) -> list[TaskRef]:
        """Give keys to a row of tasks."""
        return [self.append(name, task) for task in tasks]

    def append(self, name: str, task: Task) -> TaskRef:
        """Add one task to the row of this name."""
        row = f"{name}-{self.token}"
        key = row, self._lengths[row]
        self._lengths[row] += 1
        task = Task(key, task.func, *task.args, **task.kwargs)
        if isinstance(self.store, Folder):
            task = Kept(task, Result(self.store, f"{row}/{key[1]}")).in_graph()
        elif self.store.shared and not task.dependencies:
            task = Task(key, _second, self._root, task)
        self.tasks[key] = task
        return TaskRef(key)

    @cached_property
    def _root(self) -> TaskRef:
        """`dask.order` unites sets of roots for each task, which with many takes quadratic time.

        A cluster is spared this task, since it would draw the others to its worker.
        """
        key = f"start-{self.token}", 0
        self.tasks[key] = Task(key, _chain)
        return TaskRef(key)

    def reduce(self, name: str, function: Callable[..., Any], parts: Sequence[TaskRef]) -> TaskRef:
        """Combine neighbours in a tree."""
        while len(parts) > 1:
            groups = (parts[i : i + FAN_IN] for i in range(0, len(parts), FAN_IN))
            parts = self.add(name, (call(function, *group) for group in groups))
        return parts[0]

    def listed(self, name: str, tasks: Iterable[Task]) -> TaskRef:
        """Add a row of tasks with small results, and one that gives the list of those."""
        return self.joined(name, (call(_one, task) for task in tasks))

    def joined(self, name: str, tasks: Iterable[Task]) -> TaskRef:
        """Add a row of tasks that give short lists, and one that joins those."""
        return self.reduce(f"{name}-list", _chain, self.add(name, tasks))


def _second(_: Any, value: Any) -> Any:
    return value


def _one(value: Any) -> list[Any]:
    return [value]


def _chain(*lists: list[Any]) -> list[Any]:
    return list(chain(*lists))
