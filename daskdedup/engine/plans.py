"""Each plan of `methods.plans` as a row of stages. The graph grows linearly with the partitions."""

from collections.abc import Iterable, Iterator
from functools import singledispatch
from typing import Any, NamedTuple

from dask.task_spec import Task, TaskRef

from daskdedup.engine import keys, languages, matches
from daskdedup.engine.builder import after, call
from daskdedup.engine.graph import Decision, Graph
from daskdedup.engine.progress import Stage
from daskdedup.engine.ranks import rank
from daskdedup.engine.results import Remade
from daskdedup.engine.rounds import next_round
from daskdedup.engine.shuffle.pages import Pages, Store
from daskdedup.engine.shuffle.routing import Sending, Shuffle
from daskdedup.engine.shuffle.scratch import allocate
from daskdedup.engine.sources import Source
from daskdedup.engine.step import Step
from daskdedup.engine.verdicts import Table, Verdicts
from daskdedup.methods.base import Method
from daskdedup.methods.documents import Rows
from daskdedup.methods.plans import ByKey, Clustered, Keyed, Lookup
from daskdedup.stored.index import IndexWriter


class Signed(NamedTuple):
    keys: list[Task]  # the `Pages` of each range of keys
    checksums: list[Task]  # of each partition
    statistics: TaskRef


def plan(source: Source, steps: Iterable[Step], store: Store, *, ids: bool = False) -> Graph:
    """The graph that decides every step. With `ids`, verdicts know the ids of their matches."""
    graph = Graph(source, store)
    for step in steps:
        graph.depend_on(step.token)
        decision = _decide(step.method, step, graph)
        if decision.keys and step.id_column and (ids or "survivor" in step.added):
            graph.depend_on("ids")
            decision = matches.with_ids(graph, decision)
        graph.decisions.append(decision)
    return graph


def save_index(graph: Graph, writer: IndexWriter) -> TaskRef:
    """A task that gives, once they are written, the index's files for the keys of the last step."""
    last = graph.decisions[-1]
    graph.write_to(writer.folder)
    stage, method = graph.stage("save index", len(last.keys)), last.step.method
    saves = (call(keys.save_index, k, method, writer, stage, i) for i, k in enumerate(last.keys))
    return graph.joined("save-index", saves)


@singledispatch
def _decide(method: Method, step: Step, graph: Graph) -> Decision:
    raise TypeError(f"{type(method).__name__} must derive from one of daskdedup.methods.plans.")


@_decide.register(Lookup)
def _lookup(method: Lookup[Any], step: Step, graph: Graph) -> Decision:
    """One task makes the table, so it travels to each worker once. It is too large to store."""
    table = Task((f"{step.name}-table-{step.token}", 0), Remade(method.tabulate))
    graph.tasks[table.key] = table
    return Decision(step, [], None, None, [call(Table, table.ref())] * graph.partitions)


@_decide.register
def _by_key(method: ByKey, step: Step, graph: Graph) -> Decision:
    signed = _sign(method, step, graph)
    verdicts = _find(method, step, graph, signed, sort=True)
    earlier = []
    for round in method.rounds:
        earlier.append(verdicts.by_partition(graph.partitions))
        verdicts = next_round(graph, step, method, round, earlier[-1], signed.checksums)
    decision = _deliver(step, graph, signed, verdicts, *earlier)
    if method.renumbered_column is None:
        return decision
    return matches.with_renumbering(graph, decision, method.renumbered_column)


@_decide.register
def _clustered(method: Clustered, step: Step, graph: Graph) -> Decision:
    signed = _sign(method, step, graph)
    pairs = _find(method, step, graph, signed, sort=False)
    verdicts = _cluster(method, step, graph, pairs)
    return _deliver(step, graph, signed, verdicts)


def _sign(method: Keyed, step: Step, graph: Graph) -> Signed:
    ranks = rank(graph, step) if step.ranking else [None] * graph.partitions
    scans = languages.guarded(graph, step, graph.scans(f"{step.name}: sign", step.inputs))
    signs = (
        call(keys.sign, s, step, method, r, graph.store.run)
        for s, r in zip(scans, ranks, strict=True)
    )
    sent = graph.send(f"{step.name}-sign", signs, compress=method.compresses)
    statistics = call(keys.gather_statistics, sent.notes(), sent.finished())
    return Signed(
        sent.by_key(method.key_bytes(graph.source.rows, graph.source.bytes)),
        [call(keys.checksum_in, note) for note in sent.note_of_each()],
        graph.append(f"{step.name}-statistics", statistics),
    )


def _find(method: Keyed, step: Step, graph: Graph, signed: Signed, sort: bool) -> Shuffle:
    stage = graph.stage(f"{step.name}: find", len(signed.keys))
    finds = [call(keys.find, k, step, method, stage, i) for i, k in enumerate(signed.keys)]
    if step.indexes:
        check = call(keys.refuse_own_index, step, signed.statistics)
        finds = after(graph.append(f"{step.name}-check-indexes", check), finds)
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
    parts = zip(pages, signed.checksums, strict=True)
    finished = graph.append(f"{step.name}-finished", verdicts.finished())
    return Decision(
        step, signed.keys, signed.statistics, finished, [call(Verdicts, *each) for each in parts]
    )
