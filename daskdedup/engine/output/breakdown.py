"""Counts what each step removed for each value of a column, for the option `breakdown`.

The last pass adds up each partition's rows by value. A shuffle then brings the sums of one value
together, so the result is exact however many values there are, and no task holds them all.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from dask.task_spec import Task, TaskRef
from numpy.typing import NDArray

from _daskdedup.hashing.digests import xxh128
from daskdedup.engine.graph.builder import call
from daskdedup.engine.graph.routing import Sending, Shuffle
from daskdedup.engine.output.flows import Flow, Sizes
from daskdedup.engine.scan.filtered import FilteredBatch
from daskdedup.engine.scan.passes import JobGraph
from daskdedup.engine.shuffle.pages import Pages
from daskdedup.inputs.columns import Column
from daskdedup.inputs.values import as_strings, comparable, plain_type, texts_of
from daskdedup.methods.url import hosts

LARGEST = 100  # values that get a row of their own
REST = "(the rest)"
VALUE_CHARS = 200  # of a longer value, only so much is shown
KEYS = ["hash", "value"]  # the columns of a table of sums that come before the sums
ROW_BYTES = 64  # about as much as a row of such a table takes


@dataclass(frozen=True)
class Breakdown:
    """One value of the option: a column, or the hosts of the URLs in a column."""

    name: str  # as the user gave it
    column: Column
    by_host: bool

    def sums(self, batch: FilteredBatch, sizes: Sizes, flows: Sequence[Flow]) -> pa.Table:
        """For each value in a batch: its documents and bytes, and those that each step removed."""
        values = self._values(batch).dictionary_encode(null_encoding="encode")
        codes, distinct = np.asarray(values.indices, np.intp), values.dictionary

        def total(rows: Any, amounts: NDArray[Any] | None = None) -> Sizes:
            return np.bincount(codes[rows], amounts, len(distinct)).astype(np.int64)

        sums = [total(slice(None)), total(slice(None), sizes)]
        for flow in flows:
            sums += total(flow.rows[~flow.keep]), total(flow.rows, flow.bytes_in - flow.bytes_kept)
        keys = xxh128(distinct.fill_null(""))[:, 0].copy(), _shortened(distinct)
        return pa.table([*keys, *sums], [*KEYS, *map(str, range(len(sums)))])

    def rows(self, largest: "Largest") -> list[dict[str, Any]]:
        """The rows of the summary: one for each of the `largest` values, and one for the rest."""
        sums = _matrix(largest.table)
        rows = list(zip(map(self._as_json, largest.table["value"].to_pylist()), sums, strict=True))
        rest = largest.total - sums.sum(axis=0)
        return [_row(*each) for each in rows + [(REST, rest)] * bool(rest[0])]

    def _values(self, batch: FilteredBatch) -> pa.LargeStringArray:
        table = batch.batch.table
        if not self.by_host:
            return as_strings(comparable(self.column.get(table))).combine_chunks()
        with batch.as_read.locating_errors():
            return hosts(texts_of(self.column, table))

    def _as_json(self, value: str | None) -> Any:
        kind = plain_type(self.column.type)
        if value is None or not (pa.types.is_integer(kind) or pa.types.is_boolean(kind)):
            return value
        return pa.scalar(value).cast(kind).as_py()


class Largest(NamedTuple):
    """The sums of the values that have the most documents, and the total of all values."""

    table: pa.Table
    total: Sizes

    @classmethod
    def of(cls, table: pa.Table, total: Sizes) -> Self:
        order = [("0", "descending"), ("value", "ascending"), ("hash", "ascending")]
        return cls(table.take(pc.sort_indices(table, order)[:LARGEST]), total)


def added_up(tables: Iterable[pa.Table]) -> pa.Table:
    """Unite some tables of sums, with one row for each value."""
    table = pa.concat_tables(tables)
    sums = [(name, "sum") for name in table.column_names[len(KEYS) :]]
    return (
        table.group_by(KEYS, use_threads=False).aggregate(sums).rename_columns(table.schema.names)
    )


def add_to(graph: JobGraph, sums: Iterable[Task]) -> TaskRef:
    """Add the tasks that find the `Largest` values. `sums` gives each partition's table."""
    sent = Shuffle.of(graph, "breakdown", (call(_send, each) for each in sums))
    ranges = sent.by_key(graph.source.rows * ROW_BYTES)
    largest = graph.add("breakdown-largest", (call(_largest, each) for each in ranges))
    return graph.reduce("breakdown-total", _merge, largest)


def _send(sums: pa.Table) -> Sending:
    yield sums


def _largest(received: Pages) -> Largest | None:
    """Go through the sums in the order of their hashes, and hold only the largest."""
    largest, held = None, list[pa.Table]()
    for block in received.sorted_blocks():
        table = added_up([*held, block])
        complete = pc.not_equal(table["hash"], block["hash"][-1])
        largest = _merge(largest, _of(table.filter(complete)))
        held = [table.filter(pc.invert(complete))]
    return _merge(largest, *map(_of, held))


def _of(table: pa.Table) -> Largest:
    return Largest.of(table, _matrix(table).sum(axis=0))


def _merge(*parts: Largest | None) -> Largest | None:
    if not (found := [each for each in parts if each]):
        return None
    tables, totals = zip(*found, strict=True)
    return Largest.of(pa.concat_tables(tables), reduce(np.add, totals))


def _matrix(table: pa.Table) -> Sizes:
    return np.column_stack(table.columns[len(KEYS) :])


def _shortened(values: pa.LargeStringArray) -> pa.LargeStringArray:
    return pc.utf8_slice_codeunits(values, 0, VALUE_CHARS)


def _row(value: Any, sums: Sizes) -> dict[str, Any]:
    (documents, size), *steps = sums.reshape(-1, 2).tolist()
    return {
        "value": value,
        "documents_in": documents,
        "bytes_in": size,
        "documents_out": documents - sum(removed for removed, _ in steps),
        "bytes_out": size - sum(removed for _, removed in steps),
        "steps": [{"documents_removed": n, "bytes_removed": removed} for n, removed in steps],
    }
