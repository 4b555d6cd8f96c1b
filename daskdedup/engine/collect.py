"""Brings values of some documents to the tasks that need them: scores, ids or shingles.

A request is a row `[document, address]`, sent to the document's partition. One pass answers them
all, with tables of `address`, `document` and `value`, or with `Lists` that have the first two as
their keys. Those are shuffled by address. To reach a partition, the address is the number of a
document there.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import partial

import numpy as np
import pyarrow as pa
from dask.task_spec import Task
from numpy.typing import NDArray

from _daskdedup.keys.rows import run_starts, sort_rows
from daskdedup.engine.builder import call
from daskdedup.engine.graph import Graph
from daskdedup.engine.scan import Remains, Scan
from daskdedup.engine.shuffle.blocks import Block
from daskdedup.engine.shuffle.pages import BLOCK_BYTES, Pages
from daskdedup.engine.shuffle.routing import Sending, Shuffle
from daskdedup.engine.step import Step
from daskdedup.methods.documents import ROW_BITS, Rows, rows_about
from daskdedup.methods.lists import LIST, Lists

Values = Callable[[Step, Remains, int], pa.Array | pa.ChunkedArray]  # of each row, on some threads
Answerer = dict[int, Task]  # for each partition, a task that gives a function of its requests


def request(documents: Rows, addresses: Rows | int) -> Rows:
    rows = np.empty((len(documents), 2), np.uint64)
    rows[:, 0], rows[:, 1] = documents, addresses
    return distinct(rows)


def distinct(rows: Rows) -> Rows:
    """Sorted."""
    rows = sort_rows(rows)
    return rows[run_starts(rows, rows.shape[1])]


def collect(
    graph: Graph, name: str, requests: Shuffle | None, answerers: Iterable[Answerer]
) -> Shuffle:
    """Answer the `requests` for the answerers' partitions. With none, each sends all its values."""
    tasks = {partition: task for each in answerers for partition, task in each.items()}
    partitions = sorted(tasks)
    asked: Sequence[object] = requests.by_partition(partitions) if requests else [None] * len(tasks)
    answers = (call(_ask, a, tasks[p], p) for p, a in zip(partitions, asked, strict=True))
    return graph.send(name, answers)


def own_values(
    graph: Graph,
    step: Step,
    name: str,
    values: Values,
    columns: Collection[str],
    signed: bool = True,
) -> Answerer:
    """Answers from these `columns` of the step's input, once that is `signed` or before."""
    through = graph.shaping(columns, before=step)
    stage, read = f"{step.name}: read {name}", step.inputs if signed else ()
    return scanned(graph.scans(stage, columns, through=through, signed=read), step, values)


def scanned(scans: Iterable[Task], step: Step, values: Values, first: int = 0) -> Answerer:
    return {i: call(partial, _from_scan, scan, step, values) for i, scan in enumerate(scans, first)}


def answers(
    documents: Rows, values: pa.Array | pa.ChunkedArray, rows: NDArray[np.intp], addresses: Rows
) -> Iterator[Block]:
    """Each of `rows` goes to its address. One may go to many, so they come in bounded blocks."""
    most = max(1, BLOCK_BYTES * len(values) // max(values.nbytes + documents.nbytes, 1))
    for start in range(0, len(rows), most):
        part, to = rows[start : start + most], addresses[start : start + most].copy()
        if values.type == LIST:
            yield Lists.of(values)[part].with_keys(to, documents[part])
        else:
            yield pa.table({"address": to, "document": documents[part], "value": values.take(part)})


def _ask(asked: Pages | None, answer: Callable[[Rows | None], Sending], partition: int) -> Sending:
    if asked is None:
        return answer(None)
    own = asked.between((0, partition << ROW_BITS), (0, (partition + 1) << ROW_BITS))
    return answer(distinct(own.rows()))


def _from_scan(scan: Scan, step: Step, values: Values, requests: Rows | None) -> Sending:
    if requests is not None and not len(requests):
        scan.stage.advance(scan.number)
        return
    answered = 0
    for remains in scan:
        if requests is None:
            rows, addresses = np.arange(len(remains.rows)), remains.numbers
        else:
            rows, found = rows_about(remains.numbers, requests)
            addresses = found[:, 1]
        wanted, repeats = np.unique(rows, return_inverse=True)
        remains = remains.select(wanted)
        yield from answers(remains.numbers, values(step, remains, scan.threads), repeats, addresses)
        answered += len(rows)
    if requests is not None and answered < len(requests):
        raise scan.changed()
