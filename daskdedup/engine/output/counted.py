"""Gives the rows of a batch their counts, and accounts for the counts that no kept row has."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa

from daskdedup.engine.output.flows import Flow
from daskdedup.engine.output.tallies import StepTally
from daskdedup.engine.scan.filtered import AppliedStep, FilteredBatch
from daskdedup.engine.stages.counts import Sums, weights_in
from daskdedup.methods.core.documents import Mask
from daskdedup.methods.core.outcome import Tally
from daskdedup.methods.core.references import REFERENCE


class CountedBatch(NamedTuple):
    """The rows of a batch for the output, with the column `count_column`, and their sums."""

    table: pa.Table
    totals: Counter[str]
    tallies: list[StepTally]  # of each step

    @classmethod
    def of(cls, batch: FilteredBatch, name: str, received: Sums, flows: Sequence[Flow]) -> Self:
        """Count a batch. A row that a step has only marked for removal gets the count 0."""
        weights, tallies = weights_in(batch, name), []
        counts = weights + received[batch.as_read.numbers]
        for applied, flow in zip(batch.applied, flows, strict=True):
            lost = int(counts[flow.rows[~flow.keep & ~_have_survivors(applied)]].sum())
            tallies.append(StepTally(Tally(Counter(count_without_survivor=lost))))
            counts[flow.rows[~flow.keep]] = 0
        table, values = batch.table, pa.array(counts[batch.rows])
        if (place := table.schema.get_field_index(name)) < 0:
            table = table.append_column(name, values)
        else:
            table = table.set_column(place, name, values)
        totals = Counter(count_in=int(weights.sum()), count_out=int(counts.sum()))
        return cls(table, totals, tallies)


def _have_survivors(applied: AppliedStep) -> Mask:
    """Whether each document is in a cluster whose survivor is one of the corpus's own."""
    result = np.zeros(len(applied.documents), np.bool_)
    if applied.step.has_survivors:
        rows, survivors, *_ = applied.matches()
        result[rows] = survivors < REFERENCE
    return result
