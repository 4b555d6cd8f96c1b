"""Tells a partition more about the documents that its verdicts name: their ids, or their order."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from operator import itemgetter

import numpy as np
import pyarrow as pa

from daskdedup.engine.builder import call
from daskdedup.engine.collect import Answerer, collect, distinct, own_values, request
from daskdedup.engine.graph import Decision, Graph
from daskdedup.engine.references import indexed_values, values_against
from daskdedup.engine.scan import Remains
from daskdedup.engine.shuffle.pages import Pages
from daskdedup.engine.shuffle.routing import Sending, Shuffle
from daskdedup.engine.step import Against, Step
from daskdedup.engine.values import plain, spelt
from daskdedup.engine.verdicts import Verdicts
from daskdedup.methods.documents import ROW_BITS, Rows
from daskdedup.methods.references import UNNAMED


def with_ids(graph: Graph, decision: Decision, against: Against | None) -> Decision:
    """Add the values that the matches have in `id_column`: of references, if they have its type."""
    step = decision.step
    assert step.id_column
    kind = step.id_type
    answerers = [
        own_values(graph, step, "ids", _ids, step.id_column.path[:1]),
        indexed_values((each for each in step.indexes if each.id_type == str(kind)), "id", kind),
    ]
    if against and (ids := against.step.id_column) and against.step.id_type == kind:
        answerers.append(values_against(graph, against, "ids", _ids, ids.path[:1]))
    return _with_values(graph, decision, "ids", answerers)


def with_names(graph: Graph, decision: Decision, against: Against | None) -> Decision:
    """Add the names of the references among the matches, unless `Numbering` can tell them."""
    answerers = [indexed_values(decision.step.indexes, "name")]
    if against and (ids := against.step.id_column):
        answerers.append(values_against(graph, against, "names", _names, ids.path[:1]))
    return _with_values(graph, decision, "names", answerers) if any(answerers) else decision


def _with_values(
    graph: Graph, decision: Decision, name: str, answerers: list[Answerer]
) -> Decision:
    requests = _ask(graph, decision, name, decision.step.method.matches)
    values = collect(graph, f"{decision.step.name}-{name}", requests, answerers)
    return _attach(graph, decision, name, values)


def with_renumbering(graph: Graph, decision: Decision, column: int) -> Decision:
    """Add the number of each document in a column of the verdicts, among all that are there."""
    name = decision.step.name
    requests = _ask(graph, decision, "renumbering", itemgetter((slice(None), column)))
    asked = requests.by_partition(graph.partitions)
    counts = graph.listed(f"{name}-count", (call(_count, each) for each in asked))
    starts = graph.append(f"{name}-starts", call(_starts, counts))
    answers = (call(_number, each, starts, i) for i, each in enumerate(asked))
    return _attach(graph, decision, "renumbering", graph.send(f"{name}-number", answers))


def _ask(graph: Graph, decision: Decision, name: str, named: Callable[[Rows], Rows]) -> Shuffle:
    step = decision.step
    asks = (call(_request, each, step, named, i) for i, each in enumerate(decision.verdicts))
    return graph.send(f"{step.name}-request-{name}", asks)


def _attach(graph: Graph, decision: Decision, field: str, answers: Shuffle) -> Decision:
    parts = zip(answers.by_partition(graph.partitions), decision.verdicts, strict=True)
    return replace(decision, verdicts=[call(partial(_set, field), *each) for each in parts])


def _set(field: str, answers: Pages, verdicts: Verdicts) -> Verdicts:
    return verdicts._replace(**{field: answers})  # type: ignore[arg-type]


def _request(
    verdicts: Verdicts, step: Step, named: Callable[[Rows], Rows], partition: int
) -> Sending:
    documents = named(verdicts.rows(step.method))
    yield request(documents[documents != UNNAMED], partition << ROW_BITS)


def _names(step: Step, remains: Remains, threads: int) -> pa.ChunkedArray:
    return spelt(_ids(step, remains, threads))


def _ids(step: Step, remains: Remains, threads: int) -> pa.ChunkedArray:
    assert step.id_column
    return plain(step.id_column.get(remains.table))


def _count(requests: Pages) -> int:
    return len(np.unique(requests.rows()[:, 0]))


def _starts(counts: list[int]) -> Rows:
    return np.cumsum([0, *counts], dtype=np.uint64)


def _number(requests: Pages, starts: Rows, partition: int) -> Sending:
    documents, addresses = distinct(requests.rows()).T
    numbers = np.unique(documents, return_inverse=True)[1].astype(np.uint64) + starts[partition]
    yield np.column_stack([addresses, documents, numbers])
