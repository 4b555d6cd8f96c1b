"""One run of a method, from the command line's options to the closing summary."""

from dataclasses import replace
from typing import Any

import dask.dataframe as dd

import daskdedup.dataframe as dedup
from daskdedup.cli.compute import Compute
from daskdedup.cli.options import given
from daskdedup.cli.terminal import progress_bars, show_summary
from daskdedup.dataframe import survey
from daskdedup.dataframe.pipeline import Pipeline
from daskdedup.dataframe.reading import read_corpus
from daskdedup.dataframe.runtime import Progress
from daskdedup.errors import OptionError
from daskdedup.files import formats
from daskdedup.files.reading import open_corpus
from daskdedup.methods.election import Rule
from daskdedup.text.scripts import unspaced_language


def run(
    method: str,
    *,
    inputs: tuple[str, ...],
    output: str,
    removed: str | None,
    report: str | None,
    summary: str | None,
    save_index: str | None = None,
    format: str | None,
    overwrite: bool,
    storage_options: dict[str, Any],
    quiet: bool,
    **keywords: Any,
) -> None:
    compute = Compute.take(keywords)
    options = given(keywords)
    with progress_bars(quiet) as progress:
        # Records that stay records keep their bytes, so only the named fields are parsed.
        stay = format is None or isinstance(formats.named(format), formats.RecordFormat)
        records = _named_columns(options) if stay else None
        corpus = open_corpus(inputs, storage_options=storage_options, records=records)
        frame = getattr(dedup, method)(
            read_corpus(corpus), storage_options=storage_options, **options
        )
        if _check_languages(frame, compute, progress):
            compute = compute.with_processes()
        with compute.active():
            result = dedup.write(
                frame,
                output,
                overwrite=overwrite,
                format=format,
                removed=removed,
                save_index=save_index,
                report=report,
                summary=summary,
                storage_options=storage_options,
                progress=progress,
            )
    if not quiet:
        show_summary(result)


def _named_columns(options: dict[str, Any]) -> list[str]:
    names = [options.get(name) for name in ("column", "language_column", "group_by", "id_column")]
    return [name for name in (*names, Rule.parse(options.get("keep")).column) if name]


def _check_languages(frame: dd.DataFrame, compute: Compute, progress: Progress | None) -> bool:
    """Refuse languages that cannot be right. Return whether their tokenizers hold the GIL."""
    step = Pipeline.of(frame).steps[-1]
    if step.tokenizers is None:
        return False
    here = replace(compute, workers=None, memory_limit=None, scheduler=None)
    if step.language_column:
        with (compute if compute.scheduler else here).active():
            labels = survey.labels(frame, progress)
        step.tokenizers.check(labels)
        return step.tokenizers.holds_gil(labels)
    if step.tokenizers.language is None:
        with here.active():
            code = unspaced_language(survey.sample(frame).to_pylist())
        if code:
            raise OptionError(
                "Most of this text is written without spaces, where English rules miss most "
                f"duplicates. Pass --language {code}, or --language eng to go on."
            )
    return step.tokenizers.holds_gil()
