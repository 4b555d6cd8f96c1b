"""Tells each partition more about the documents in its verdicts: ids, names or new numbers."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from daskdedup.engine.graph.builder import call
from daskdedup.engine.graph.routing import Sending, Shuffle
from daskdedup.engine.scan.filtered import FilteredBatch
from daskdedup.engine.scan.passes import Decision, JobGraph
from daskdedup.engine.scan.verdicts import Verdicts
from daskdedup.engine.shuffle.pages import Pages
from daskdedup.engine.stages import join
from daskdedup.engine.step import Step
from daskdedup.inputs.values import as_strings, plain
from daskdedup.methods.core.documents import ROW_BITS, Rows
from daskdedup.methods.core.method import Method
from daskdedup.methods.core.references import UNNAMED


def with_ids(graph: JobGraph, decision: Decision) -> Decision:
    """Return `decision` with tasks that also bring each match's value in `id_column`.

    A reference gets a value only if its ids have the same type as the corpus's.
    """
    step = decision.step
    assert step.id_column
    kind, against = step.id_type, step.other.against
    providers = join.from_corpus(graph, step, "ids", _ids, step.id_column.path[:1])
    indexes = (each for each in step.other.indexes if each.id_type == str(kind))
    providers |= join.from_indexes(indexes, "id", kind)
    if against and (ids := against.step.id_column) and against.step.id_type == kind:
        providers |= join.from_against(graph, against, "ids", _ids, ids.path[:1])
    return _with_values(graph, decision, "ids", providers)


def with_names(graph: JobGraph, decision: Decision) -> Decision:
    """Return `decision` with tasks that also bring a name for each match that is a reference.

    The name is its id in `against`, or the one that its index has stored.
    """
    against = decision.step.other.against
    providers = join.from_indexes(decision.step.other.indexes, "name")
    if against and (ids := against.step.id_column):
        providers |= join.from_against(graph, against, "names", _names, ids.path[:1])
    return _with_values(graph, decision, "names", providers) if providers else decision


def with_renumbering(graph: JobGraph, decision: Decision, column: int) -> Decision:
    """Return `decision` with the documents in one `column` of its verdicts renumbered.

    The distinct documents there, in all partitions, become 0, 1, 2, ... in ascending order.
    """
    name = decision.step.name
    requests = _request(graph, decision, "renumbering", partial(_column, column))
    asked = requests.by_partition(graph.partitions)
    counts = graph.listed(f"{name}-count", (call(_count, each) for each in asked))
    starts = graph.add_one(f"{name}-starts", call(_starts, counts))
    answers = (call(_number, each, starts, i) for i, each in enumerate(asked))
    numbers = Shuffle.of(graph, f"{name}-number", answers)
    return _attach(graph, decision, "renumbering", numbers, renumbered_column=column)


def with_numbering(graph: JobGraph, decision: Decision) -> Decision:
    """Return `decision` with the `Numbering` that turns its documents into rows of the input."""
    assert decision.signing
    task = call(getattr, decision.signing.statistics, "numbering")
    numbering = graph.add_one(f"{decision.step.name}-numbering", task)
    verdicts = [call(_replaced, each, numbering=numbering) for each in decision.verdicts]
    return replace(decision, verdicts=verdicts)


def _with_values(
    graph: JobGraph, decision: Decision, field: str, providers: join.Providers
) -> Decision:
    requests = _request(graph, decision, field, decision.step.method.matches)
    values = join.fetch(graph, f"{decision.step.name}-{field}", requests, providers)
    return _attach(graph, decision, field, values)


def _request(
    graph: JobGraph, decision: Decision, name: str, documents_in: Callable[[Rows], Rows]
) -> Shuffle:
    """Add tasks that send a join's request for each document that `documents_in` returns.

    `documents_in` gets a partition's verdicts. Returns the shuffle of the requests.
    """
    method, verdicts = decision.step.method, enumerate(decision.verdicts)
    tasks = (call(_ask, each, method, documents_in, i) for i, each in verdicts)
    return Shuffle.of(graph, f"{method.name}-request-{name}", tasks)


def _attach(
    graph: JobGraph, decision: Decision, field: str, answers: Shuffle, **others: int
) -> Decision:
    """Return `decision` with each partition's `answers` in that `field` of its `Verdicts`.

    `others` are values for further fields, which are equal in all partitions.
    """
    parts = zip(decision.verdicts, answers.by_partition(graph.partitions), strict=True)
    verdicts = [call(_replaced, each, **{field: pages}, **others) for each, pages in parts]
    return replace(decision, verdicts=verdicts)


def _replaced(verdicts: Verdicts, **fields: Any) -> Verdicts:
    return verdicts._replace(**fields)


def _ask(
    verdicts: Verdicts, method: Method, documents_in: Callable[[Rows], Rows], partition: int
) -> Sending:
    documents = documents_in(verdicts.rows(method))
    documents = documents[documents != UNNAMED]
    yield join.distinct(
        np.column_stack([documents, np.full_like(documents, partition << ROW_BITS)])
    )


def _column(column: int, verdicts: Rows) -> Rows:
    return verdicts[:, column]


def _names(step: Step, batch: FilteredBatch, threads: int) -> pa.ChunkedArray:
    return as_strings(_ids(step, batch, threads))


def _ids(step: Step, batch: FilteredBatch, threads: int) -> pa.ChunkedArray:
    assert step.id_column
    return plain(step.id_column.get(batch.table))


def _count(requests: Pages) -> int:
    return len(np.unique(requests.rows()[:, 0]))


def _starts(counts: list[int]) -> Rows:
    return np.cumsum([0, *counts], dtype=np.uint64)


def _number(requests: Pages, starts: Rows, partition: int) -> Sending:
    documents, addresses = join.distinct(requests.rows()).T
    numbers = np.unique(documents, return_inverse=True)[1].astype(np.uint64) + starts[partition]
    yield np.column_stack([addresses, documents, numbers])
