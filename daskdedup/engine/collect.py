"""Brings values of some documents to the tasks that need them, such as their scores or their ids.

A request is a row `[document, address]`, sent to the document's partition. One pass answers them
all, with tables of `address`, `document` and `value`, which are shuffled by address. To reach a
partition, the address is the number of a document there.
"""

from collections.abc import Callable, Collection, Sequence

import numpy as np
import pyarrow as pa

from _daskdedup.keys.rows import run_starts, sort_rows
from daskdedup.engine.builder import call
from daskdedup.engine.graph import Graph
from daskdedup.engine.scan import Remains, Scan
from daskdedup.engine.shuffle.pages import BLOCK_BYTES, Pages
from daskdedup.engine.shuffle.routing import Sending, Shuffle
from daskdedup.engine.step import Step
from daskdedup.methods.documents import Rows, rows_about

Values = Callable[[Step, Remains], pa.Array | pa.ChunkedArray]  # one for each row


def request(documents: Rows, addresses: Rows | int) -> Rows:
    rows = np.empty((len(documents), 2), np.uint64)
    rows[:, 0], rows[:, 1] = documents, addresses
    return distinct(rows)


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
    requests: Shuffle | None,
) -> Shuffle:
    """Answer `requests` from these `columns`. With none, each partition sends all its values."""
    through = graph.shaping(columns, before=step)
    scans = graph.scans(f"{step.name}: read {name}", columns, through=through)
    asked: Sequence[object] = requests.by_partition(len(scans)) if requests else [None] * len(scans)
    answers = (call(_answer, *each, step, values) for each in zip(asked, scans, strict=True))
    return graph.send(f"{step.name}-{name}", answers)


def _answer(asked: Pages | None, scan: Scan, step: Step, values: Values) -> Sending:
    requests = None if asked is None else distinct(asked.rows())
    if requests is not None and not len(requests):
        scan.stage.advance(scan.number)
        return
    answered = 0
    for remains in scan:
        if requests is None:
            rows, addresses = np.arange(len(remains.rows)), remains.numbers
        else:
            rows, found = rows_about(remains.numbers, requests)
            addresses = np.ascontiguousarray(found[:, 1])
        wanted, repeats = np.unique(rows, return_inverse=True)
        remains = remains.select(wanted)
        table = pa.table({"document": remains.numbers, "value": values(step, remains)})
        most = max(1, BLOCK_BYTES * len(table) // max(table.nbytes, 1))  # one may go to many
        for start in range(0, len(rows), most):
            part = slice(start, start + most)
            yield table.take(repeats[part]).add_column(0, "address", [addresses[part]])
        answered += len(rows)
    if requests is not None and answered < len(requests):
        raise scan.changed()
