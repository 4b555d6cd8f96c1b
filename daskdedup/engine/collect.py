"""Brings values of some documents to the tasks that need them, such as their scores or their ids.

A request is a row `[document, destination]`, sent to the document's partition. One pass answers
them all, with tables of `document` and `value`.
"""

from collections.abc import Callable, Collection, Sequence

import numpy as np
import pyarrow as pa

from _daskdedup.keys.rows import run_starts, sort_rows
from daskdedup.engine.graph import Graph, Shuffled, call
from daskdedup.engine.numbering import partitions_of
from daskdedup.engine.scan import Remains, Scan
from daskdedup.engine.shuffle import Sending
from daskdedup.engine.shuffle.blocks import Block, Delivery
from daskdedup.engine.step import Step
from daskdedup.methods.documents import Rows, rows_about

Values = Callable[[Step, Remains], pa.Array | pa.ChunkedArray]  # one for each row


def request(documents: Rows, destinations: Rows | int, partitions: int) -> Block:
    rows = np.empty((len(documents), 2), np.uint64)
    rows[:, 0], rows[:, 1] = documents, destinations
    rows = distinct(rows)
    return Block.of_rows(rows, partitions_of(rows[:, 0]), partitions)


def distinct(rows: Rows) -> Rows:
    """Sorted."""
    rows = sort_rows(rows)
    return rows[run_starts(rows, rows.shape[1])]


def collect(
    graph: Graph,
    step: Step,
    name: str,
    values: Values,
    columns: Collection[str],
    requests: Shuffled | None,
    width: int,
) -> Shuffled:
    """Answer `requests` from these `columns`. With none, each partition gets all its own values."""
    through = graph.shaping(columns, before=step)
    scans = graph.scans(f"{step.name}: read {name}", columns, through=through)
    asked: Sequence[object] = requests.deliveries if requests else [None] * len(scans)
    answers = (call(_answer, *each, step, values, width) for each in zip(asked, scans, strict=True))
    return graph.shuffle(f"{step.name}-{name}", width, answers)


def _answer(asked: Delivery | None, scan: Scan, step: Step, values: Values, width: int) -> Sending:
    requests = None if asked is None else distinct(asked.rows())
    if requests is not None and not len(requests):
        scan.stage.advance(scan.number)
        return
    answered = 0
    for remains in scan:
        if requests is None:
            rows, destinations = np.arange(len(remains.rows)), partitions_of(remains.numbers)
        else:
            rows, found = rows_about(remains.numbers, requests)
            destinations = found[:, 1].astype(np.intp)
        wanted, repeats = np.unique(rows, return_inverse=True)
        remains = remains.select(wanted)
        table = pa.table({"document": remains.numbers, "value": values(step, remains)})
        yield Block.of_table(table, destinations, width, repeats)
        answered += len(rows)
    if requests is not None and answered < len(requests):
        raise scan.changed()
