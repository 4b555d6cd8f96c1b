"""Turns each step's plan into tasks. The graph grows linearly with the number of partitions."""

import operator
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from dask.task_spec import Task, TaskRef

from daskdedup.engine.graph.builder import after, call
from daskdedup.engine.graph.routing import Shuffle
from daskdedup.engine.progress import Tracker
from daskdedup.engine.scan.column_cache import ColumnCache
from daskdedup.engine.scan.passes import Decision, JobGraph, Signing
from daskdedup.engine.scan.verdicts import LookUp, Verdicts
from daskdedup.engine.shuffle.mapping import allocate
from daskdedup.engine.shuffle.pages import Pages, Store
from daskdedup.engine.stages import decide, find, join, matches, overlap, regroup, rescan, sign
from daskdedup.engine.step import Step
from daskdedup.files.storage.location import Location
from daskdedup.inputs.sources import Source
from daskdedup.methods.core.benchmarks import Benchmark
from daskdedup.methods.core.documents import ROW_BITS, Documents, Rows
from daskdedup.methods.core.joined import Joined
from daskdedup.methods.core.lists import Lists
from daskdedup.methods.core.references import REFERENCE
from daskdedup.methods.core.stages import Allocate, Blocks, Finder, KeyLayout, OfBatch, Values


def plan(
    source: Source,
    steps: Iterable[Step],
    store: Store,
    work: Location | None,
    explain: bool = False,
    cache: ColumnCache | None = None,
    inspected: bool = False,
) -> JobGraph:
    """Return a graph with the tasks that give every step's verdicts.

    `work` is the work folder. With `explain`, the verdicts carry the names of their matches.
    `inspected` says that `languages.inspect` has passed each step.
    """
    graph = JobGraph(source, store, cache, inspected)
    for step in steps:
        planner = Planner(graph, step, work)
        decision = planner.deliver(step.method.plan(planner))
        if decision.signing and step.id_column and (explain or "survivor" in step.added):
            decision = matches.with_ids(graph, decision)
        if "component" in step.added:
            decision = matches.with_numbering(graph, decision)
        if step.references and explain:
            decision = matches.with_names(graph, decision)
        graph.decisions.append(replace(decision, for_client=planner.for_client))
    return graph


@dataclass
class _Rows:
    """The tasks that will produce a stage's rows.

    They enter the graph only when a later stage reads them, since that decides whether the rows
    are to be stored sorted or in their own order.
    """

    graph: JobGraph
    name: str
    senders: list[Task]
    compress: bool
    answers: Sequence[Task] = ()  # of a join: the `Pages` of the values for each partition
    _sorted: Shuffle | None = None

    def sent(self, sort: bool = True) -> Shuffle:
        if not sort:
            return Shuffle.of(self.graph, self.name, self.senders, False, self.compress)
        if not self._sorted:
            self._sorted = Shuffle.of(self.graph, self.name, self.senders, True, self.compress)
        return self._sorted

    def by_key(self, expected_bytes: int) -> list[Task]:
        return self.sent().by_key(expected_bytes)


@dataclass(frozen=True)
class _Keys:
    """The rows of `sign`, whose tasks are in the graph already."""

    shuffle: Shuffle
    signing: Signing

    def sent(self, sort: bool = True) -> Shuffle:
        return self.shuffle

    def by_key(self, expected_bytes: int) -> list[Task]:
        return self.signing.ranges


@dataclass(frozen=True)
class _Final:
    """The verdicts of one or more stages, which only the end of a plan may take."""

    parts: tuple[_Rows, ...]
    renumbered_column: int | None = None


@dataclass(frozen=True)
class _BroadcastValue:
    task: TaskRef

    def bind(self, function: Callable[..., Any], *arguments: Any) -> Task:
        return call(partial, function, self.task, *arguments)


