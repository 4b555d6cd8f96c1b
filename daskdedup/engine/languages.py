"""Looks at the input before a job starts, so that a wrong language costs seconds, not hours."""

from itertools import islice

import pyarrow.compute as pc
from dask.task_spec import Task, TaskRef

from daskdedup.engine import runtime, stores
from daskdedup.engine.builder import after, call
from daskdedup.engine.columns import Column
from daskdedup.engine.graph import Graph
from daskdedup.engine.progress import Progress
from daskdedup.engine.row_text import RowText
from daskdedup.engine.scan import Scan
from daskdedup.engine.sources import Source
from daskdedup.engine.step import Step
from daskdedup.engine.values import texts_of
from daskdedup.errors import OptionError
from daskdedup.text.languages import by_code
from daskdedup.text.scripts import unspaced_language

SAMPLED_PARTITIONS = 3
SAMPLED_DOCUMENTS = 300  # from each
SAMPLED_FILES = 50  # at most, to find them in
SAMPLED_CHARS = 1000  # of each


def check(source: Source, step: Step, progress: Progress | None) -> bool:
    """Refuse languages that cannot be right. Returns whether their tokenizers hold the GIL."""
    graph = Graph(source, stores.of_frame(source, [step]))
    column, tokenizers = step.language_column, step.method.tokenizers
    graph.depend_on(step.text.columns, column)
    if not (column and tokenizers and column.path[0] in source.schema.names):
        if guard := _guard(graph, step):
            runtime.compute(graph.tasks, guard)
        return bool(tokenizers and tokenizers.holds_gil())
    scans = graph.scans("check the languages", column.path[:1])
    found = graph.add("labels", (call(_labels, scan, column) for scan in scans))
    united = graph.reduce("unite-labels", set.union, found)
    labels: set[str] = runtime.compute(graph.tasks, united, progress)
    tokenizers.check(labels)
    return tokenizers.holds_gil(labels)


def guarded(graph: Graph, step: Step, scans: list[Task]) -> list[Task]:
    """The same tasks, which wait until a sample of the text has passed for English."""
    guard = _guard(graph, step)
    return after(guard, scans) if guard else scans


def _guard(graph: Graph, step: Step) -> TaskRef | None:
    tokenizers, text = step.method.tokenizers, step.text
    if not tokenizers or tokenizers.language is not None or tokenizers.mixed:
        return None
    if not set(text.inputs) <= set(graph.source.schema.names):  # an earlier step's mark
        return None
    scans = graph.scans("sample", text.inputs, through=())
    chosen = {(len(scans) - 1) * i // (SAMPLED_PARTITIONS - 1) for i in range(SAMPLED_PARTITIONS)}
    samples = graph.add("sample", (call(_sample, scans[i], text) for i in sorted(chosen)))
    return graph.append("check-script", call(_refuse_unspaced, *samples))


def _labels(scan: Scan, column: Column) -> set[str]:
    found: set[str] = set()
    for remains in scan:
        with remains.locating_errors():
            found.update(texts_of(column, remains.table).unique().to_pylist())
    return {label or "" for label in found}


def _sample(scan: Scan, text: RowText) -> list[str | None]:
    sample: list[str | None] = []
    for remains in islice(scan, SAMPLED_FILES):
        with remains.locating_errors():
            texts = text.documents(remains.table).texts
        spread = texts[:: max(1, len(texts) // SAMPLED_DOCUMENTS)]
        sample += pc.utf8_slice_codeunits(spread, 0, SAMPLED_CHARS).to_pylist()
        if len(sample) >= SAMPLED_DOCUMENTS:
            break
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
