"""What a job returns: plain JSON data about a run. docs/summary.md describes each key."""

from collections import Counter
from collections.abc import Iterator, Sequence
from time import time

import pyarrow as pa

from daskdedup import __version__
from daskdedup.config import DATATROVE_VERSION
from daskdedup.dataframe.pipeline import Pipeline
from daskdedup.engine.output.breakdown import Largest
from daskdedup.engine.output.last_pass import Accounts, StepResult, Written
from daskdedup.engine.output.tallies import COUNTED_LABELS
from daskdedup.files.read.screening import Screening
from daskdedup.files.write.output import Output
from daskdedup.files.write.rejected import RejectedOutput
from daskdedup.methods.core.method import Context, Summary
from daskdedup.methods.core.outcome import Tally
from daskdedup.report.page import Findings
from daskdedup.report.steps import LABELS_SHOWN, notes
from daskdedup.versions import version

MAX_SKIPPED = 100  # of the skipped files, how many are named


def summarize(
    pipeline: Pipeline,
    results: Sequence[StepResult],
    output: Output | None,
    written: Written,
    started: float,
) -> Summary:
    corpora = pipeline.corpora
    skipped = [path for corpus in corpora for path in corpus.skipped]
    caching = [each.work is not None for each in pipeline.applied for _ in each.steps]
    steps = [_step(*each, started) for each in zip(results, caching, strict=True)]
    for result, step in zip(results[: len(results) - len(pipeline.steps)], steps, strict=False):
        if result.step.has_survivors:  # unknown, since Dask operations follow
            step["survivors_removed"] = None
    job = {"job_has_index": any(result.step.other.indexes for result in results)}
    for result, step in zip(results, steps, strict=True):
        step["notes"] = list(_notes(result, step | job))
    versions = {"daskdedup": __version__, "datatrove": DATATROVE_VERSION}
    versions |= {name: version(name) for name in ("dask", "pyarrow")}
    for result in results:
        versions |= result.step.versions
    finished = time()
    decided = max([started, *(result.finished for result in results)])
    return {
        "versions": versions,
        "configuration": [result.step.settings for result in results],
        "documents_in": _documents_in(pipeline, steps) if results else written.rows,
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
        "notes": [note for step in steps for note in step["notes"]],
    }


def accounted(accounts: Accounts, written: Written, largest: Sequence[Largest | None]) -> Summary:
    """The entries for `count_column` and `breakdown`. `largest` has the result of each of those."""
    counts = {name: written.counts[name] for name in ("count_in", "count_out")}
    parts = zip(accounts.breakdowns, largest, strict=True)
    breakdown = {each.name: each.rows(sums) if sums else [] for each, sums in parts}
    return (counts if accounts.count_column else {}) | ({"breakdown": breakdown} if largest else {})


def rejections(screening: Screening | None, output: RejectedOutput | None) -> Summary:
    """The entries for `rejected`, if the job has that option."""
    if screening is None:
        return {}
    return {
        "rejected": output and str(output.location),
        "records_rejected": screening.records,
        "files_rejected": len(screening.files),
    }


def findings(result: StepResult, counts: Summary) -> Findings:
    """What the report needs of a step besides its `counts` in the summary."""
    context = _context(result)
    benchmarks = {each.name: each for each in context.benchmarks}
    items = counts.get("frequent_items", ())
    return Findings(
        result.step.method.annotate(result.tally.examples, context),
        context.position,
        [benchmarks[each["benchmark"]].text(each["item"]) for each in items],
        has_own_pass=bool(result.finished),
        captions=getattr(result.step.method, "captions", {}),
    )


def leaked_items(results: Sequence[StepResult]) -> pa.Table:
    """The benchmark items that any of the steps found."""
    return pa.concat_tables(
        each.step.method.leaked_items(each.tally.own, _context(each))
        for each in results
        if each.step.other.benchmarks
    )


def _context(result: StepResult) -> Context:
    return Context(result.statistics.numbering.position, result.step.other.benchmarks, result.sent)


def _documents_in(pipeline: Pipeline, steps: Sequence[Summary]) -> int:
    """The number of documents that entered the job, from the summaries of its `steps`.

    If the frames of several pipelines were concatenated, each pipeline's first step counts.
    """
    is_first = [i == 0 and not p.feeders for p in pipeline.applied for i in range(len(p.steps))]
    return sum(step["documents_in"] for step, first in zip(steps, is_first, strict=True) if first)


def _step(result: StepResult, has_work_folder: bool, started: float) -> Summary:
    step, statistics, finished, tally, reused, _ = result
    # With a work folder, signing may have begun or ended in an earlier run.
    begun, signed = max(statistics.started, started), max(statistics.finished, started)
    return {
        "method": step.name,
        **tally.general.counts,
        **tally.own.counts,
        **tally.own.maxima,
        **statistics.counts,
        **({"documents_reused": reused} if has_work_folder and statistics.signed else {}),
        **step.method.summarize(tally.own, _context(result)),
        **(_languages(tally.general) if step.method.tokenizers else {}),
        **_removed_by("input", tally.general),
        **_removed_by("split", tally.general),
        "seconds_signing": _seconds(begun, signed),
        "seconds_finding": _seconds(signed, finished),
    }


def _notes(result: StepResult, counts: Summary) -> Iterator[str]:
    """Yield the summary's notes on one step, whose part of the summary is `counts`.

    This adds the cure for unusable language labels, which only the step's tokenizers know.
    """
    if tokenizers := result.step.method.tokenizers:
        commonest = Counter[str](counts.get("fallback_labels")).most_common(LABELS_SHOWN)
        cures = (tokenizers.fallback(label) for label, _ in commonest)
        counts = counts | {"fallback_cure": next(filter(None, cures), "")}
    return notes(result.step.settings, counts)


def _languages(tally: Tally) -> Summary:
    summary: Summary = {"tokenizers": dict(tally.histogram("tokenizers"))}
    if labels := dict(tally.histogram("fallback_labels")[:COUNTED_LABELS]):
        summary["fallback_labels"] = labels
    return summary


def _removed_by(kind: str, tally: Tally) -> Summary:
    """The entry `removed_by_input` or `removed_by_split`, for the `kind` "input" or "split"."""
    counts = sorted(tally.histogram(f"{kind}s"), key=lambda pair: -pair[1])
    rows = [{kind: ours, "match": theirs, "documents": n} for (ours, theirs), n in counts]
    return {f"removed_by_{kind}": rows} if rows else {}


def _seconds(start: float, stop: float) -> float:
    return round(max(stop - start, 0.0), 3)  # the clocks of a cluster's machines may differ
