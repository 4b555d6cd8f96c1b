"""A job's graph, which can add a pass over the corpus at any point.

No task returns text. Each pass reads its partition again, and applies the verdicts so far.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from math import inf
from typing import Any

from dask.task_spec import Task, TaskRef

from daskdedup.engine.graph.builder import Builder, after, call
from daskdedup.engine.progress import Tracker
from daskdedup.engine.scan.batches import Scan
from daskdedup.engine.scan.column_cache import CachedPartition, ColumnCache
from daskdedup.engine.shuffle.pages import Store
from daskdedup.engine.step import Against, Step
from daskdedup.inputs.sources import Source
from daskdedup.methods.core.references import REFERENCE
from daskdedup.methods.core.stages import KeyLayout, OfBatch

SMALL_PARTITION_BYTES = 32 * 2**20  # a sample can read so much without delaying its error


@dataclass(frozen=True)
class Signing:
    """What later stages need of a step's sign stage: its key rows, checksums and statistics.

    Each `Task` here is a task to nest.
    """

    function: OfBatch
    layout: KeyLayout
    ranges: list[Task]  # the `Pages` of the key rows in each range of keys
    checksums: list[Task]  # of each partition, followed by those of the corpus in `against`
    statistics: TaskRef
    long_documents: list[Task]  # of each partition, as `PartitionStatistics` has them


@dataclass(frozen=True)
class Decision:
    """A step that has been planned, with the tasks that give its verdicts."""

    step: Step
    verdicts: list[Task]  # for each partition, a task to nest that gives `Verdicts` or a `LookUp`
    signing: Signing | None = None  # None if the step has no pass of its own
    finished: TaskRef | None = None  # the time at which the verdicts were ready
    for_client: TaskRef | None = None  # the task of `Stages.send_to_client`


class JobGraph(Builder):
    """The Dask graph of a job, with its source of rows and the steps planned so far."""

    def __init__(
        self,
        source: Source,
        store: Store,
        cache: ColumnCache | None = None,
        inspected: bool = False,
    ) -> None:
        super().__init__(store)
        self.inspected = inspected  # whether `languages.inspect` has passed each of its steps
        self.source, self._cache = source, cache
        self.cached_passes = 0  # how many passes so far would use the cache, besides a last pass
        self.decisions: list[Decision] = []

    @property
    def partitions(self) -> int:
        return len(self.source.divisions) - 1

    def scans(
        self,
        name: str,
        columns: Iterable[str] | None,
        *,
        through: Iterable[Decision] | None = None,
        validated: Collection[str] = (),
        pandas_columns: Collection[str] = (),
        for_output: bool = False,
        is_sample: bool = False,
    ) -> list[Task]:
        """For each partition, a task to nest that gives a `Scan` of `columns`, or of all if None.

        The scan applies the decisions in `through`, or else all so far. An earlier pass has found
        the `validated` columns to be UTF-8. A partition of a Dask frame will also hold the
        `pandas_columns`, which are not converted to Arrow. `for_output` is as in `Scan`. With
        `is_sample`, the pass may stop early, and so puts only small partitions into the cache.
        """
        decisions = list(self.decisions if through is None else through)
        return self._scans(
            name,
            self.source,
            columns,
            decisions,
            validated,
            pandas_columns,
            self._cache,
            is_sample,
            for_output=for_output,
        )

    def scans_against(self, name: str, against: Against, columns: Iterable[str]) -> list[Task]:
        """As `scans`, but for the corpus in `against`, whose documents are references."""
        name = f"{name} of the other corpus"
        return self._scans(name, against.source, columns, [], (), (), None, first=REFERENCE)

    def after_decisions(self, scans: list[Task]) -> list[Task]:
        """Return `scans` so that they wait for the steps planned so far.

        This is for a pass that needs none of their verdicts. It could otherwise start beside the
        first pass, and both would read the files before the cache has them.
        """
        finished = [each.finished for each in self.decisions if each.finished]
        return after(finished[-1], scans) if finished else scans

    def decisions_that_shape(self, columns: Collection[str]) -> list[Decision]:
        """The planned steps up to the last one that adds or edits any of `columns`.

        A scan for the values of these columns need not apply the later steps.
        """
        steps = (each.step for each in self.decisions)
        changed = (step.outputs.union(step.reader.content.inputs * step.cuts) for step in steps)
        changes = [not each.isdisjoint(columns) for each in changed]
        return self.decisions[: max((i + 1 for i, yes in enumerate(changes) if yes), default=0)]

    def _scans(
        self,
        name: str,
        source: Source,
        columns: Iterable[str] | None,
        decisions: list[Decision],
        validated: Collection[str],
        pandas_columns: Collection[str],
        cache: ColumnCache | None,
        is_sample: bool = False,
        **keywords: Any,
    ) -> list[Task]:
        steps = [decision.step.for_tasks for decision in decisions]
        if columns is not None:
            wanted = set(columns).union(*(step.inputs for step in steps))
            columns = [column for column in source.schema.names if column in wanted]
        read = None if columns is None else [*columns, *sorted(pandas_columns)]
        partitions, graph = source.partitions(read)
        self.tasks.update(graph)
        if cache and cache.has(read):
            fills = not keywords["for_output"]
            self.cached_passes += fills and not is_sample
            most = SMALL_PARTITION_BYTES if is_sample else inf
            partitions = [
                CachedPartition(each, cache, str(i), each.rows, fills and each.bytes <= most)
                for i, each in enumerate(partitions)
            ]
        token = self.tokens.of((source, read))
        for i, partition in enumerate(partitions):
            self.tokens.declare(partition, f"{token}/{i}")
        signed = (decision.step.inputs for decision in decisions if decision.signing)
        keywords["validated"] = frozenset(validated).union(*signed)
        tracker = Tracker(name, len(partitions))
        return [
            call(
                Scan, tracker, i, p, columns, steps, *(d.verdicts[i] for d in decisions), **keywords
            )
            for i, p in enumerate(partitions)
        ]
