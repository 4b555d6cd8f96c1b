"""What `write` returns: plain JSON data about a run. docs/dask.md describes each key."""

from collections.abc import Iterator, Sequence
from importlib.metadata import version
from time import time
from typing import Any

from daskdedup import __version__
from daskdedup.config import DATATROVE_VERSION
from daskdedup.dataframe.last_pass import StepResult, Written
from daskdedup.dataframe.pipeline import Pipeline
from daskdedup.files.location import Location
from daskdedup.methods.clustering import Clustering
from daskdedup.methods.lines import Lines
from daskdedup.report.wording import number, percent

Summary = dict[str, Any]

GIANT_SHARE = 0.01  # a cluster deserves a look from this share of the documents,
GIANT_SIZES = 50, 10_000  # but never below the first size, and always from the second
SHORT_SHARE = 0.1
INDEXED_SHARE = 0.9
EMPTIED_SHARE = 0.01


def summarize(
    pipeline: Pipeline,
    results: Sequence[StepResult],
    output: Location,
    written: Written,
    started: float,
) -> Summary:
    corpora = pipeline.corpora
    steps = [_step(result) for result in results]
    versions = {"daskdedup": __version__, "datatrove": DATATROVE_VERSION}
    versions |= {name: version(name) for name in ("dask", "pyarrow")}
    for result in results:
        versions |= result.step.versions
    finished = time()
    decided = max((result.finished for result in results), default=started)
    return {
        "versions": versions,
        "configuration": [result.step.describe() for result in results],
        "documents_in": _documents_in(pipeline, results) if results else written.rows,
        "documents_out": written.rows,
        "output": str(output),
        "files_in": sum(corpus.files for corpus in corpora),
        "files_skipped": sum(corpus.skipped_files for corpus in corpora),
        "files_out": len(written.files[0]),
        "file_bytes_out": sum(file.size for file in written.files[0]),
        "seconds": _seconds(started, finished),
        "seconds_writing": _seconds(decided, finished),
        "steps": steps,
        "notes": [note for step in steps for note in _notes(step)],
    }


def _documents_in(pipeline: Pipeline, results: Sequence[StepResult]) -> int:
    """The documents that reached a first method. Frames that were concatenated have one each."""
    firsts = [each.steps[0] for each in pipeline.within() if each.steps and not each.feeders]
    return sum(
        result.census.documents for result in results if any(result.step is s for s in firsts)
    )


def _step(result: StepResult) -> Summary:
    step, census, finished, tally = result
    summary: Summary = {"method": step.method.name, **tally.counts, **census.counts}
    if isinstance(step.method, Clustering):
        summary["largest_cluster"] = max(tally.cluster_sizes, default=0)
        summary["cluster_sizes"] = [list(pair) for pair in sorted(tally.cluster_sizes.items())]
    if isinstance(step.method, Lines):
        summary["frequent_lines"] = [
            {
                "line": sample.examples[0].text,
                "documents": sample.priority,
                "examples": [census.position(example.document) for example in sample.examples],
            }
            for sample in tally.samples.best
        ]
    summary["seconds_signing"] = _seconds(census.started, census.finished)
    summary["seconds_finding"] = _seconds(census.finished, finished)
    return summary


def _notes(step: Summary) -> Iterator[str]:
    """What deserves a look."""
    total = max(step["documents_in"], 1)

    def documents(count: int) -> str:
        return f"{number(count, 'document')} ({percent(count / total)})"

    giant = min(max(GIANT_SHARE * total, GIANT_SIZES[0]), GIANT_SIZES[1])
    if (size := step.get("largest_cluster", 0)) >= giant:
        yield (
            f"One giant cluster holds {documents(size)}, and only one of them stays. "
            "The report shows whether they are copies or only share a template."
        )
    if (short := step.get("too_short", 0)) >= SHORT_SHARE * total:
        yield (
            f"MinHash kept {documents(short)} as too short to compare. "
            "The exact method finds copies among such texts."
        )
    if (matches := step.get("index_matches", 0)) >= INDEXED_SHARE * total:
        yield (
            f"An index held {documents(matches)}. If it was made from another version of this "
            "data, run again without it."
        )
    emptied = step.get("documents_emptied", 0) - step["documents_removed"]
    if emptied >= EMPTIED_SHARE * total:
        yield (
            f"Cutting lines leaves {documents(emptied)} empty. Run exact first, so that one copy "
            "of a repeated page stays, and drop the rest with drop_empty."
        )


def _seconds(start: float, stop: float) -> float:
    return round(max(stop - start, 0.0), 3)  # the clocks of a cluster may differ
