"""Stops a job whose `against` or index is the corpus itself, and would remove nearly all of it."""

from collections import Counter

import pyarrow as pa
from dask.task_spec import Task, TaskRef

from daskdedup.engine.graph.builder import call
from daskdedup.engine.scan.passes import JobGraph, Signing
from daskdedup.engine.scan.verdicts import Verdicts
from daskdedup.engine.stages.sign import Statistics
from daskdedup.engine.step import Step
from daskdedup.errors import OptionError
from daskdedup.methods.core.references import REFERENCE
from daskdedup.wording import percent

# A job is stopped if one source of references matches more than both of these shares.
KEYS_SHARE, DOCUMENTS_SHARE = 0.9, 0.1
FEWEST_DOCUMENTS = 100  # in a smaller corpus, any share may be chance

Matched = Counter[tuple[str, str]]  # by the label of the references, and "keys" or "documents"


def refusing_own_index(graph: JobGraph, step: Step, signing: Signing) -> TaskRef:
    """A task that fails if one of the step's indexes was made from this corpus, or after it."""
    named = zip(step.references.indexes, step.other.indexes, strict=True)
    digests = {label: (index.digest, index.after) for (label, _), index in named}
    return graph.add_one(f"{step.name}-own-index", call(_refuse_own, digests, signing.statistics))


def refusing_overlap(
    graph: JobGraph, step: Step, verdicts: list[Task], signing: Signing
) -> TaskRef:
    """A task that fails if `against`, or one of the indexes, matches nearly the whole corpus."""
    counts = (call(_count_matches, step.for_tasks, each) for each in verdicts)
    listed = graph.listed(f"{step.name}-count-matches", counts)
    return graph.add_one(f"{step.name}-overlap", call(_refuse_most, listed, signing.statistics))


def _refuse_own(
    digests: dict[str, tuple[str | None, tuple[str, ...]]], statistics: Statistics
) -> None:
    for location, (digest, after) in digests.items():
        if statistics.digest in after and statistics.documents:
            raise OptionError(
                f"The index {location} is of data that has lost its copies of these very "
                "documents, so no copy would be left. Name only the indexes of earlier data."
            )
        if digest == statistics.digest and statistics.documents:
            raise OptionError(
                f"The index {location} was made from these very documents, and would "
                "remove them all. Name only the indexes of other data, or pass --expect-overlap "
                "(expect_overlap=True)."
            )


def _count_matches(step: Step, verdicts: Verdicts) -> Matched:
    rows = verdicts.rows(step.method)
    matches = step.method.matches(rows)
    outside = matches >= REFERENCE
    table = pa.table({"label": step.references.of(matches[outside]), "document": rows[outside, 0]})
    counted = table.group_by("label", use_threads=False).aggregate(
        [("document", "count"), ("document", "count_distinct")]
    )
    counts: Matched = Counter()
    for label, keys, documents in zip(*counted.to_pydict().values(), strict=True):
        counts.update({(label, "keys"): keys, (label, "documents"): documents})
    return counts


def _refuse_most(partitions: list[Matched], statistics: Statistics) -> None:
    """Raise if `against` or an index matches nearly all keys, in more than a few documents.

    `partitions` has each partition's counts of matched keys and matched documents.

    The share of the documents alone would not do. One notice that every document carries gives them
    all a match, and a document that is too short for a key never has one.
    """
    counts = sum(partitions, Matched())
    for label in sorted({label for label, _ in counts}):
        share = min(counts[label, "keys"] / statistics.keys, 1)
        widespread = counts[label, "documents"] > DOCUMENTS_SHARE * statistics.texts
        if statistics.documents >= FEWEST_DOCUMENTS and share > KEYS_SHARE and widespread:
            raise OptionError(
                f"{label} matches {percent(share)} of this corpus, so nearly "
                "nothing would stay. If it holds another version of the same data, leave it out. "
                "Otherwise pass --expect-overlap (expect_overlap=True)."
            )
