"""Collects the tasks of a graph in layers. A layer is a list of like tasks that share a name."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain
from typing import Any

from dask.task_spec import Task, TaskRef
from dask.typing import Key

from daskdedup.engine.graph.cache import CachedTask, Holds, ResultFile, UncachedTask
from daskdedup.engine.graph.tokens import Tokens
from daskdedup.engine.shuffle.folder import FolderStore
from daskdedup.engine.shuffle.pages import Store

TaskGraph = dict[Key, Any]
FAN_IN = 16


def call(function: Callable[..., Any], *arguments: Any, **keywords: Any) -> Task:
    """Make a task to nest: it has no key, and runs inside the task that has it as an argument."""
    return Task(None, function, *arguments, **keywords)


def after(first: TaskRef, tasks: Iterable[Task]) -> list[Task]:
    """Return `tasks` so that each waits for `first`, and does not run if `first` fails."""
    return [call(_second, first, task) for task in tasks]


def nested_arguments(task: Task) -> Iterator[Any]:
    """The arguments of `task`, and those of the tasks that are nested in it, at any depth."""
    for each in task.args:
        yield each
        if isinstance(each, Task):
            yield from nested_arguments(each)


class Builder:
    """A Dask graph that is being built, layer by layer.

    A layer's name ends in a token of its tasks' functions and arguments.

    The arguments include the keys of earlier tasks, so a key changes whenever anything changes that
    the result depends on. If `store` is a folder, each result is cached there under its key.
    """

    def __init__(self, store: Store) -> None:
        self.store = store
        self.tasks: TaskGraph = {}
        self.tokens = Tokens()

    def add(self, name: str, tasks: Iterable[Task], holds: Holds = Holds.NO_PAGES) -> list[TaskRef]:
        """Add a layer, and return a reference to each of its tasks."""
        tasks = list(tasks)
        layer = f"{name}-{self.tokens.of([self.store, *tasks])}"
        for number, task in enumerate(tasks):
            key = layer, number
            task = Task(key, task.func, *task.args, **task.kwargs)
            if isinstance(self.store, FolderStore):
                task = CachedTask(
                    task, ResultFile(self.store, f"{layer}/{number}"), holds
                ).in_graph()
            elif self.store.shared and not task.dependencies:
                task = Task(key, _second, self._root, task)
            self.tasks[key] = task
        return [TaskRef((layer, number)) for number in range(len(tasks))]

    def add_one(self, name: str, task: Task) -> TaskRef:
        return self.add(name, [task])[0]

    def add_uncached(self, name: str, function: Callable[[], Any]) -> TaskRef:
        """Add a task without inputs, whose result is too large to cache.

        Returns a reference to the task, which calls `function`.
        """
        key = f"{name}-{self.tokens.of(function)}", 0
        self.tasks[key] = Task(key, UncachedTask(function))
        return TaskRef(key)

    def reduce(self, name: str, function: Callable[..., Any], parts: Sequence[TaskRef]) -> TaskRef:
        """Combine the results of `parts` in a tree of tasks, and return the task at its root.

        `function` gets the results of some neighbouring parts, in order, as its arguments.
        """
        while len(parts) > 1:
            groups = (parts[i : i + FAN_IN] for i in range(0, len(parts), FAN_IN))
            parts = self.add(name, (call(function, *group) for group in groups))
        return parts[0]

    def listed(self, name: str, tasks: Iterable[Task]) -> TaskRef:
        """Add a layer of tasks with small results, and a task that lists those results."""
        return self.concatenated(name, (call(_in_list, task) for task in tasks))

    def concatenated(self, name: str, tasks: Iterable[Task]) -> TaskRef:
        """Add a layer of tasks that give short lists, and a task that concatenates the lists."""
        return self.reduce(f"{name}-list", _chain, self.add(name, tasks))

    @cached_property
    def _root(self) -> TaskRef:
        """An empty task, on which all the tasks without other dependencies are made to depend.

        `dask.order` takes quadratic time in the number of tasks without dependencies. A graph for
        a cluster gets no such root, since the scheduler would send its dependents to one worker.
        """
        key = "start-daskdedup", 0
        self.tasks[key] = Task(key, _chain)
        return TaskRef(key)


def _second(_: Any, value: Any) -> Any:
    return value


def _in_list(value: Any) -> list[Any]:
    return [value]


def _chain(*lists: list[Any]) -> list[Any]:
    return list(chain(*lists))