class Planner:
    """The engine's implementation of `Stages`, which adds one step's tasks to the graph.

    methods/core/stages.py says what each stage does. A plan sees each stage's result only as a
    `Stream`. Here that is `_Keys`, `_Rows`, `_Final`, or the task of a look-up.
    """

    def __init__(self, graph: JobGraph, step: Step, work: Location | None) -> None:
        self._graph, self._step, self._work = graph, step, work
        self._keys: _Keys | None = None
        self.for_client: TaskRef | None = None

    @property
    def benchmarks(self) -> Sequence[Benchmark]:
        return self._step.other.benchmarks

    def sign(
        self,
        function: OfBatch,
        layout: KeyLayout,
        count: Callable[[Documents, Rows], Counter[str]] | None = None,
    ) -> _Keys:
        maker = sign.KeyMaker.of(self._step, function, layout, count, self._work)
        self._keys = _Keys(*sign.add_to(self._graph, self._step, function, maker))
        return self._keys

    def scan(
        self,
        name: str,
        rows: Any,
        select: Callable[[Rows], Rows],
        function: Callable[[Documents, Rows], Rows],
    ) -> _Rows:
        graph, step, title = self._graph, self._step, self._title(name)
        scans = {i: (step, scan) for i, scan in enumerate(graph.scans(title, step.inputs))}
        if against := step.other.against:
            theirs = graph.scans_against(title, against, against.step.inputs)
            scans |= {i: (against.step, s) for i, s in enumerate(theirs, REFERENCE >> ROW_BITS)}
        received = rows.sent().by_partition(list(scans))
        parts = zip(scans.values(), received, self._signing.checksums, strict=True)
        return self._rows(
            name,
            (
                call(rescan.rescan, scan, reader.for_tasks, pages, checksum, select, function)
                for (reader, scan), pages, checksum in parts
            ),
        )

    def find(self, keys: Any, finder: Finder) -> _Rows:
        step, signing = self._step, keys.signing
        known: Any = find.References(signing.layout, ()) if step.references else None
        if step.other.indexes:  # whose lists of files are too long to go with every task
            references = partial(find.References, signing.layout, step.other.indexes)
            known = self._graph.add_uncached(self._key("indexes"), references)
        tracker = Tracker(self._title("find"), len(signing.ranges))
        width = signing.layout.key_columns
        tasks = [
            call(find.find, pages, width, finder, known, tracker, i)
            for i, pages in enumerate(signing.ranges)
        ]
        if step.other.indexes and step.guards_overlap:
            tasks = after(overlap.refusing_own_index(self._graph, step, signing), tasks)
        return self._rows("find", tasks)

    def shuffle(
        self,
        name: str,
        rows: Any,
        key_columns: int,
        function: Callable[[Rows], Rows],
        frequent: Callable[[Blocks], Iterator[Rows]] | None = None,
    ) -> _Rows:
        ranges = rows.by_key(self._expected_bytes)
        tracker = Tracker(self._title(name), len(ranges))
        return self._rows(
            name,
            (
                call(find.by_key, pages, key_columns, function, frequent, tracker, i)
                for i, pages in enumerate(ranges)
            ),
        )

    def join(
        self,
        name: str,
        rows: Any,
        values: Values,
        request: Callable[[Blocks, Rows], Rows],
        combine: Callable[[Blocks, Iterator[Joined], Rows], Iterator[Rows]],
    ) -> _Rows:
        graph, step, long = self._graph, self._step, self._signing.long_documents
        received = rows.sent().by_partition(graph.partitions)
        asks = (
            call(join.ask, pages, request, each) for pages, each in zip(received, long, strict=True)
        )
        requests = self._rows(f"{name}-request", asks)
        providers = join.document_values(graph, step, values)
        answers = join.fetch(graph, self._key(f"{name}-values"), requests.sent(), providers)
        return self._combined(name, received, answers, combine, long)

    def rejoin(
        self,
        name: str,
        rows: Any,
        earlier: Any,
        request: Callable[[Blocks], Rows],
        combine: Callable[[Blocks, Iterator[Joined], Allocate], Iterator[Rows]],
    ) -> _Rows:
        graph = self._graph
        received = rows.sent().by_partition(graph.partitions)
        requests = self._rows(f"{name}-request", (call(join.ask, p, request) for p in received))
        asked = zip(requests.sent().by_partition(graph.partitions), earlier.answers, strict=True)
        tasks = (call(join.send_on, *both) for both in asked)
        answers = Shuffle.of(graph, self._key(f"{name}-values"), tasks)
        return self._combined(name, received, answers, combine, [allocate] * len(received))

    def _combined(
        self,
        name: str,
        received: list[Task],
        answers: Shuffle,
        combine: Callable[..., Any],
        extra: list[Any],
    ) -> _Rows:
        """The end of a join, where each partition has its rows and the values for them.

        `extra` has the last argument of `combine` for each partition.
        """
        tracker = Tracker(self._title(name), len(received))
        values = answers.by_partition(len(received))
        parts = enumerate(zip(received, values, extra, strict=True))
        tasks = (call(join.combine, *each, combine, tracker, i) for i, each in parts)
        rows = self._rows(name, tasks)
        return replace(rows, answers=values)

    def broadcast(
        self, name: str, function: Callable[..., Any], rows: Any = None
    ) -> _BroadcastValue:
        if rows is None:
            return _BroadcastValue(self._graph.add_uncached(self._key(name), function))
        task = call(function, rows.sent(sort=False).whole())
        return _BroadcastValue(self._graph.add_one(self._key(name), task))

    def sample(
        self,
        name: str,
        keys: Any,
        size: Callable[[int, int], int],
        function: Callable[[Rows, int], Any],
    ) -> _BroadcastValue:
        statistics = self._signing.statistics
        parts = (call(regroup.sample, each, statistics, size) for each in keys.sent().by_sender())
        sampled = self._rows(f"{name}-rows", parts).sent().whole()
        task = call(regroup.of_sample, function, sampled, statistics)
        return _BroadcastValue(self._graph.add_one(self._key(name), task))

    def regroup(
        self,
        name: str,
        keys: Any,
        assign: Callable[[Rows], Lists],
        function: Callable[[Iterable[Lists]], Iterator[Rows]],
    ) -> _Rows:
        senders = keys.sent().by_sender()
        tracker = Tracker(self._title("assign"), len(senders))
        tasks = (call(regroup.assign, each, assign, tracker, i) for i, each in enumerate(senders))
        ranges = self._rows(f"{name}-assign", tasks).by_key(self._expected_bytes)
        tracker = Tracker(self._title(name), len(ranges))
        tasks = (call(regroup.search, each, function, tracker, i) for i, each in enumerate(ranges))
        return self._rows(name, tasks)

    def decide(
        self, name: str, rows: Any, function: Callable[[Blocks, Allocate], Iterator[Rows]]
    ) -> _Rows:
        tracker, everything = Tracker(self._title(name), 1), rows.sent(sort=False).whole()
        return self._rows(name, [call(decide.decide, everything, function, tracker)])

    def look_up(self, function: OfBatch) -> Task:
        return call(LookUp, function)

    def send_to_client(self, function: Callable[[], Any]) -> None:
        self.for_client = self._graph.add_one(self._key("summary"), call(operator.call, function))

    def concatenate(self, *verdicts: Any) -> _Final:
        return _Final(verdicts)

    def renumber(self, verdicts: Any, column: int) -> _Final:
        return replace(_final(verdicts), renumbered_column=column)

    def deliver(self, verdicts: Any) -> Decision:
        """Send the verdicts that a plan has returned to the partitions of their documents.

        Returns the step with a task for each partition, which gives the verdicts there.
        """
        graph, step = self._graph, self._step
        if isinstance(verdicts, Task):
            return Decision(step, [verdicts] * graph.partitions)
        final, signing = _final(verdicts), self._signing
        routed = [rows.sent().by_partition(graph.partitions) for rows in final.parts]
        delivered = [
            call(Verdicts, pages[0] if len(pages) == 1 else call(Pages.unite, *pages), checksum)
            for *pages, checksum in zip(*routed, signing.checksums, strict=False)
        ]
        if step.guards_overlap:
            delivered = after(overlap.refusing_overlap(graph, step, delivered, signing), delivered)
        finished = graph.add_one(self._key("finished"), final.parts[-1].sent().finished())
        decision = Decision(step, delivered, signing, finished)
        if final.renumbered_column is None:
            return decision
        return matches.with_renumbering(graph, decision, final.renumbered_column)

    @property
    def _signing(self) -> Signing:
        if not self._keys:
            raise TypeError(f"The plan of {self._step.name} must start with sign or look_up.")
        return self._keys.signing

    @property
    def _expected_bytes(self) -> int:
        """An estimate of the size of the corpus's key rows."""
        source = self._graph.source
        return self._signing.layout.estimate_bytes(source.rows, source.bytes)

    def _rows(self, name: str, senders: Iterable[Task]) -> _Rows:
        return _Rows(self._graph, self._key(name), list(senders), self._signing.layout.compressed)

    def _title(self, name: str) -> str:
        """What a progress bar calls a stage."""
        return f"{self._step.name}: {name}"

    def _key(self, name: str) -> str:
        """The name of a stage's layer of tasks, before its token is added."""
        return f"{self._step.name}-{name.replace(' ', '-')}"


def _final(verdicts: Any) -> _Final:
    return verdicts if isinstance(verdicts, _Final) else _Final((verdicts,))
