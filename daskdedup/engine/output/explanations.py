"""Says which step removed a row and for which match: in columns, and in counts for each input."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from daskdedup.engine.scan.filtered import AppliedStep
from daskdedup.engine.scan.numbering import Numbering
from daskdedup.engine.step import Step
from daskdedup.inputs.values import as_strings
from daskdedup.methods.core.documents import Rows, is_among
from daskdedup.methods.core.outcome import Matches
from daskdedup.methods.core.references import INDEXED, REFERENCE

EXPLANATION = pa.schema(
    {"dedup_step": pa.string(), "dedup_match": pa.string(), "dedup_similarity": pa.float64()}
)


def step_names(steps: Sequence[Step]) -> list[str]:
    """Each step's method, followed by the step's number if the job has that method twice."""
    names = [step.name for step in steps]
    return [f"{n} (step {i})" if names.count(n) > 1 else n for i, n in enumerate(names, 1)]


def with_explanations(
    removed: pa.Table, applied: Sequence[AppliedStep], numberings: Sequence[Numbering | None]
) -> pa.Table:
    """Return a batch's `removed` rows with columns for the step, the match and the similarity.

    `applied` and `numberings` have an entry for each step. A numbering tells the file and the row
    of a match. It may be None for a step that names its matches itself, as `decontaminate` does.
    """
    names = step_names([each.step for each in applied])
    parts = [
        _explanations(name, each, numbering)
        for name, each, numbering in zip(names, applied, numberings, strict=True)
        if not each.step.mark
    ]
    table = pa.concat_tables(parts).sort_by("document")
    for field in EXPLANATION:
        removed = removed.append_column(field, table[field.name].cast(field.type))
    return removed


def removed_by_input(applied: AppliedStep, numbering: Numbering) -> Counter[tuple[str, str]]:
    """Count a step's removals in one batch by `(the document's input, its match's input)`.

    An input is a path as the user named it. For a reference, it is `against` or the index.
    """
    documents, matches = _removals(applied)
    theirs = numbering.inputs(matches)
    if references := applied.step.references:
        theirs = pc.if_else(matches >= REFERENCE, references.of(matches), theirs)
    return _pairs(numbering.inputs(documents), theirs)


def removed_by_split(applied: AppliedStep, numbering: Numbering) -> Counter[tuple[str, str]]:
    """As `removed_by_input`, by the splits of a dataset, for the documents that have one."""
    documents, matches = _removals(applied)
    own = matches < REFERENCE
    pairs = _pairs(numbering.splits(documents[own]), numbering.splits(matches[own]))
    return Counter({pair: count for pair, count in pairs.items() if all(pair)})


def _removals(applied: AppliedStep) -> tuple[Rows, Rows]:
    """The number of each document that a step removes for a match, and that of its match."""
    rows, matches, *_ = applied.matches()
    removed = ~applied.outcome.keep[rows]
    return applied.documents.numbers[rows[removed]], matches[removed]


def _pairs(ours: pa.Array, theirs: pa.Array) -> Counter[tuple[str, str]]:
    pairs = pa.table({"input": ours, "match": theirs})
    counted = pairs.group_by(["input", "match"], use_threads=False).aggregate([([], "count_all")])
    return Counter({(e["input"], e["match"]): e["count_all"] for e in counted.to_pylist()})


def _explanations(name: str, applied: AppliedStep, numbering: Numbering | None) -> pa.Table:
    rows, matches = np.flatnonzero(~applied.outcome.keep), applied.matches()
    names = _names(applied, matches, numbering)
    similarities = pa.nulls(len(names)) if matches.similarities is None else matches.similarities
    picks = pa.array(matches.rows.searchsorted(rows), mask=~is_among(rows, matches.rows))
    return pa.table(
        {
            "document": applied.documents.numbers[rows],
            "dedup_step": pa.repeat(name, len(rows)),
            "dedup_match": names.take(picks),
            "dedup_similarity": pa.array(similarities).cast(pa.float64()).take(picks),
        }
    )


def _names(applied: AppliedStep, matches: Matches, numbering: Numbering | None) -> pa.Array:
    """The name of each match: its id if it has one, or else its file and row, or its index."""
    if matches.names is not None:
        return matches.names
    assert numbering
    ids = (as_strings(each.find(matches.documents)) for each in (applied.ids, applied.names))
    places = numbering.names(matches.documents)
    if references := applied.step.references:
        places = pc.if_else(matches.documents >= INDEXED, references.of(matches.documents), places)
    return pc.coalesce(*ids, places)
