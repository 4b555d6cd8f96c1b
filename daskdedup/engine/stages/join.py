"""Brings values of some documents, such as their ids or shingles, to the tasks that need them.

A request is a row `[document, address]`, which is sent to the document's partition. One pass over
the corpus answers all requests. The answers are tables of `address`, `document` and `value`, or
`Lists` with the address and the document as their keys, and are shuffled by address. To reach a
partition, an address is the number of a document in that partition.
"""

from collections.abc import Callable, Collection, Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from dask.task_spec import Task
from numpy.typing import NDArray

from _daskdedup.keys.rows import run_starts, sort_rows
from _daskdedup.keys.sorted_keys import look_up
from daskdedup.engine.graph.builder import call
from daskdedup.engine.graph.routing import Sending, Shuffle
from daskdedup.engine.progress import Tracker
from daskdedup.engine.scan.batches import Scan
from daskdedup.engine.scan.filtered import FilteredBatch
from daskdedup.engine.scan.passes import JobGraph
from daskdedup.engine.shuffle.blocks import Block, detached
from daskdedup.engine.shuffle.pages import Pages
from daskdedup.engine.step import Against, Step
from daskdedup.methods.core.documents import ROW_BITS, Rows, rows_about
from daskdedup.methods.core.joined import Joined
from daskdedup.methods.core.lists import LIST, Lists
from daskdedup.methods.core.references import REFERENCE
from daskdedup.methods.core.stages import Blocks, Values
from daskdedup.stored.index import Index

# Gives a value for each row of a batch, as a step reads it, with some number of threads.
BatchValues = Callable[[Step, FilteredBatch, int], pa.Array | pa.ChunkedArray]
# Batches of documents: their numbers, and their values.
Found = Iterator[tuple[Rows, pa.Array | pa.ChunkedArray]]
# For each partition's number, a task to nest. It gives a function from the partition's requests to
# what is `Found` for them, which includes all the documents that were asked for.
Providers = dict[int, Task]


def fetch(graph: JobGraph, name: str, requests: Shuffle, providers: Providers) -> Shuffle:
    """Add the tasks that answer a join's `requests`, and return the shuffle of the answers.

    A request is a row `[document, address]`. `providers` has a task for each partition, which reads
    the values of its documents. Each value is sent to the address in its request.
    """
    partitions = sorted(providers)
    asked = zip(partitions, requests.by_partition(partitions), strict=True)
    answers = (call(_answer, pages, providers[number], number) for number, pages in asked)
    return Shuffle.of(graph, name, answers)


def document_values(graph: JobGraph, step: Step, values: Values) -> Providers:
    """The tasks that compute a method's `values` for a join, by partition number.

    They cover the corpus and the one in `against`. For an index, they read what it has stored.
    """
    of_batch = call(partial, _of_documents, values)
    providers = from_corpus(graph, step, "candidates", of_batch, step.inputs)
    if against := step.other.against:
        providers |= from_against(graph, against, "candidates", of_batch, against.step.inputs)
    return providers | from_indexes(step.other.indexes, "summary")


def from_corpus(
    graph: JobGraph, step: Step, name: str, values: BatchValues | Task, columns: Collection[str]
) -> Providers:
    """The tasks that compute `values` from `columns` of the corpus, by partition number.

    `name` is what the progress bar calls the values.
    """
    through = graph.decisions_that_shape(columns)
    scans = graph.scans(
        f"{step.name}: read {name}", columns, through=through, validated=step.inputs
    )
    return _from_scans(scans, step, values, 0)


def from_against(
    graph: JobGraph, against: Against, name: str, values: BatchValues | Task, columns: Iterable[str]
) -> Providers:
    scans = graph.scans_against(f"{against.step.name}: read {name}", against, columns)
    return _from_scans(scans, against.step, values, REFERENCE >> ROW_BITS)


def from_indexes(
    indexes: Iterable[Index], column: str, kind: pa.DataType | None = None
) -> Providers:
    """The tasks that read a stored `column` of the indexes for a join, by partition number.

    The values are cast to `kind`, if that is given.
    """
    return {
        partition: call(partial, _read_index, part, column, kind)
        for index in indexes
        for partition, part in index.by_partition().items()
    }


