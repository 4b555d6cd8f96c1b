"""Puts all documents in the order that `keep` prefers, so that one number can stand for any score.

The scores are sorted in ranges, at cuts that a sample gives. A rank is a range and a place in it.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from dask.task_spec import Task
from numpy.typing import NDArray

from daskdedup.engine.builder import call
from daskdedup.engine.collect import collect, own_values
from daskdedup.engine.graph import Graph
from daskdedup.engine.scan import Remains
from daskdedup.engine.shuffle.pages import Pages
from daskdedup.engine.shuffle.routing import Sending
from daskdedup.engine.step import Step
from daskdedup.engine.values import as_numbers, comparable, unite
from daskdedup.methods.documents import ROW_BITS
from daskdedup.text.arrow import is_text

SAMPLED = 16  # scores of each partition
RANGE_ROWS = 2**19
MAX_RANGES = 2**13  # every partition is sorted together with all the cuts
NO_SCORES = pa.table({"document": pa.array([], pa.uint64()), "value": pa.nulls(0)})


def rank(graph: Graph, step: Step) -> list[Task]:
    """For each partition the `Pages` of `[document, rank]`. No two ranks are equal."""
    name, columns = step.name, step.score_column.path[:1] if step.score_column else step.text.inputs
    ranges = min(graph.partitions, graph.source.rows // RANGE_ROWS + 1, MAX_RANGES)
    scores = collect(
        graph,
        f"{step.name}-scores",
        None,
        [own_values(graph, step, "scores", _scores, columns, signed=False)],
    ).by_sender()
    samples = graph.listed(f"{name}-sample", (call(_sample, each) for each in scores))
    cuts = graph.append(f"{name}-cuts", call(_cuts, step, ranges, samples))
    routed = graph.send(f"{name}-route", (call(_route, each, step, cuts) for each in scores))
    sorts = (call(_sort, each, step, i) for i, each in enumerate(routed.by_partition(ranges)))
    return graph.send(f"{name}-rank", sorts).by_partition(graph.partitions)


def _scores(step: Step, remains: Remains, threads: int) -> pa.Array | pa.ChunkedArray:
    if step.score_column:
        values, origin = step.score_column.get(remains.table), remains.batch.origin
        if origin.format and not origin.format.has_types and is_text(values.type):
            values = as_numbers(values, f"{origin.path}: keep's column {str(step.score_column)!r}")
        return comparable(values)
    with remains.locating_errors():
        return pc.utf8_length(step.text.documents(remains.table).texts)


def _table(scores: Pages) -> pa.Table:
    return unite([NO_SCORES, *(each.drop_columns("address") for each in scores)])


def _order(step: Step, scores: pa.Table) -> NDArray[np.intp]:
    assert step.ranking
    direction = "descending" if step.ranking.descending else "ascending"
    order = pc.sort_indices(scores, [("value", direction), ("document", "ascending")])
    return np.asarray(order).astype(np.intp)


def _spread(rows: int, count: int) -> NDArray[np.intp]:
    """The rows that divide so many into `count + 1` even parts."""
    return np.arange(1, count + 1 if rows else 1) * rows // (count + 1)


def _sample(scores: Pages) -> pa.Table:
    table = _table(scores)
    return table.take(_spread(len(table), SAMPLED))


def _cuts(step: Step, ranges: int, samples: list[pa.Table]) -> pa.Table:
    sample = unite(samples)
    return sample.take(_order(step, sample)[_spread(len(sample), ranges - 1)])


def _route(scores: Pages, step: Step, cuts: pa.Table) -> Sending:
    table = _table(scores)
    order = _order(step, unite([table, cuts]))
    is_cut = order >= len(table)
    addresses = is_cut.cumsum(dtype=np.uint64)[~is_cut] << np.uint64(ROW_BITS)
    yield table.take(order[~is_cut]).add_column(0, "address", [addresses])


def _sort(scores: Pages, step: Step, number: int) -> Sending:
    table = _table(scores)
    documents = table["document"].to_numpy()[_order(step, table)]
    ranks = np.arange(len(documents), dtype=np.uint64) + np.uint64(number << ROW_BITS)
    yield np.column_stack([documents, ranks])
