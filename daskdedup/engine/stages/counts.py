"""Adds up how many input rows each kept row stands for, for the option `count_column`.

A row starts with its weight, which is 1 unless the input has the column. In each step that keeps
one document of a cluster, every removed row sends its count to its survivor. That needs only the
verdicts, and no text.
"""

from dataclasses import dataclass

import numpy as np
from dask.task_spec import Task
from numpy.typing import NDArray

from daskdedup.engine.graph.builder import call
from daskdedup.engine.graph.routing import Sending, Shuffle
from daskdedup.engine.scan.batches import Scan
from daskdedup.engine.scan.filtered import FilteredBatch
from daskdedup.engine.scan.passes import JobGraph
from daskdedup.engine.scan.verdicts import Verdicts
from daskdedup.engine.shuffle.pages import Pages
from daskdedup.inputs.weights import weights_of
from daskdedup.methods.core.documents import ROW_BITS, Rows
from daskdedup.methods.core.references import REFERENCE

Counts = NDArray[np.int64]


@dataclass(frozen=True)
class Sums:
    """A sum for each document of one partition, from stored rows `[document, count]`."""

    by_row: Counts  # ends in a 0, which stands for all later rows

    @classmethod
    def of(cls, *stored: Pages) -> "Sums":
        sums = np.zeros(1, np.int64)
        for block in (block for pages in stored for block in pages):
            rows = _rows(block[:, 0])
            sums = np.pad(sums, (0, max(rows.max() + 2 - len(sums), 0)))
            np.add.at(sums, rows, block[:, 1].view(np.int64))
        return cls(sums)

    def __getitem__(self, documents: Rows) -> Counts:
        return self.by_row.take(_rows(documents), mode="clip")


def received_counts(graph: JobGraph, column: str) -> list[Task]:
    """Add the tasks that send the count of each removed row to its survivor, step by step.

    Returns a task to nest for each partition, which gives the `Sums` that its rows receive.
    """
    steps = [each for each in graph.decisions if each.step.has_survivors]
    weights: list[list[Task]] = []
    if steps and column in graph.source.schema.names:
        scans = graph.after_decisions(graph.scans("read the counts", [column], through=()))
        tasks = (call(_extra_weights, scan, column) for scan in scans)
        weights.append(Shuffle.of(graph, "weights", tasks).by_sender())
    received: list[list[Task]] = []
    for decision in steps:
        parts = zip(decision.verdicts, *weights, *received, strict=True)
        sent = Shuffle.of(graph, f"{decision.step.name}-counts", (call(_send, *p) for p in parts))
        received.append(sent.by_partition(graph.partitions))
    return [call(Sums.of, *(each[i] for each in received)) for i in range(graph.partitions)]


def weights_in(batch: FilteredBatch, column: str) -> Counts:
    """The weight of each row of a batch as it was read."""
    table = batch.batch.table
    if column not in table.column_names:
        return np.ones(len(table), np.int64)
    with batch.as_read.locating_errors():
        return weights_of(table[column], column)


def _extra_weights(scan: Scan, column: str) -> Sending:
    """Yield `[document, its weight - 1]` for the documents whose weight is not 1."""
    for batch in scan:
        extra = weights_in(batch, column) - 1
        yield np.column_stack([batch.numbers, extra.view(np.uint64)])[extra != 0]


def _send(verdicts: Verdicts, *extra: Pages) -> Sending:
    """Yield `[survivor, count]` for the survivors of a partition's removed documents.

    A document counts 1, plus its sum in `extra`: the rest of its weight, and the counts that it has
    received in earlier steps.
    """
    documents, survivors = verdicts.pages.rows().T[:2] if verdicts.pages.nbytes else _NONE
    moves = (documents != survivors) & (survivors < REFERENCE)
    distinct, places = np.unique(survivors[moves], return_inverse=True)
    counts = np.zeros(len(distinct), np.int64)
    np.add.at(counts, places, 1 + Sums.of(*extra)[documents[moves]])
    yield np.column_stack([distinct, counts.view(np.uint64)])


def _rows(documents: Rows) -> NDArray[np.intp]:
    return (documents % np.uint64(2**ROW_BITS)).astype(np.intp)


_NONE = np.empty((2, 0), np.uint64)
