"""The pass that applies every verdict, writes the rows, and counts."""

from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import reduce
from itertools import chain
from operator import add, or_
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa
from dask.task_spec import Task

from daskdedup.engine.graph.builder import call
from daskdedup.engine.output import breakdown
from daskdedup.engine.output.breakdown import Breakdown, added_up
from daskdedup.engine.output.counted import CountedBatch
from daskdedup.engine.output.destination import Destination
from daskdedup.engine.output.explanations import with_explanations
from daskdedup.engine.output.flows import flows_of
from daskdedup.engine.output.tallies import StepTally, examples_of
from daskdedup.engine.scan.batches import Scan
from daskdedup.engine.scan.filtered import FilteredBatch
from daskdedup.engine.scan.numbering import Numbering, Segment
from daskdedup.engine.scan.passes import JobGraph
from daskdedup.engine.stages.counts import Sums, received_counts
from daskdedup.engine.stages.sign import Statistics
from daskdedup.engine.step import Step
from daskdedup.files.commit.staging import Staged
from daskdedup.files.tables import select_rows
from daskdedup.files.write.output import Output
from daskdedup.files.write.writer import with_rows
from daskdedup.inputs.row_text import RowText


class Accounts(NamedTuple):
    """How the last pass accounts for the rows, besides counting them."""

    text: RowText | None = None  # the columns whose bytes it counts
    count_column: str | None = None
    breakdowns: tuple[Breakdown, ...] = ()

    @property
    def inputs(self) -> list[str]:
        """The top-level columns that it reads, if the input has them."""
        names = [each.column.path[0] for each in self.breakdowns]
        return [
            *names,
            *(self.text.inputs if self.text else ()),
            *filter(None, [self.count_column]),
        ]


@dataclass(frozen=True, kw_only=True)
class Products:
    """What the last pass is to make besides its counts: rows, explanations and examples."""

    accounts: Accounts = Accounts()
    kept: Destination[Output] | None = None
    columns: Sequence[str] | None = None  # of the kept rows, or None for all
    removed: Destination[Output] | None = None
    explain: bool = False
    examples: bool = False


class StepResult(NamedTuple):
    """What a finished job knows of one step, for the summary and the report."""

    step: Step
    statistics: Statistics
    finished: float  # the time at which its verdicts were ready
    tally: StepTally
    reused: int  # the documents that this run did not have to sign
    sent: Any  # what its plan sent to the client, or None


@dataclass(frozen=True)
class Written:
    """The tallies and files that the last pass made for some consecutive partitions.

    `a | b` combines two of them.
    """

    tallies: list[StepTally]  # of each step
    kept: list[Staged]
    removed: list[Staged]
    rows: int
    segments: list[list[Segment]]  # of each partition
    counts: Counter[str]  # the sums of `count_column`: "count_in" and "count_out"
    breakdowns: Sequence[pa.Table] = ()  # the sums for each. `|` drops them, as they may be large

    def __or__(self, other: Self) -> Self:
        tallies = list(map(or_, self.tallies, other.tallies))
        rest = (
            (each.kept, each.removed, each.rows, each.segments, each.counts)
            for each in (self, other)
        )
        return type(self)(tallies, *map(add, *rest))


class LastPass:
    """The tasks that apply all verdicts, count, and write the rows.

    Making one adds them to `graph`. The caller then computes the tasks in the attribute `wanted`,
    and passes their values to `results`. The last of those values has the `Largest` of each
    breakdown.
    """

    def __init__(self, graph: JobGraph, products: Products) -> None:
        self.graph = graph
        writes = bool(products.kept or products.removed)
        name = "write" if writes else "count"
        columns = None if products.removed else products.columns if writes else ()
        if columns is not None:
            columns = [*columns, *products.accounts.inputs, *["id"] * products.examples]
        # A task needs a step's statistics only to tell which file a match lies in.
        names_matches = products.explain or len(graph.source.origins) > 1
        statistics = [
            each.signing.statistics
            if each.signing and (names_matches or each.step.references)
            else None
            for each in graph.decisions
        ]
        scans = graph.scans(name, columns, for_output=True)
        counts: Sequence[Task | None] = [None] * len(scans)
        if column := products.accounts.count_column:
            counts = received_counts(graph, column)
        parts = zip(scans, counts, strict=True)
        written = graph.add(name, (call(_write, *each, products, *statistics) for each in parts))
        total = graph.reduce(f"{name}-total", _total, written)
        largest = [
            breakdown.add_to(graph, (call(_sums, each, i) for each in written))
            for i in range(len(products.accounts.breakdowns))
        ]
        signed = [[d.signing.statistics, d.finished] for d in graph.decisions if d.signing]
        sent = [each.for_client for each in graph.decisions if each.for_client]
        self.wanted = [total, signed, sent, largest]

    def results(self, values: Sequence[Any]) -> tuple[Written, list[StepResult]]:
        written, signed, sent, results = values[0], iter(values[1]), iter(values[2]), []
        for decision, tally in zip(self.graph.decisions, written.tallies, strict=True):
            if decision.signing:
                statistics, finished = next(signed)
            else:  # a look-up, whose input only this pass has counted
                documents, finished = tally.general.counts["documents_in"], 0
                statistics = Statistics(documents, Numbering(chain(*written.segments)))
            reused = statistics.documents - statistics.signed[self.graph.store.run]
            value = next(sent) if decision.for_client else None
            results.append(StepResult(decision.step, statistics, finished, tally, reused, value))
        written = replace(written, kept=with_rows(written.kept), removed=with_rows(written.removed))
        return written, results


def _write(
    scan: Scan, received: Sums | None, products: Products, *statistics: Statistics | None
) -> Written:
    numberings = [each.numbering if each else None for each in statistics]
    accounts = products.accounts
    tallies, rows, counts = [StepTally() for _ in scan.steps], 0, Counter[str]()
    sums: list[list[pa.Table]] = [[] for _ in accounts.breakdowns]
    with ExitStack() as stack:
        kept, removed = (
            each and stack.enter_context(each.writer.writer())
            for each in (products.kept, products.removed)
        )
        for batch in scan:
            rows += len(batch.rows)
            table, columns = batch.table, products.columns
            sizes, flows = flows_of(batch, accounts.text)
            for i, flow in enumerate(flows):
                tallies[i] |= StepTally.of(batch.applied[i:], flow, numberings[i])
                if products.examples:
                    tallies[i] |= StepTally(examples=examples_of(batch.applied[i], accounts.text))
            for tables, each in zip(sums, accounts.breakdowns, strict=True):
                tables.append(each.sums(batch, sizes, flows))
            if received and (name := accounts.count_column):
                counted = CountedBatch.of(batch, name, received, flows)
                table, columns = counted.table, columns and list(dict.fromkeys([*columns, name]))
                counts.update(counted.totals)
                tallies = list(map(or_, tallies, counted.tallies))
            if kept:
                kept.write(replace(batch.batch, table=table.select(columns) if columns else table))
            if removed:
                table = _removed_rows(batch)
                if products.explain:
                    table = with_explanations(table, batch.applied, numberings)
                removed.write(replace(batch.batch, table=table))
    files = kept.files if kept else [], removed.files if removed else []
    return Written(tallies, *files, rows, [scan.segments], counts, list(map(added_up, sums)))


def _sums(written: Written, breakdown: int) -> pa.Table:
    return written.breakdowns[breakdown]


def _removed_rows(batch: FilteredBatch) -> pa.Table:
    table = batch.batch.table
    return select_rows(table, np.delete(np.arange(len(table)), batch.rows))


def _total(*parts: Written) -> Written:
    return reduce(or_, parts)
