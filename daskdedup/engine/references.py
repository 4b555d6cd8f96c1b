"""A step's references as partitions beyond the corpus's own: `against`, then its indexes."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
from dask.task_spec import Task

from _daskdedup.keys.rows import run_starts
from daskdedup.engine.builder import call
from daskdedup.engine.collect import Answerer, Values, answers, scanned
from daskdedup.engine.graph import Graph
from daskdedup.engine.shuffle.routing import Sending
from daskdedup.engine.step import Against, Step
from daskdedup.engine.verdicts import Verdicts
from daskdedup.methods.documents import ROW_BITS, Rows, rows_about
from daskdedup.methods.references import REFERENCE, UNNAMED, Referencing
from daskdedup.stored.index import Index


def scans_against(graph: Graph, against: Against, stage: str, columns: Iterable[str]) -> list[Task]:
    name = f"{against.step.name}: {stage} of the other corpus"
    return graph.scans(name, columns, through=(), source=against.source, first=REFERENCE)


def values_against(
    graph: Graph,
    against: Against | None,
    stage: str,
    values: Values,
    columns: Iterable[str] | None = None,
) -> Answerer:
    """Answers from some `columns` of that corpus, or from all that its step reads."""
    if against is None:
        return {}
    scans = scans_against(graph, against, f"read {stage}", columns or against.step.inputs)
    return scanned(scans, against.step, values, REFERENCE >> ROW_BITS)


def indexed_values(
    indexes: Iterable[Index], column: str, kind: pa.DataType | None = None
) -> Answerer:
    """Answers from a column of the indexes' documents, cast to `kind` if one is given."""
    return {
        partition: call(partial, _from_index, part, column, kind)
        for index in indexes
        for partition, part in index.by_partition().items()
    }


def _from_index(index: Index, column: str, kind: pa.DataType | None, requests: Rows) -> Sending:
    for documents, values in index.documents(column, requests[:, 0]):
        rows, found = rows_about(documents, requests)
        yield from answers(documents, values.cast(kind) if kind else values, rows, found[:, 1])


def split_off(keys: Rows, words: int) -> tuple[Rows, Rows]:
    """Of sorted key rows the corpus's own, and for each the first reference with its key, or 0."""
    documents, runs = keys[:, words], run_starts(keys, words).cumsum()
    own = documents < REFERENCE
    firsts = np.zeros(len(keys) + 1, np.uint64)
    found, places = np.unique(runs[~own], return_index=True)
    firsts[found] = documents[~own][places]
    return keys[own], firsts[runs[own]]


@dataclass(frozen=True)
class OwnRows:
    """`split_off` for one key, whose rows come in blocks. It can be read many times."""

    blocks: Iterable[Rows]
    words: int

    def __iter__(self) -> Iterator[Rows]:
        for block in self.blocks:
            if len(own := block[block[:, self.words] < REFERENCE]):
                yield own

    def first_reference(self) -> int:
        documents = (block[:, self.words] for block in self.blocks)
        return next((int(d[d >= REFERENCE][0]) for d in documents if d[-1] >= REFERENCE), 0)


def labels(step: Step, references: Rows) -> pa.LargeStringArray:
    """Where each reference lies: the other corpus or an index, or all that may hold it."""
    assert isinstance(step.method, Referencing)
    against = [step.method.against] if step.method.against else []
    indexes = [str(index.location) for index in step.indexes]
    starts = np.array([REFERENCE, *(index.first for index in step.indexes), UNNAMED], np.uint64)
    names = pa.array(
        [", ".join(against), *indexes, ", ".join(against + indexes)], pa.large_string()
    )
    return names.take((starts.searchsorted(references, side="right") - 1).clip(0))


def count_matches(step: Step, verdicts: Verdicts) -> Counter[tuple[str, str]]:
    """For each corpus or index, the "keys" and the "documents" of a partition that match it."""
    rows = verdicts.rows(step.method)
    matches = step.method.matches(rows)
    outside = matches >= REFERENCE
    table = pa.table({"label": labels(step, matches[outside]), "document": rows[outside, 0]})
    counted = table.group_by("label", use_threads=False).aggregate(
        [("document", "count"), ("document", "count_distinct")]
    )
    counts: Counter[tuple[str, str]] = Counter()
    for label, keys, documents in zip(*counted.to_pydict().values(), strict=True):
        counts.update({(label, "keys"): keys, (label, "documents"): documents})
    return counts
