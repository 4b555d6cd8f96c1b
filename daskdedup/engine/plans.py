"""Each plan of `methods.plans` as a row of stages. The graph grows linearly with the partitions."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import singledispatch
from typing import Any, NamedTuple

from dask.task_spec import Task, TaskRef

from daskdedup.engine import keys, languages, matches, references
from daskdedup.engine.builder import after, call
from daskdedup.engine.check import check, features
from daskdedup.engine.graph import Decision, Graph
from daskdedup.engine.progress import Stage
from daskdedup.engine.ranks import rank
from daskdedup.engine.results import Remade
from daskdedup.engine.rounds import next_round
from daskdedup.engine.shuffle.pages import Pages, Store
from daskdedup.engine.shuffle.routing import Sending, Shuffle
from daskdedup.engine.shuffle.scratch import allocate
from daskdedup.engine.sources import Source
from daskdedup.engine.step import Against, Step
from daskdedup.engine.verdicts import Table, Verdicts
from daskdedup.methods.base import Method
from daskdedup.methods.documents import Rows
from daskdedup.methods.plans import ByKey, Clustered, Keyed, Lookup


class Signed(NamedTuple):
    keys: list[Task]  # the `Pages` of each range of keys
    checksums: list[Task]  # of each partition, and then of the other corpus's
    statistics: TaskRef


def plan(source: Source, steps: Iterable[Step], store: Store, *, explain: bool = False) -> Graph:
    """The graph that decides every step. To `explain`, verdicts know their matches by name."""
    graph = Graph(source, store)
    for step in steps:
        graph.depend_on(step.token)
        step, against = replace(step, against=None), step.against
        decision = _decide(step.method, step, graph, against)
        if decision.keys and step.id_column and (explain or "survivor" in step.added):
            graph.depend_on("ids")
            decision = matches.with_ids(graph, decision, against)
        if step.has_references and explain:
            graph.depend_on("names")
            decision = matches.with_names(graph, decision, against)
        graph.decisions.append(decision)
    return graph


@singledispatch
def _decide(method: Method, step: Step, graph: Graph, against: Against | None) -> Decision:
    raise TypeError(f"{type(method).__name__} must derive from one of daskdedup.methods.plans.")


@_decide.register(Lookup)
def _lookup(method: Lookup[Any], step: Step, graph: Graph, against: None) -> Decision:
    """One task makes the table, so it travels to each worker once. It is too large to store."""
    table = Task((f"{step.name}-table-{step.token}", 0), Remade(method.tabulate))
    graph.tasks[table.key] = table
    return Decision(step, [], None, None, [call(Table, table.ref())] * graph.partitions)


@_decide.register
def _by_key(method: ByKey, step: Step, graph: Graph, against: Against | None) -> Decision:
    signed = sign(method, step, graph, against=against)
    verdicts = _find(method, step, graph, signed, sort=True)
    earlier = []
    for round in method.rounds:
        asked, verdicts = next_round(
            graph, step, method, round, verdicts, signed.checksums, against
        )
        earlier.append(asked)
    decision = _deliver(step, graph, signed, verdicts, *earlier)
    if method.renumbered_column is None:
        return decision
    return matches.with_renumbering(graph, decision, method.renumbered_column)


@_decide.register
def _clustered(method: Clustered, step: Step, graph: Graph, against: Against | None) -> Decision:
    signed = sign(method, step, graph, against=against)
    pairs = _find(method, step, graph, signed, sort=method.checks_matches)
    if method.checks_matches:
        others = references.values_against(graph, against, "candidates", features)
        indexed = references.indexed_values(step.indexes, "summary")
        pairs = check(graph, step, method, pairs, [others, indexed])
    verdicts = _cluster(method, step, graph, pairs)
    return _deliver(step, graph, signed, verdicts)


def sign(
    method: Keyed,
    step: Step,
    graph: Graph,
    scans: list[Task] | None = None,
    against: Against | None = None,
) -> Signed:
    """The keys of `scans`, or of the step's input, and of the other corpus."""
    name, run, own = step.name, graph.store.run, graph.partitions
    ranks = rank(graph, step) if step.ranking else [False] * own
    scans = scans or languages.guarded(graph, step, graph.scans(f"{name}: sign", step.inputs))
    signs = [call(keys.sign, s, step, method, r, run) for s, r in zip(scans, ranks, strict=True)]
    sources = [graph.source]
    if against:
        other = references.scans_against(graph, against, "sign the text", against.step.inputs)
        signs += (call(keys.sign, s, against.step, method, bool(step.ranking), run) for s in other)
        sources.append(against.source)
    sent = graph.send(f"{name}-sign", signs, compress=method.compresses)
    statistics = call(keys.gather_statistics, sent.notes(), own, sent.finished())
    return Signed(
        sent.by_key(sum(method.key_bytes(each.rows, each.bytes) for each in sources)),
        [call(keys.checksum_in, note) for note in sent.note_of_each()],
        graph.append(f"{name}-statistics", statistics),
    )


def _find(method: Keyed, step: Step, graph: Graph, signed: Signed, sort: bool) -> Shuffle:
    stage = graph.stage(f"{step.name}: find", len(signed.keys))
    finds = [call(keys.find, k, step, method, stage, i) for i, k in enumerate(signed.keys)]
    if step.indexes and step.guards_overlap:
        guard = call(keys.refuse_own_index, step, signed.statistics)
        finds = after(graph.append(f"{step.name}-check-indexes", guard), finds)
    return graph.send(f"{step.name}-find", finds, sort, method.compresses)


def _cluster(method: Clustered, step: Step, graph: Graph, pairs: Shuffle) -> Shuffle:
    stage = graph.stage(f"{step.name}: cluster", 1)
    return graph.send(f"{step.name}-cluster", [call(_in_order, method, stage, pairs.whole())])


class _Reporting:
    """Blocks that tell a stage of one task how far their first two readings are."""

    def __init__(self, pages: Pages, stage: Stage) -> None:
        self._pages, self._stage, self._read = pages, stage, 0

    def __iter__(self) -> Iterator[Rows]:
        total = max(self._pages.nbytes, 1)
        for block in self._pages:
            self._stage.advance(0, min(0.45 * self._read / total, 0.9))
            self._read += block.nbytes
            yield block


def _in_order(method: Clustered, stage: Stage, pairs: Pages) -> Sending:
    for verdicts in method.decide(_Reporting(pairs, stage), allocate):
        stage.advance(0, 0.9)
        yield verdicts
    stage.advance(0)


def _deliver(
    step: Step, graph: Graph, signed: Signed, verdicts: Shuffle, *earlier: list[Task]
) -> Decision:
    """Bring the verdicts to the partitions of their documents, where `earlier` ones may wait."""
    pages = verdicts.by_partition(graph.partitions)
    for waiting in earlier:
        pages = [call(Pages.unite, *each) for each in zip(waiting, pages, strict=True)]
    delivered = [call(Verdicts, each, signed.checksums[i]) for i, each in enumerate(pages)]
    if step.guards_overlap:
        counts = (call(references.count_matches, step, each) for each in delivered)
        listed = graph.listed(f"{step.name}-count-matches", counts)
        guard = call(keys.refuse_overlap, listed, signed.statistics)
        delivered = after(graph.append(f"{step.name}-check-overlap", guard), delivered)
    finished = graph.append(f"{step.name}-finished", verdicts.finished())
    return Decision(step, signed.keys, signed.statistics, finished, delivered)
