"""Which step removed a row, and for which match: as columns, and as counts for each input."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from daskdedup.engine.numbering import Numbering
from daskdedup.engine.references import labels
from daskdedup.engine.scan import Applied
from daskdedup.engine.step import Step
from daskdedup.engine.values import spelt
from daskdedup.methods.outcome import Matches
from daskdedup.methods.references import INDEXED, REFERENCE

EXPLANATION = pa.schema(
    {"dedup_step": pa.string(), "dedup_match": pa.string(), "dedup_similarity": pa.float64()}
)


def step_names(steps: Sequence[Step]) -> list[str]:
    """Each step's method, and its place in the chain if that has the method twice."""
    names = [step.name for step in steps]
    return [f"{n} (step {i})" if names.count(n) > 1 else n for i, n in enumerate(names, 1)]


def explained(
    removed: pa.Table,
    applied: Sequence[Applied],
    numberings: Sequence[Numbering | None],
) -> pa.Table:
    """Add the columns to all the `removed` rows of a batch. Lookups need no `numbering`."""
    names = step_names([each.step for each in applied])
    parts = [
        _explanations(name, each, numbering)
        for name, each, numbering in zip(names, applied, numberings, strict=True)
        if not each.step.method.mark
    ]
    table = pa.concat_tables(parts).sort_by("document")
    for field in EXPLANATION:
        removed = removed.append_column(field, table[field.name].cast(field.type))
    return removed


def by_input(applied: Applied, numbering: Numbering) -> Counter[tuple[str, Any]]:
    """A histogram of the removed documents, by their input and that of their match."""
    step, documents = applied.step, applied.documents[np.flatnonzero(~applied.outcome.keep)]
    rows, matches, *_ = step.method.explain(documents, applied.verdicts)
    theirs = numbering.inputs(matches)
    if step.has_references:
        theirs = pc.if_else(matches >= REFERENCE, labels(step, matches), theirs)
    pairs = pa.table({"input": numbering.inputs(documents.numbers[rows]), "match": theirs})
    counted = pairs.group_by(["input", "match"], use_threads=False).aggregate([([], "count_all")])
    return Counter(
        {("inputs", (e["input"], e["match"])): e["count_all"] for e in counted.to_pylist()}
    )


def _explanations(name: str, applied: Applied, numbering: Numbering | None) -> pa.Table:
    documents = applied.documents[np.flatnonzero(~applied.outcome.keep)]
    matches = applied.step.method.explain(documents, applied.verdicts)
    names = _names(applied, matches, numbering)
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


def _names(applied: Applied, matches: Matches, numbering: Numbering | None) -> pa.Array:
    if matches.names is not None:
        return matches.names
    assert numbering
    ids = (spelt(each.find(matches.documents)) for each in (applied.ids, applied.names))
    places = numbering.names(matches.documents)
    if (step := applied.step).has_references:
        places = pc.if_else(matches.documents >= INDEXED, labels(step, matches.documents), places)
    return pc.coalesce(*ids, places)
