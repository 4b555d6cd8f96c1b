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

MOST_SHARE = 0.9
FEWEST_DOCUMENTS = 100  # in a smaller corpus, any share may be chance

Matched = Counter[tuple[str, str]]  # by the label of the references, and "keys" or "documents"


def refusing_own_index(graph: JobGraph, step: Step, signing: Signing) -> TaskRef:
    """A task that fails if one of the step's indexes was made from exactly this corpus."""
    digests = {str(index.location): index.digest for index in step.other.indexes}
    return graph.add_one(f"{step.name}-own-index", call(_refuse_own, digests, signing.statistics))


def refusing_overlap(
    graph: JobGraph, step: Step, verdicts: list[Task], signing: Signing
) -> TaskRef:
    """A task that fails if one source of references matches nearly the whole corpus."""
    counts = (call(_count_matches, step.for_tasks, each) for each in verdicts)
    listed = graph.listed(f"{step.name}-count-matches", counts)
    return graph.add_one(f"{step.name}-overlap", call(_refuse_most, listed, signing.statistics))


def _refuse_own(digests: dict[str, str | None], statistics: Statistics) -> None:
    for location, digest in digests.items():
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
    """The shares of the keys and of the documents must both be high.

    One long document can have most of the keys, and one notice that every document carries can
    give them all a match.
    """
    counts = sum(partitions, Matched())
    for label in sorted({label for label, _ in counts}):
        keys, documents = counts[label, "keys"], counts[label, "documents"]
        share = min(keys / statistics.keys, documents / max(statistics.texts, 1))
        if statistics.documents >= FEWEST_DOCUMENTS and share > MOST_SHARE:
            raise OptionError(
                f"{label} matches {percent(share)} of this corpus, so nearly "
                "nothing would stay. If it holds another version of the same data, leave it out. "
                "Otherwise pass --expect-overlap (expect_overlap=True)."
            )
