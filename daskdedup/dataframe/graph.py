"""The task graph of a source and its steps. It grows linearly with the partitions.

    sign -> shuffle by key -> find [-> merge -> cluster] -> shuffle back [-> election] -> rulings

No task returns text. Each pass reads its partition again and applies the rulings made so far.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from math import ceil
from operator import attrgetter
from typing import Any

from dask.task_spec import Task, TaskRef
from dask.tokenize import tokenize

from daskdedup.dataframe import tasks
from daskdedup.dataframe.private import Graph
from daskdedup.dataframe.runtime import Stage
from daskdedup.dataframe.scan import Scan
from daskdedup.dataframe.shuffle import Shuffle
from daskdedup.dataframe.sources import Source
from daskdedup.dataframe.step import Step
from daskdedup.methods.clustering import Clustering
from daskdedup.stored.index import IndexWriter

RANGE_BYTES = 16 * 2**20  # of keys for one task, on average. MinHash's fullest get five times that
FAN_IN = 4  # each merge holds this many lists of pairs, none longer than the removed documents


@dataclass(frozen=True)
class Decision:
    """A step, and the tasks of it that others build on."""

    step: Step
    token: str
    key_ranges: list[Task]  # to nest: each receives and sorts one range of keys
    census: TaskRef
    finished: TaskRef  # the time at which the rulings were ready
    rulings: list[TaskRef]


class JobGraph:
    """Keys depend only on the source and the steps, so graphs that share those share the work."""

    def __init__(self, source: Source, steps: Iterable[Step]) -> None:
        self.source = source
        self.tasks: Graph = {}
        self.decisions: list[Decision] = []
        self.token = source.token
        for step in steps:
            self.token = tokenize(self.token, step.token)
            self.decisions.append(self._decide(step))

    def scans(
        self,
        stage: str,
        columns: Iterable[str] | None,
        beside: Collection[str] = (),
        report: bool = False,
    ) -> list[Task]:
        """For each partition a task, to nest in another, that gives a `Scan` of these columns.

        A pandas partition holds the columns `beside` too, which need not pass through Arrow.
        With `report`, the scans gather evidence.
        """
        steps = [decision.step for decision in self.decisions]
        if columns is not None:
            wanted = set(columns).union(*(step.inputs for step in steps))
            columns = [name for name in self.source.schema.names if name in wanted]
        partitions, graph = self.source.partitions(None if columns is None else [*columns, *beside])
        self.tasks.update(graph)
        progress = Stage(stage, len(partitions), self.token)
        return [
            Task(
                None, Scan, progress, i, partition, columns, steps, *self._rulings(i), report=report
            )
            for i, partition in enumerate(partitions)
        ]

    def add(self, name: str, nested: Iterable[Task], token: str | None = None) -> list[TaskRef]:
        """Give keys to a row of tasks."""
        keyed = [
            Task((f"{name}-{token or self.token}", i), task.func, *task.args)
            for i, task in enumerate(nested)
        ]
        self.tasks.update((task.key, task) for task in keyed)
        return [task.ref() for task in keyed]

    def merge(
        self, name: str, function: Callable[..., Any], parts: list[TaskRef], until: int = 1
    ) -> list[TaskRef]:
        """Merge neighbours in a tree, until so many parts are left."""
        while len(parts) > until:
            groups = (parts[i : i + FAN_IN] for i in range(0, len(parts), FAN_IN))
            parts = self.add(f"{name}-{len(parts)}", (_call(function, *group) for group in groups))
        return parts

    def save_index(self, writer: IndexWriter) -> list[TaskRef]:
        """Tasks that write the keys of the last step."""
        last = self.decisions[-1]
        stage = Stage("save index", len(last.key_ranges), self.token)
        method = last.step.method
        saves = (_call(tasks.save_index, keys, method, writer, stage) for keys in last.key_ranges)
        return self.add(f"save-index-{tokenize(writer)}", saves)

    def _rulings(self, partition: int) -> list[TaskRef]:
        return [decision.rulings[partition] for decision in self.decisions]

    def _decide(self, step: Step) -> Decision:
        method, name = step.method, step.method.name
        scans = self.scans(f"{name}: sign", step.inputs)
        key_bytes = method.key_bytes(self.source.rows, self.source.bytes)
        ranges = max(1, ceil(key_bytes / RANGE_BYTES / method.buckets))
        by_key = self._shuffle("keys", method.buckets * ranges)
        signs = self.add(f"{name}-sign", (_call(tasks.sign, scan, step, by_key) for scan in scans))
        signed = self._barrier(by_key, signs)
        [census] = self.add(f"{name}-census", [_call(tasks.take_census, step, signed)])

        key_ranges = [
            _call(tasks.receive_keys, method, by_key, signed, census, i)
            for i in range(by_key.width)
        ]
        stage = Stage(f"{name}: find", by_key.width, self.token)
        verdicts = [_call(tasks.find, keys, step, stage) for keys in key_ranges]
        label = f"{name}-find"
        if isinstance(method, Clustering):
            pairs = self.merge(f"{name}-merge", tasks.thin, self.add(label, verdicts), until=FAN_IN)
            verdicts = [_call(tasks.cluster, Stage(f"{name}: cluster", 1, self.token), *pairs)]
            label = f"{name}-cluster"

        back = self._shuffle("verdicts", len(scans))
        sends = (_call(tasks.send_back, rows, back, i) for i, rows in enumerate(verdicts))
        decided = self._barrier(back, self.add(label, sends))
        rulings = self.add(
            f"{name}-ruling",
            (_call(tasks.receive_ruling, back, decided, census, i) for i in range(back.width)),
        )
        if step.rule:
            decided, rulings = self._elect(step, rulings)
        [finished] = self.add(f"{name}-finished", [_call(attrgetter("time"), decided)])
        return Decision(step, self.token, key_ranges, census, finished, rulings)

    def _elect(self, step: Step, rulings: Sequence[TaskRef]) -> tuple[TaskRef, list[TaskRef]]:
        name = step.method.name
        by_cluster = self._shuffle("nominees", len(rulings))
        back = self._shuffle("winners", len(rulings))
        scans = zip(self.scans(f"{name}: choose survivors", step.inputs), rulings, strict=True)
        nominations = (
            _call(tasks.nominate, scan, step, by_cluster, ruling) for scan, ruling in scans
        )
        nominated = self._barrier(by_cluster, self.add(f"{name}-nominate", nominations))
        elections = (
            _call(tasks.elect, step, by_cluster, nominated, back, i)
            for i in range(by_cluster.width)
        )
        elected = self._barrier(back, self.add(f"{name}-elect", elections))
        winners = (
            _call(tasks.receive_winners, back, elected, i, ruling)
            for i, ruling in enumerate(rulings)
        )
        return elected, self.add(f"{name}-winners", winners)

    def _shuffle(self, name: str, width: int) -> Shuffle:
        return Shuffle(f"{name}-{self.token}", width)

    def _barrier(self, shuffle: Shuffle, senders: Iterable[TaskRef]) -> TaskRef:
        barrier = shuffle.barrier(senders)
        self.tasks[barrier.key] = barrier
        return TaskRef(barrier.key)


def _call(function: Callable[..., Any], *arguments: Any) -> Task:
    """A task without a key. As an argument of another it runs inside that one."""
    return Task(None, function, *arguments)
