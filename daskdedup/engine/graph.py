"""A job's task graph, built as rows of like tasks with shuffles between them.

No task returns text. Each pass reads its partition again, and applies the verdicts so far.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from uuid import uuid4

from dask.task_spec import Task, TaskRef

from daskdedup.engine.builder import Builder, call
from daskdedup.engine.progress import Stage
from daskdedup.engine.scan import Scan
from daskdedup.engine.shuffle.folder import Folder
from daskdedup.engine.shuffle.pages import Store
from daskdedup.engine.shuffle.routing import Shuffle
from daskdedup.engine.sources import Source
from daskdedup.engine.step import Step
from daskdedup.files.staging import StagedFolder


@dataclass(frozen=True)
class Decision:
    """A step, and the tasks of it that others build on. Those without a key are to be nested."""

    step: Step
    keys: list[Task]  # the `Pages` of each range of keys
    statistics: TaskRef | None  # None for a lookup, which has no pass of its own
    finished: TaskRef | None  # the time at which the verdicts were ready
    verdicts: list[Task]  # the `Verdicts` of each partition, or a lookup's `Table`


class Graph(Builder):
    """Graphs with the same source, steps and store have the same keys, so they share the work."""

    def __init__(self, source: Source, store: Store) -> None:
        super().__init__(store, source.token)
        self.source = source
        self.decisions: list[Decision] = []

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
        source: Source | None = None,
        first: int = 0,
        signed: Collection[str] = (),
    ) -> list[Task]:
        """For each partition a task, to nest in another, that gives a `Scan` of these columns.

        It passes `through` some decisions, or all so far. A pandas partition holds the columns
        `beside` too, which need not pass through Arrow. Another `source` than the graph's needs
        numbers of its own, from `first` on. An earlier pass has read those `signed`.
        """
        source = source or self.source
        decisions = list(self.decisions if through is None else through)
        steps = [decision.step.for_tasks for decision in decisions]
        if columns is not None:
            wanted = set(columns).union(*(step.inputs for step in steps))
            columns = [name for name in source.schema.names if name in wanted]
        partitions, graph = source.partitions(None if columns is None else [*columns, *beside])
        self.tasks.update(graph)
        checked = tuple(set(signed).union(*(d.step.inputs for d in decisions if d.keys)))
        progress = self.stage(stage, len(partitions))
        return [
            call(
                Scan,
                progress,
                i,
                partition,
                columns,
                steps,
                *(d.verdicts[i] for d in decisions),
                first=first,
                checked=checked,
            )
            for i, partition in enumerate(partitions)
        ]

    def shaping(self, columns: Collection[str], before: Step) -> list[Decision]:
        """The decisions up to the last one `before` a step that adds or edits any of `columns`."""
        needed: list[Decision] = []
        for count, decision in enumerate(self.decisions, 1):
            if decision.step.method is before.method:
                break
            if not decision.step.outputs.isdisjoint(columns):
                needed = self.decisions[:count]
        return needed

    def write_to(self, *folders: StagedFolder) -> None:
        """The next tasks stage files there. Their results hold only while those stages last."""
        kept = isinstance(self.store, Folder)
        self.depend_on([folder.identity() if kept else uuid4().hex for folder in folders])

    def send(
        self, name: str, senders: Iterable[Task], sort: bool = True, compress: bool = False
    ) -> Shuffle:
        """Add a row of tasks, each of which gives a `Sending`.

        Without `sort` the rows keep their order, and cannot be divided by key or by partition.
        """
        return Shuffle.of(self, name, senders, sort, compress)
