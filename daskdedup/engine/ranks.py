"""Puts all documents in the order that `keep` prefers, so that one number can stand for any score.

The scores are sorted in ranges, at cuts that a sample gives. A rank is a range and a place in it.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from dask.task_spec import TaskRef
from numpy.typing import NDArray

from daskdedup.engine.collect import collect
from daskdedup.engine.graph import Graph, call
from daskdedup.engine.numbering import ROW_BITS, partitions_of
from daskdedup.engine.scan import Remains
from daskdedup.engine.shuffle import Sending
from daskdedup.engine.shuffle.blocks import Block, Delivery
from daskdedup.engine.step import Step
from daskdedup.engine.values import comparable, texts_of, unite

SAMPLED = 16  # scores of each partition
NO_SCORES = pa.table({"document": pa.array([], pa.uint64()), "value": pa.nulls(0)})


def rank(graph: Graph, step: Step) -> list[TaskRef]:
    """For each partition a `Delivery` of `[document, rank]`. No two ranks are equal."""
    name, width = step.name, graph.partitions
    column = step.score_column or step.column
    scores = collect(graph, step, "scores", _scores, column.path[:1], None, width).deliveries
    samples = graph.add(f"{name}-sample", (call(_sample, each) for each in scores))
    [cuts] = graph.add(f"{name}-cuts", [call(_cuts, step, width, *samples)])
    routes = (call(_route, each, step, cuts, width) for each in scores)
    ranges = graph.shuffle(f"{name}-route", width, routes).deliveries
    sorts = (call(_sort, each, step, i, width) for i, each in enumerate(ranges))
    return graph.add(f"{name}-ranks", graph.shuffle(f"{name}-rank", width, sorts).deliveries)


def _scores(step: Step, remains: Remains) -> pa.Array | pa.ChunkedArray:
    if step.score_column:
        return comparable(step.score_column.get(remains.table))
    with remains.locating_errors():
        return pc.utf8_length(texts_of(step.column, remains.table))


def _table(scores: Delivery) -> pa.Table:
    return unite([NO_SCORES, *scores.tables()])


def _order(step: Step, scores: pa.Table) -> NDArray[np.intp]:
    assert step.ranking
    direction = "descending" if step.ranking.descending else "ascending"
    order = pc.sort_indices(scores, [("value", direction), ("document", "ascending")])
    return np.asarray(order).astype(np.intp)


def _spread(rows: int, count: int) -> NDArray[np.intp]:
    """The rows that divide so many into `count + 1` even parts."""
    return np.arange(1, count + 1 if rows else 1) * rows // (count + 1)


def _sample(scores: Delivery) -> pa.Table:
    table = _table(scores)
    return table.take(_spread(len(table), SAMPLED))


def _cuts(step: Step, width: int, *samples: pa.Table) -> pa.Table:
    sample = unite(samples)
    return sample.take(_order(step, sample)[_spread(len(sample), width - 1)])


def _route(scores: Delivery, step: Step, cuts: pa.Table, width: int) -> Sending:
    table = _table(scores)
    order = _order(step, unite([table, cuts]))
    is_cut = order >= len(table)
    yield Block.of_table(table, is_cut.cumsum()[~is_cut], width, order[~is_cut])


def _sort(scores: Delivery, step: Step, number: int, width: int) -> Sending:
    table = _table(scores)
    documents = table["document"].to_numpy()[_order(step, table)]
    ranks = np.arange(len(documents), dtype=np.uint64) + np.uint64(number << ROW_BITS)
    yield Block.of_rows(np.column_stack([documents, ranks]), partitions_of(documents), width)
