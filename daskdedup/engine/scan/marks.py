"""Adds the columns of `mark`, and brings back the rows that a step has only marked.

The steps after one with `mark` see just what they would see without it. So they decide the same.
"""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from daskdedup.engine.scan.filtered import AppliedStep, FilteredBatch
from daskdedup.engine.scan.numbering import Numbering
from daskdedup.inputs.values import plain, texts_of, unite


def marks_of(applied: AppliedStep, numbering: Numbering | None) -> dict[str, pa.ChunkedArray]:
    """The columns that a step adds, with a value for each row that reached it."""
    outcome, columns = applied.outcome, {}
    marks: dict[str, Any] = {"keep": outcome.keep, "text": outcome.text} | outcome.marks
    for mark, column in applied.step.added.items():
        values = _survivor_ids(applied) if mark == "survivor" else marks[mark]
        if mark == "component" and numbering:
            values = numbering.positions(values)
        chunked = isinstance(values, pa.ChunkedArray)
        columns[column.name] = values if chunked else pa.chunked_array([values])
    return columns


def with_marked_rows(batch: FilteredBatch) -> FilteredBatch:
    """The rows of a batch for the output, with those that some step has only marked for removal.

    A row that did not reach a step gets True in that step's `keep`, and null in its other marks.
    """
    start = next(i for i, each in enumerate(batch.applied) if each.step.mark)
    table, numbers = batch.applied[start].table, batch.applied[start].documents.numbers
    stays = np.ones(len(numbers), np.bool_)
    for applied in batch.applied[start:]:
        step, places = applied.step, numbers.searchsorted(applied.documents.numbers)
        reached = np.bincount(places, minlength=len(numbers)) > 0
        picks = pa.array(reached.cumsum() - 1, mask=~reached)
        for name, values in applied.marks.items():
            values = values if reached.all() else values.take(picks)
            is_keep = name == f"{step.name}_keep"
            table = table.append_column(name, values.fill_null(True) if is_keep else values)
        if step.edits:
            column, cut = step.reader.content.columns[0], applied.outcome.text
            assert cut is not None
            table = column.put(table, pc.coalesce(cut.take(picks), texts_of(column, table)))
        if not step.mark:
            stays[places] = applied.outcome.keep
    rows = (numbers - np.uint64(batch.first)).astype(np.intp)
    return batch._replace(table=table, rows=rows).select(stays)


def _survivor_ids(applied: AppliedStep) -> pa.ChunkedArray:
    """For each document, the `id_column` value of its match, or its own if it has no match."""
    assert applied.step.id_column
    own, matches = plain(applied.step.id_column.get(applied.table)), applied.matches()
    picks = np.arange(len(own))
    picks[matches.rows] = len(own) + np.arange(len(matches.rows))
    ids = own, applied.ids.find(matches.documents)
    return unite(pa.table({"id": each}) for each in ids)["id"].take(picks)
