"""Each plan of `methods.plans` as a row of stages. The graph grows linearly with the partitions."""

from collections.abc import Iterable
from functools import singledispatch
from math import ceil
from operator import attrgetter

from dask.task_spec import Task, TaskRef
from dask.tokenize import tokenize

from daskdedup.engine import keys, languages, matches
from daskdedup.engine.graph import FAN_IN, Decision, Graph, Shuffled, call
from daskdedup.engine.ranks import rank
from daskdedup.engine.runtime import Stage
from daskdedup.engine.sources import Source
from daskdedup.engine.step import Step
from daskdedup.methods.base import Method
from daskdedup.methods.documents import Rows
from daskdedup.methods.plans import ByKey, Clustered, Keyed
from daskdedup.stored.index import IndexWriter

RANGE_BYTES = 16 * 2**20  # of keys for one task, on average. MinHash's fullest get five times that


def plan(source: Source, steps: Iterable[Step], *, ids: bool = False, local: bool = False) -> Graph:
    """The graph that decides every step. With `ids`, verdicts know the ids of their matches."""
    graph = Graph(source, local)
    for step in steps:
        graph.token = tokenize(graph.token, step.token)
        decision = _decide(step.method, step, graph)
        if step.id_column and (ids or "survivor" in step.added):
            graph.token = tokenize(graph.token, "ids")
            decision = matches.with_ids(graph, decision)
        graph.decisions.append(decision)
    return graph


def save_index(graph: Graph, writer: IndexWriter) -> list[TaskRef]:
    """Tasks that write the keys of the last step."""
    last = graph.decisions[-1]
    stage = graph.stage("save index", len(last.keys.deliveries))
    saves = (
        call(keys.save_index, each, last.step.method, writer, stage, i)
        for i, each in enumerate(last.keys.deliveries)
    )
    return graph.add(f"save-index-{tokenize(writer)}", saves)


@singledispatch
def _decide(method: Method, step: Step, graph: Graph) -> Decision:
    raise TypeError(f"{type(method).__name__} must derive from one of daskdedup.methods.plans.")


@_decide.register
def _by_key(method: ByKey, step: Step, graph: Graph) -> Decision:
    signed = _sign(method, step, graph)
    decision = _deliver(step, graph, signed, "find", _find(method, step, graph, signed))
    if method.renumbered_column is None:
        return decision
    return matches.with_renumbering(graph, decision, method.renumbered_column)


@_decide.register
def _clustered(method: Clustered, step: Step, graph: Graph) -> Decision:
    signed = _sign(method, step, graph)
    pairs = graph.add(f"{step.name}-find", _find(method, step, graph, signed))
    pairs = graph.merge(f"{step.name}-merge", lambda *parts: method.thin(parts), pairs, FAN_IN)
    verdicts = call(_cluster, method, graph.stage(f"{step.name}: cluster", 1), *pairs)
    return _deliver(step, graph, signed, "cluster", [verdicts])


def _sign(method: Keyed, step: Step, graph: Graph) -> Shuffled:
    key_bytes = method.key_bytes(graph.source.rows, graph.source.bytes)
    width = method.buckets * max(1, ceil(key_bytes / RANGE_BYTES / method.buckets))
    ranks = rank(graph, step) if step.ranking else [None] * graph.partitions
    scans = languages.guarded(graph, step, graph.scans(f"{step.name}: sign", step.inputs))
    signs = (call(keys.sign, s, step, method, r, width) for s, r in zip(scans, ranks, strict=True))
    return graph.shuffle(f"{step.name}-sign", width, signs)


def _find(method: Keyed, step: Step, graph: Graph, signed: Shuffled) -> list[Task]:
    stage = graph.stage(f"{step.name}: find", len(signed.deliveries))
    return [call(keys.find, d, step, method, stage, i) for i, d in enumerate(signed.deliveries)]


def _cluster(method: Clustered, stage: Stage, *pairs: Rows) -> Rows:
    stage.advance(0, 0)
    verdicts = method.decide(pairs)
    stage.advance(0)
    return verdicts


def _deliver(step: Step, graph: Graph, signed: Shuffled, name: str, found: list[Task]) -> Decision:
    """Send the verdicts that some tasks give to the partitions of their documents."""
    sends = (call(keys.to_partitions, verdicts, graph.partitions) for verdicts in found)
    sent = graph.shuffle(f"{step.name}-{name}", graph.partitions, sends)
    [statistics] = graph.add(
        f"{step.name}-statistics", [call(keys.gather_statistics, signed.barrier, step)]
    )
    [finished] = graph.add(f"{step.name}-finished", [call(attrgetter("time"), sent.barrier)])
    receives = (
        call(keys.receive_verdicts, d, statistics, i) for i, d in enumerate(sent.deliveries)
    )
    verdicts = graph.add(f"{step.name}-verdicts", receives)
    return Decision(step, signed, statistics, finished, verdicts)
