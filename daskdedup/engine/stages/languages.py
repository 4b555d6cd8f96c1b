"""Looks at the input before a job starts, so that a wrong language costs seconds, not hours."""

from collections import deque
from itertools import islice

import pyarrow.compute as pc
from dask.task_spec import Task, TaskRef

from daskdedup.engine.graph.builder import after, call
from daskdedup.engine.progress import Progress
from daskdedup.engine.run import runtime
from daskdedup.engine.scan.batches import Scan
from daskdedup.engine.scan.column_cache import CachedPartition
from daskdedup.engine.scan.passes import JobGraph
from daskdedup.engine.step import Step
from daskdedup.errors import OptionError
from daskdedup.inputs.columns import Column
from daskdedup.inputs.row_text import RowText
from daskdedup.inputs.values import texts_of
from daskdedup.text.languages.table import by_code
from daskdedup.text.scripts import unspaced_language

SAMPLED_PARTITIONS = 3
SAMPLED_DOCUMENTS = 300  # from each of those
SAMPLED_FILES = 50  # the most that are opened to find those documents
SAMPLED_CHARS = 1000  # of each document


def inspect(graph: JobGraph, step: Step, progress: Progress | None) -> bool:
    """Raise if the step has no suitable tokenizer for its text.

    That is so if its language column has a label without a usable tokenizer, or if no language is
    named and most of a sample is written without spaces. Returns whether any of its tokenizers runs
    in Python, and so holds the GIL.

    `graph` is an empty graph of the step's source, to which this adds the few tasks that it runs.
    """
    column, tokenizers = step.reader.language_column, step.method.tokenizers
    if not (column and tokenizers and column.path[0] in graph.source.schema.names):
        if guard := _guard(graph, step):
            runtime.compute(graph.tasks, guard)
        return bool(tokenizers and tokenizers.holds_gil())
    scans = graph.scans("check the languages", column.path[:1])
    found = graph.add("labels", (call(_labels, scan, column) for scan in scans))
    united = graph.reduce("unite-labels", set.union, found)
    labels: set[str] = runtime.compute(graph.tasks, united, progress)
    tokenizers.validate_labels(labels)
    return tokenizers.holds_gil(labels)


def guarded(graph: JobGraph, step: Step, scans: list[Task]) -> list[Task]:
    """Return `scans` so that they fail if English rules would be used on text without spaces.

    If the step tokenizes and names no language, they wait for a task that samples the text.
    That is not repeated after `inspect`.
    """
    guard = None if graph.inspected else _guard(graph, step)
    return after(guard, scans) if guard else scans


def _guard(graph: JobGraph, step: Step) -> TaskRef | None:
    tokenizers, text = step.method.tokenizers, step.reader.content
    if not tokenizers or tokenizers.language is not None or tokenizers.mixed:
        return None
    if not set(text.inputs) <= set(graph.source.schema.names):  # an earlier step adds it
        return None
    scans = graph.scans("sample", text.inputs, through=(), is_sample=True)
    chosen = {(len(scans) - 1) * i // (SAMPLED_PARTITIONS - 1) for i in range(SAMPLED_PARTITIONS)}
    samples = graph.add("sample", (call(_sample, scans[i], text) for i in sorted(chosen)))
    return graph.add_one("check-script", call(_refuse_unspaced, *samples))


def _labels(scan: Scan, column: Column) -> set[str]:
    found: set[str] = set()
    for batch in scan:
        with batch.locating_errors():
            found.update(texts_of(column, batch.table).unique().to_pylist())
    return {label or "" for label in found}


def _sample(scan: Scan, text: RowText) -> list[str | None]:
    sample: list[str | None] = []
    batches = iter(scan)
    for batch in islice(batches, SAMPLED_FILES):
        with batch.locating_errors():
            texts = text.documents(batch.table).texts
        spread = texts[:: max(1, len(texts) // SAMPLED_DOCUMENTS)]
        sample += pc.utf8_slice_codeunits(spread, 0, SAMPLED_CHARS).to_pylist()
        if len(sample) >= SAMPLED_DOCUMENTS:
            break
    if isinstance(scan.partition, CachedPartition) and scan.partition.fills:
        deque(batches, maxlen=0)  # the cache takes only whole partitions
    return sample


def _refuse_unspaced(*samples: list[str | None]) -> None:
    if code := unspaced_language(text for sample in samples for text in sample):
        flag, keyword = f"--language {code}", f"language={code!r}"
        if not by_code()[code].native:
            flag, keyword = f"{flag} --python-tokenizer", f"{keyword}, python_tokenizer=True"
        raise OptionError(
            "Most of this text is written without spaces, where English rules miss most "
            f"duplicates. Pass {flag} ({keyword}), or the language eng to go on."
        )
