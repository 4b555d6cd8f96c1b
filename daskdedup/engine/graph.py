"""A job's task graph, built as rows of like tasks with shuffles between them.

No task returns text. Each pass reads its partition again, and applies the verdicts so far.
"""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

from dask.task_spec import Task, TaskRef

from daskdedup.engine.runtime import Stage, TaskGraph, may_be_distributed
from daskdedup.engine.scan import Scan
from daskdedup.engine.shuffle import Shuffle, choose_transport
from daskdedup.engine.sources import Source
from daskdedup.engine.step import Step

FAN_IN = 4


def call(function: Callable[..., Any], *arguments: Any, **keywords: Any) -> Task:
    """A task without a key. As an argument of another it runs inside that one."""
    return Task(None, function, *arguments, **keywords)


class Shuffled(NamedTuple):
    barrier: TaskRef  # gives a `Barrier`, with the senders' notes
    deliveries: list[Task]  # each gives a `Delivery`. Nest one, as a task's first argument


@dataclass(frozen=True)
class Decision:
    """A step, and the tasks of it that others build on."""

    step: Step
    keys: Shuffled
    statistics: TaskRef
    finished: TaskRef  # the time at which the verdicts were ready
    verdicts: list[TaskRef]  # the `Verdicts` of each partition


class Graph:
    """Keys depend only on the source and the steps, so graphs that share those share the work.

    A `local` graph never shuffles peer to peer.
    """

    def __init__(self, source: Source, local: bool = False) -> None:
        self.source = source
        self.tasks: TaskGraph = {}
        self.decisions: list[Decision] = []
        self.token = source.token
        self._for_peers = may_be_distributed() and not local
        self._by_peers: TaskRef | bool = False
        if self._for_peers:  # which scheduler runs the graph is known only once it does
            key = (f"transport-{self.token}", 0)
            [self._by_peers] = self.add("transport", [call(choose_transport, key)])

    @property
    def partitions(self) -> int:
        return len(self.source.divisions) - 1

    def stage(self, name: str, tasks: int) -> Stage:
        return Stage(name, tasks, self.token)

    def scans(
        self,
        stage: str,
        columns: Iterable[str] | None,
        *,
        beside: Collection[str] = (),
        through: Iterable[Decision] | None = None,
    ) -> list[Task]:
        """For each partition a task, to nest in another, that gives a `Scan` of these columns.

        It passes `through` some decisions, or all so far. A pandas partition holds the columns
        `beside` too, which need not pass through Arrow.
        """
        decisions = list(self.decisions if through is None else through)
        steps = [decision.step for decision in decisions]
        if columns is not None:
            wanted = set(columns).union(*(step.inputs for step in steps))
            columns = [name for name in self.source.schema.names if name in wanted]
        partitions, graph = self.source.partitions(None if columns is None else [*columns, *beside])
        self.tasks.update(graph)
        progress = self.stage(stage, len(partitions))
        return [
            call(Scan, progress, i, partition, columns, steps, *(d.verdicts[i] for d in decisions))
            for i, partition in enumerate(partitions)
        ]

    def shaping(self, columns: Collection[str], before: Step) -> list[Decision]:
        """The decisions up to the last one `before` a step that adds or edits any of `columns`."""
        needed: list[Decision] = []
        for count, decision in enumerate(self.decisions, 1):
            if decision.step is before:
                break
            if not decision.step.outputs.isdisjoint(columns):
                needed = self.decisions[:count]
        return needed

    def add(self, name: str, tasks: Iterable[Task], token: str | None = None) -> list[TaskRef]:
        """Give keys to a row of tasks."""
        keyed = [
            Task((f"{name}-{token or self.token}", i), task.func, *task.args, **task.kwargs)
            for i, task in enumerate(tasks)
        ]
        self.tasks.update((task.key, task) for task in keyed)
        return [task.ref() for task in keyed]

    def merge(
        self, name: str, function: Callable[..., Any], parts: list[TaskRef], until: int = 1
    ) -> list[TaskRef]:
        """Merge neighbours in a tree, until so many parts are left."""
        while len(parts) > until:
            groups = (parts[i : i + FAN_IN] for i in range(0, len(parts), FAN_IN))
            parts = self.add(f"{name}-{len(parts)}", (call(function, *group) for group in groups))
        return parts

    def shuffle(self, name: str, width: int, senders: Iterable[Task]) -> Shuffled:
        """Add a row of tasks, each of which gives a `Sending`, to so many destinations."""
        shuffle = Shuffle(f"{name}-{self.token}", width)
        sends = (call(shuffle.send, self._by_peers, i, each) for i, each in enumerate(senders))
        barrier = shuffle.barrier(self.add(name, sends), self._for_peers)
        self.tasks[barrier.key] = barrier
        done = TaskRef(barrier.key)
        return Shuffled(done, [call(shuffle.receive, done, i) for i in range(width)])