def distinct(rows: Rows) -> Rows:
    """The distinct rows, sorted."""
    rows = sort_rows(rows)
    return rows[run_starts(rows, rows.shape[1])]


def ask(received: Pages, request: Callable[..., Rows], *extra: Any) -> Sending:
    yield distinct(request(received.sorted_blocks(), *extra))


def send_on(asked: Pages, earlier: Pages) -> Sending:
    """Answer requests `[earlier address, document, address, order]` from `earlier` answers."""
    if not len(requests := asked.rows()):
        return
    requests = sort_rows(requests)
    for block in earlier.holding(requests[:, 0]):
        found = look_up(requests, np.ascontiguousarray(block.keys), 2)
        wanted = requests[found[found >= 0]]
        yield detached(block[found >= 0].with_keys(wanted[:, 2], wanted[:, 3]))


def combine(
    received: Pages,
    answers: Pages,
    extra: Any,
    function: Callable[[Blocks, Iterator[Joined], Any], Iterator[Rows]],
    tracker: Tracker,
    number: int,
) -> Sending:
    def joined() -> Iterator[Joined]:
        for block in tracker.reading(number, answers.sorted_blocks(), answers.nbytes):
            if isinstance(block, Lists):
                yield Joined(block.keys[:, 0], block.keys[:, 1], block)
            else:
                yield Joined(
                    block["address"].to_numpy(), block["document"].to_numpy(), block["value"]
                )

    yield from function(received.sorted_blocks(), joined(), extra)
    tracker.advance(number)


def _from_scans(scans: list[Task], step: Step, values: BatchValues | Task, first: int) -> Providers:
    return {
        number: call(partial, _read_scan, scan, step.for_tasks, values)
        for number, scan in enumerate(scans, first)
    }


def _of_documents(
    values: Values, step: Step, batch: FilteredBatch, threads: int
) -> pa.Array | pa.ChunkedArray:
    return values(batch.documents(step), threads)


def _read_scan(scan: Scan, step: Step, values: BatchValues, requests: Rows) -> Found:
    if not len(requests):
        scan.skip()
        return
    answered = 0
    for batch in scan:
        rows, _ = rows_about(batch.numbers, requests)
        batch = batch.select(np.flatnonzero(np.bincount(rows)))
        yield batch.numbers, values(step, batch, scan.threads)
        answered += len(rows)
    if answered < len(requests):
        raise scan.changed()


def _read_index(index: Index, column: str, kind: pa.DataType | None, requests: Rows) -> Found:
    for documents, values in index.documents(column, requests[:, 0]):
        yield documents, values.cast(kind) if kind else values


def _answer(asked: Pages, provide: Callable[[Rows], Found], partition: int) -> Sending:
    own = asked.between((0, partition << ROW_BITS), (0, (partition + 1) << ROW_BITS))
    requests = distinct(own.rows())
    for documents, values in provide(requests):
        rows, found = rows_about(documents, requests)
        yield from _blocks(documents, values, rows, found[:, 1], asked.block_bytes)


def _blocks(
    documents: Rows,
    values: pa.Array | pa.ChunkedArray,
    rows: NDArray[np.intp],
    addresses: Rows,
    block_bytes: int,
) -> Iterator[Block]:
    """Yield a join's answers, in blocks of about `block_bytes`.

    Answer i sends `documents[rows[i]]` and `values[rows[i]]` to `addresses[i]`. One value may go to
    very many addresses.
    """
    at_once = max(1, block_bytes * len(values) // max(values.nbytes + documents.nbytes, 1))
    for start in range(0, len(rows), at_once):
        part, to = rows[start : start + at_once], addresses[start : start + at_once].copy()
        if values.type == LIST:
            yield Lists.of(values)[part].with_keys(to, documents[part])
        else:
            yield pa.table({"address": to, "document": documents[part], "value": values.take(part)})
