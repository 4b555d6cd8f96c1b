"""Tells a partition more about the documents that its verdicts name: their ids, or their order."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from operator import itemgetter

import numpy as np
import pyarrow as pa

from daskdedup.engine.collect import collect, distinct, request
from daskdedup.engine.graph import Decision, Graph, Shuffled, call
from daskdedup.engine.scan import Remains
from daskdedup.engine.shuffle import Sending
from daskdedup.engine.shuffle.blocks import Block, Delivery
from daskdedup.engine.step import Step
from daskdedup.engine.values import plain
from daskdedup.engine.verdicts import Verdicts
from daskdedup.methods.documents import Rows
from daskdedup.methods.indexed import INDEX


def with_ids(graph: Graph, decision: Decision) -> Decision:
    """Add the values that the matches have in `id_column`."""
    step = decision.step
    assert step.id_column
    requests = _ask(graph, decision, "ids", step.method.matches)
    ids = collect(graph, step, "ids", _ids, step.id_column.path[:1], requests, graph.partitions)
    return _attach(graph, decision, "ids", ids)


def with_renumbering(graph: Graph, decision: Decision, column: int) -> Decision:
    """Add the number of each document in a column of the verdicts, among all that are there."""
    name, width = decision.step.name, graph.partitions
    asked = _ask(graph, decision, "renumbering", itemgetter((slice(None), column))).deliveries
    counts = graph.add(f"{name}-count", (call(_count, each) for each in asked))
    [starts] = graph.add(f"{name}-starts", [call(_starts, *counts)])
    answers = (call(_number, each, starts, i, width) for i, each in enumerate(asked))
    return _attach(graph, decision, "renumbering", graph.shuffle(f"{name}-number", width, answers))


def _ask(graph: Graph, decision: Decision, name: str, named: Callable[[Rows], Rows]) -> Shuffled:
    step, width = decision.step, graph.partitions
    asks = (call(_request, v, step, named, i, width) for i, v in enumerate(decision.verdicts))
    return graph.shuffle(f"{step.name}-request-{name}", width, asks)


def _attach(graph: Graph, decision: Decision, field: str, answers: Shuffled) -> Decision:
    parts = zip(answers.deliveries, decision.verdicts, strict=True)
    tasks = (call(partial(_set, field), *each) for each in parts)
    return replace(decision, verdicts=graph.add(f"{decision.step.name}-with-{field}", tasks))


def _set(field: str, answers: Delivery, verdicts: Verdicts) -> Verdicts:
    return verdicts._replace(**{field: answers})  # type: ignore[arg-type]


def _request(
    verdicts: Verdicts, step: Step, named: Callable[[Rows], Rows], partition: int, width: int
) -> Sending:
    documents = named(verdicts.rows(step.method))
    yield request(documents[documents != INDEX], partition, width)


def _ids(step: Step, remains: Remains) -> pa.ChunkedArray:
    assert step.id_column
    return plain(step.id_column.get(remains.table))


def _count(requests: Delivery) -> int:
    return len(np.unique(requests.rows()[:, 0]))


def _starts(*counts: int) -> Rows:
    return np.cumsum([0, *counts], dtype=np.uint64)


def _number(requests: Delivery, starts: Rows, partition: int, width: int) -> Sending:
    documents, askers = distinct(requests.rows()).T
    numbers = np.unique(documents, return_inverse=True)[1].astype(np.uint64) + starts[partition]
    yield Block.of_rows(np.column_stack([documents, numbers]), askers.astype(np.intp), width)
