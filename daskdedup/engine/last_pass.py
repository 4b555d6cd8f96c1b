"""The pass that applies every verdict, writes what is left, and counts."""

from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import reduce
from itertools import chain
from operator import add, or_
from typing import Any, NamedTuple, Self

import numpy as np

from daskdedup.engine.builder import call
from daskdedup.engine.explanations import by_input, explained
from daskdedup.engine.graph import Graph
from daskdedup.engine.keys import Statistics
from daskdedup.engine.numbering import Numbering, Segment
from daskdedup.engine.scan import Applied, Remains, Scan
from daskdedup.engine.step import Step
from daskdedup.files.output import Output
from daskdedup.files.staging import Staged
from daskdedup.files.tables import select_rows
from daskdedup.files.writer import with_rows
from daskdedup.methods.examples import Picker
from daskdedup.methods.outcome import Tally
from daskdedup.text.arrow import offsets_of


@dataclass(frozen=True, kw_only=True)
class Wanted:
    """What the pass is to make besides its counts."""

    kept: Output | None = None
    columns: Sequence[str] | None = None  # of the kept rows, or None for all
    removed: Output | None = None
    explain: bool = False
    examples: bool = False


class StepResult(NamedTuple):
    step: Step
    statistics: Statistics
    finished: float
    tally: Tally
    reused: int  # the documents that this run did not have to sign


@dataclass(frozen=True)
class Written:
    """What the pass did in some partitions. `a | b` adds two."""

    tallies: list[Tally]  # of each step
    kept: list[Staged]
    removed: list[Staged]
    rows: int
    segments: list[list[Segment]]  # of each partition

    def __or__(self, other: Self) -> Self:
        tallies = list(map(or_, self.tallies, other.tallies))
        rest = ((each.kept, each.removed, each.rows, each.segments) for each in (self, other))
        return type(self)(tallies, *map(add, *rest))


class LastPass:
    """Compute `wanted` in `graph.tasks`, and give the values to `results`."""

    def __init__(self, graph: Graph, wanted: Wanted) -> None:
        self.graph = graph
        writes = [output.folder for output in (wanted.kept, wanted.removed) if output]
        stage = "write" if writes else "count"
        graph.write_to(*writes)
        graph.depend_on(wanted.examples)
        columns = None if wanted.removed else wanted.columns if writes else ()
        if wanted.examples and columns is not None:
            columns = [*columns, "id"]
        signed = [[each.statistics, each.finished] for each in graph.decisions if each.statistics]
        traced = wanted.explain or len(graph.source.inputs) > 1
        statistics = [
            d.statistics if traced or d.step.has_references else None for d in graph.decisions
        ]
        tasks = (call(_write, scan, wanted, *statistics) for scan in graph.scans(stage, columns))
        total = graph.reduce(f"{stage}-total", _total, graph.add(stage, tasks))
        self.wanted = [total, signed]

    def results(self, values: Sequence[Any]) -> tuple[Written, list[StepResult]]:
        written, signed, results = values[0], iter(values[1]), []
        for decision, tally in zip(self.graph.decisions, written.tallies, strict=True):
            known, end = next(signed) if decision.statistics else (_unsigned(written, tally), 0.0)
            reused = known.documents - known.signed[self.graph.store.run]
            results.append(StepResult(decision.step, known, end, tally, reused))
        written = replace(written, kept=with_rows(written.kept), removed=with_rows(written.removed))
        return written, results


def _unsigned(written: Written, tally: Tally) -> Statistics:
    """The statistics of a lookup, which only this pass can tell."""
    documents, numbering = tally.counts["documents_in"], Numbering(chain(*written.segments))
    return Statistics(
        documents, 0, 0, "", numbering, Counter(), Counter(), started=0.0, finished=0.0
    )


def _write(scan: Scan, wanted: Wanted, *statistics: Statistics | None) -> Written:
    numberings = [each.numbering if each else None for each in statistics]
    tallies, rows = [Tally() for _ in scan.steps], 0
    with ExitStack() as stack:
        kept, removed = (
            each and stack.enter_context(each.writer()) for each in (wanted.kept, wanted.removed)
        )
        for remains in scan:
            rows += len(remains.rows)
            for i, applied in enumerate(remains.applied):
                tallies[i] |= _tally(applied, numberings[i], wanted.examples)
            if kept:
                table, columns = remains.table, wanted.columns
                kept.write(
                    replace(remains.batch, table=table.select(columns) if columns else table)
                )
            if removed:
                table = _removed_rows(remains)
                if wanted.explain:
                    table = explained(table, remains.applied, numberings)
                removed.write(replace(remains.batch, table=table))
    return Written(
        tallies, kept.files if kept else [], removed.files if removed else [], rows, [scan.segments]
    )


def _removed_rows(remains: Remains) -> Any:
    table = remains.batch.table
    return select_rows(table, np.delete(np.arange(len(table)), remains.rows))


def _tally(applied: Applied, numbering: Numbering | None, with_examples: bool) -> Tally:
    step, documents, outcome = applied.step, applied.documents, applied.outcome
    left = documents.sizes if outcome.text is None else np.diff(offsets_of(outcome.text))
    counts = Counter(
        documents_in=len(documents),
        documents_removed=len(documents) - int(outcome.keep.sum()),
        null_texts=len(documents) - int(documents.present.sum()),
        bytes_in=int(documents.sizes.sum()),
        bytes_kept=int(left[outcome.keep].sum()),
    )
    tally = Tally(counts)
    if with_examples:
        picker = Picker(documents, outcome.keep, step.labels(applied.table), step.method.columns)
        tally = Tally(counts, examples=step.method.examples(picker, applied.verdicts, outcome))
    if numbering and (numbering.has_several_inputs or step.has_references):
        tally |= Tally(histograms=by_input(applied, numbering))
    return tally | outcome.tally | step.method.tally_input(documents)


def _total(*parts: Written) -> Written:
    return reduce(or_, parts)
