"""What a job returns: plain JSON data about a run. docs/summary.md describes each key."""

from collections.abc import Sequence
from importlib.metadata import version
from time import time

from daskdedup import __version__
from daskdedup.config import DATATROVE_VERSION
from daskdedup.dataframe.pipeline import Pipeline
from daskdedup.engine.last_pass import StepResult, Written
from daskdedup.files.output import Output
from daskdedup.methods.base import Summary
from daskdedup.methods.outcome import Tally

MAX_SKIPPED = 100  # files that are named


def summarize(
    pipeline: Pipeline,
    results: Sequence[StepResult],
    output: Output | None,
    written: Written,
    started: float,
) -> Summary:
    corpora = pipeline.corpora
    skipped = [path for corpus in corpora for path in corpus.skipped]
    steps = [_step(result, started) for result in results]
    versions = {"daskdedup": __version__, "datatrove": DATATROVE_VERSION}
    versions |= {name: version(name) for name in ("dask", "pyarrow")}
    for result in results:
        versions |= result.step.versions
    finished = time()
    decided = max([started, *(result.finished for result in results)])
    methods = [result.step.method for result in results]
    return {
        "versions": versions,
        "configuration": [result.step.describe() for result in results],
        "documents_in": _documents_in(pipeline, results) if results else written.rows,
        "documents_out": written.rows,
        "output": output and str(output.location),
        "files_in": sum(corpus.files for corpus in corpora),
        "files_skipped": len(skipped),
        "skipped": skipped[:MAX_SKIPPED],
        "files_out": len(written.kept),
        "file_bytes_out": sum(file.size for file in written.kept),
        "seconds": _seconds(started, finished),
        "seconds_writing": _seconds(decided, finished),
        "steps": steps,
        "notes": [note for m, step in zip(methods, steps, strict=True) for note in m.notes(step)],
    }


def _documents_in(pipeline: Pipeline, results: Sequence[StepResult]) -> int:
    """The documents that reached a first method. Frames that were concatenated have one each."""
    firsts = [each.steps[0] for each in pipeline.within() if each.steps and not each.feeders]
    return sum(
        result.statistics.documents
        for result in results
        if any(result.step.method is s.method for s in firsts)
    )


def _step(result: StepResult, started: float) -> Summary:
    step, statistics, finished, tally, reused = result
    # With a work folder, a stage may have begun or ended in an earlier run.
    begun, signed = max(statistics.started, started), max(statistics.finished, started)
    return {
        "method": step.name,
        **tally.counts,
        **statistics.counts,
        **({"documents_reused": reused} if step.checkpoints and statistics.signed else {}),
        **step.method.summarize(tally, statistics.numbering.position),
        **_by_input(tally),
        "seconds_signing": _seconds(begun, signed),
        "seconds_finding": _seconds(signed, finished),
    }


def _by_input(tally: Tally) -> Summary:
    counts = sorted(tally.histogram("inputs"), key=lambda pair: -pair[1])
    rows = [{"input": ours, "match": theirs, "documents": n} for (ours, theirs), n in counts]
    return {"removed_by_input": rows} if rows else {}


def _seconds(start: float, stop: float) -> float:
    return round(max(stop - start, 0.0), 3)  # the clocks of a cluster may differ
