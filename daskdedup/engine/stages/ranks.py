"""Puts all documents in the order that `keep` prefers, so that one number can stand for any score.

It is a sample sort. A sample of the scores gives the bounds of some ranges, and each range is
sorted by one task. A document's rank is the number of its range, followed by its place there.
"""

from functools import reduce
from operator import or_

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from dask.task_spec import Task
from numpy.typing import NDArray

from daskdedup.engine.graph.builder import call
from daskdedup.engine.graph.routing import Sending, Shuffle
from daskdedup.engine.scan.batches import Scan
from daskdedup.engine.scan.passes import JobGraph
from daskdedup.engine.shuffle.pages import Pages
from daskdedup.engine.step import Step
from daskdedup.files.tables import TEXTS
from daskdedup.inputs.scores import Census, Spelling
from daskdedup.inputs.values import comparable, unite
from daskdedup.methods.core.documents import ROW_BITS

SAMPLED = 16  # scores from each partition
RANGE_ROWS = 2**19
MAX_RANGES = 2**13  # because each partition is sorted together with all the bounds
NO_SCORES = pa.table({"document": pa.array([], pa.uint64()), "value": pa.nulls(0)})


def rank(graph: JobGraph, step: Step) -> list[Task]:
    """Add the tasks that rank all documents by the step's `keep`. No two ranks are equal.

    Returns a task to nest for each partition, which gives the `Pages` of rows `[document, rank]`.
    """
    assert step.ranking
    name, (column, descending) = step.name, step.ranking
    columns = column.path[:1] if column else step.reader.content.inputs
    ranges = min(graph.partitions, graph.source.rows // RANGE_ROWS + 1, MAX_RANGES)
    through = graph.decisions_that_shape(columns)
    scans = graph.after_decisions(graph.scans(f"{name}: read scores", columns, through=through))
    sent = Shuffle.of(graph, f"{name}-scores", (call(_scores, s, step.for_tasks) for s in scans))
    spelling = graph.add_one(f"{name}-spelling", call(_spelling, sent.return_values()))
    scores = [call(_table, each, spelling) for each in sent.by_sender()]
    samples = graph.listed(f"{name}-sample", (call(_sample, each) for each in scores))
    bounds = graph.add_one(f"{name}-bounds", call(_bounds, samples, descending, ranges))
    routes = (call(_route, each, descending, bounds) for each in scores)
    received = Shuffle.of(graph, f"{name}-route", routes).by_partition(ranges)
    sorts = (call(_sort, each, descending, i) for i, each in enumerate(received))
    return Shuffle.of(graph, f"{name}-rank", sorts).by_partition(graph.partitions)


def _scores(scan: Scan, step: Step) -> Sending:
    """Yield tables with each document's score: its value in `keep`'s column, or its length.

    Returns a `Census`, which counts how many of the scores that are strings spell numbers or dates.
    """
    column, census = step.ranking and step.ranking.column, Census()
    for batch in scan:
        if not column:
            with batch.locating_errors():
                values = pc.utf8_length(step.reader.content.documents(batch.table).texts)
        elif (values := comparable(column.get(batch.table))).type in TEXTS:
            origin = batch.batch.origin
            place = f"{origin.path or origin.name}: keep's column {str(column)!r}"
            census |= Census.of(values, place, typed=not origin.format or origin.format.has_types)
        yield pa.table({"address": batch.numbers, "document": batch.numbers, "value": values})
    return census


def _spelling(censuses: list[Census]) -> str:
    return reduce(or_, censuses).spelling().value


def _table(scores: Pages, spelling: str = "text") -> pa.Table:
    table = unite([NO_SCORES, *(each.drop_columns("address") for each in scores)])
    if table["value"].type not in TEXTS:
        return table
    return table.set_column(1, "value", Spelling(spelling).parse(table["value"]))


def _order(scores: pa.Table, descending: bool) -> NDArray[np.intp]:
    direction = "descending" if descending else "ascending"
    order = pc.sort_indices(scores, [("value", direction), ("document", "ascending")])
    return np.asarray(order).astype(np.intp)


def _spread(rows: int, count: int) -> NDArray[np.intp]:
    """The `count` positions that divide a number of `rows` into `count + 1` even parts."""
    return np.arange(1, count + 1 if rows else 1) * rows // (count + 1)


def _sample(scores: pa.Table) -> pa.Table:
    return scores.take(_spread(len(scores), SAMPLED))


def _bounds(samples: list[pa.Table], descending: bool, ranges: int) -> pa.Table:
    sample = unite(samples)
    return sample.take(_order(sample, descending)[_spread(len(sample), ranges - 1)])


def _route(scores: pa.Table, descending: bool, bounds: pa.Table) -> Sending:
    """Yield `scores` with the address of the task that will sort each.

    `bounds` are the scores at which the tasks' ranges meet. So a score's task is the number of
    bounds that sort before it.
    """
    order = _order(unite([scores, bounds]), descending)
    is_bound = order >= len(scores)
    addresses = is_bound.cumsum(dtype=np.uint64)[~is_bound] << np.uint64(ROW_BITS)
    yield scores.take(order[~is_bound]).add_column(0, "address", [addresses])


def _sort(received: Pages, descending: bool, number: int) -> Sending:
    scores = _table(received)
    documents = scores["document"].to_numpy()[_order(scores, descending)]
    ranks = np.arange(len(documents), dtype=np.uint64) + np.uint64(number << ROW_BITS)
    yield np.column_stack([documents, ranks])
