"""Puts all documents in the order that `keep` prefers, so that one number can stand for any score.

The scores are sorted in ranges, at cuts that a sample gives. A rank is a range and a place in it.
"""

from functools import reduce
from operator import or_

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from dask.task_spec import Task
from numpy.typing import NDArray

from daskdedup.engine.builder import call
from daskdedup.engine.graph import Graph
from daskdedup.engine.scan import Scan
from daskdedup.engine.shuffle.pages import Pages
from daskdedup.engine.shuffle.routing import Sending
from daskdedup.engine.step import Step
from daskdedup.engine.values import comparable, unite
from daskdedup.files.tables import TEXTS
from daskdedup.inputs.scores import Census, Spelling
from daskdedup.methods.documents import ROW_BITS

SAMPLED = 16  # scores of each partition
RANGE_ROWS = 2**19
MAX_RANGES = 2**13  # every partition is sorted together with all the cuts
NO_SCORES = pa.table({"document": pa.array([], pa.uint64()), "value": pa.nulls(0)})


def rank(graph: Graph, step: Step) -> list[Task]:
    """For each partition the `Pages` of `[document, rank]`. No two ranks are equal."""
    name, columns = step.name, step.score_column.path[:1] if step.score_column else step.text.inputs
    ranges = min(graph.partitions, graph.source.rows // RANGE_ROWS + 1, MAX_RANGES)
    scans = graph.scans(f"{name}: read scores", columns, through=graph.shaping(columns, step))
    sent = graph.send(f"{name}-scores", (call(_scores, scan, step) for scan in scans))
    scores = sent.by_sender()
    spelling = graph.append(f"{name}-spelling", call(_spelling, sent.notes()))
    samples = graph.listed(f"{name}-sample", (call(_sample, each, spelling) for each in scores))
    cuts = graph.append(f"{name}-cuts", call(_cuts, step, ranges, samples))
    routes = (call(_route, each, spelling, step, cuts) for each in scores)
    routed = graph.send(f"{name}-route", routes)
    sorts = (call(_sort, each, step, i) for i, each in enumerate(routed.by_partition(ranges)))
    return graph.send(f"{name}-rank", sorts).by_partition(graph.partitions)


def _scores(scan: Scan, step: Step) -> Sending:
    census = Census()
    for remains in scan:
        if not step.score_column:
            with remains.locating_errors():
                values = pc.utf8_length(step.text.documents(remains.table).texts)
        elif (values := comparable(step.score_column.get(remains.table))).type in TEXTS:
            origin = remains.batch.origin
            place = f"{origin.path or origin.name}: keep's column {str(step.score_column)!r}"
            census |= Census.of(values, place, typed=not origin.format or origin.format.has_types)
        yield pa.table({"address": remains.numbers, "document": remains.numbers, "value": values})
    return census


def _spelling(censuses: list[Census]) -> str:
    return reduce(or_, censuses).spelling().value


def _table(scores: Pages, spelling: str = "text") -> pa.Table:
    table = unite([NO_SCORES, *(each.drop_columns("address") for each in scores)])
    if table["value"].type not in TEXTS:
        return table
    return table.set_column(1, "value", Spelling(spelling).parse(table["value"]))


def _order(step: Step, scores: pa.Table) -> NDArray[np.intp]:
    assert step.ranking
    direction = "descending" if step.ranking.descending else "ascending"
    order = pc.sort_indices(scores, [("value", direction), ("document", "ascending")])
    return np.asarray(order).astype(np.intp)


def _spread(rows: int, count: int) -> NDArray[np.intp]:
    """The rows that divide so many into `count + 1` even parts."""
    return np.arange(1, count + 1 if rows else 1) * rows // (count + 1)


def _sample(scores: Pages, spelling: str) -> pa.Table:
    table = _table(scores, spelling)
    return table.take(_spread(len(table), SAMPLED))


def _cuts(step: Step, ranges: int, samples: list[pa.Table]) -> pa.Table:
    sample = unite(samples)
    return sample.take(_order(step, sample)[_spread(len(sample), ranges - 1)])


def _route(scores: Pages, spelling: str, step: Step, cuts: pa.Table) -> Sending:
    table = _table(scores, spelling)
    order = _order(step, unite([table, cuts]))
    is_cut = order >= len(table)
    addresses = is_cut.cumsum(dtype=np.uint64)[~is_cut] << np.uint64(ROW_BITS)
    yield table.take(order[~is_cut]).add_column(0, "address", [addresses])


def _sort(scores: Pages, step: Step, number: int) -> Sending:
    table = _table(scores)
    documents = table["document"].to_numpy()[_order(step, table)]
    ranks = np.arange(len(documents), dtype=np.uint64) + np.uint64(number << ROW_BITS)
    yield np.column_stack([documents, ranks])
