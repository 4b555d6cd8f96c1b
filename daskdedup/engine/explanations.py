"""The columns that say of each removed row which step removed it, and for which match."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from daskdedup.engine.numbering import Numbering
from daskdedup.engine.scan import Applied
from daskdedup.engine.step import Step
from daskdedup.engine.values import spelt
from daskdedup.methods.indexed import INDEX
from daskdedup.methods.outcome import Matches

EXPLANATION = pa.schema(
    {"dedup_step": pa.string(), "dedup_match": pa.string(), "dedup_similarity": pa.float64()}
)


def step_names(steps: Sequence[Step]) -> list[str]:
    """Each step's method, and its place in the chain if that has the method twice."""
    names = [step.name for step in steps]
    return [f"{n} (step {i})" if names.count(n) > 1 else n for i, n in enumerate(names, 1)]


def explained(
    removed: pa.Table,
    steps: Sequence[Step],
    applied: Sequence[Applied],
    numbering: Numbering | None,
) -> pa.Table:
    """Add the columns to all the `removed` rows of a batch. Lookups need no `numbering`."""
    parts = [
        _explanations(name, step, each, numbering)
        for name, step, each in zip(step_names(steps), steps, applied, strict=True)
        if not step.method.mark
    ]
    table = pa.concat_tables(parts).sort_by("document")
    for field in EXPLANATION:
        removed = removed.append_column(field, table[field.name].cast(field.type))
    return removed


def _explanations(name: str, step: Step, applied: Applied, numbering: Numbering | None) -> pa.Table:
    documents = applied.documents[np.flatnonzero(~applied.outcome.keep)]
    matches = step.method.explain(documents, applied.verdicts)
    names = _names(step, applied, matches, numbering)
    similarities = pa.nulls(len(names)) if matches.similarities is None else matches.similarities
    rows = np.arange(len(documents))
    picks = pa.array(matches.rows.searchsorted(rows), mask=~np.isin(rows, matches.rows))
    return pa.table(
        {
            "document": documents.numbers,
            "dedup_step": pa.repeat(name, len(documents)),
            "dedup_match": names.take(picks),
            "dedup_similarity": pa.array(similarities).cast(pa.float64()).take(picks),
        }
    )


def _names(step: Step, applied: Applied, matches: Matches, numbering: Numbering | None) -> pa.Array:
    if matches.names is not None:
        return matches.names
    assert numbering
    indexes = ", ".join(str(index.location) for index in step.indexes)
    names = pc.coalesce(
        spelt(applied.ids.find(matches.documents)), numbering.names(matches.documents)
    )
    return pc.if_else(matches.documents == INDEX, pa.scalar(indexes, names.type), names)
