"""The commands of the four methods."""

from typing import Any

import click

from daskdedup.cli.formats import FormatChoice
from daskdedup.cli.options import (
    column_option,
    compute_options,
    config_options,
    language_options,
    storage_option,
    switch,
    together,
)
from daskdedup.config import LineDedupConfig, MinhashConfig, SentDedupConfig, TextNormConfig

basics = together(
    click.argument("inputs", metavar="INPUT...", nargs=-1, required=True),
    click.option("-o", "--output", metavar="FOLDER", required=True, help="Where the rows go."),
    column_option,
    switch("mark", "Keep every row and text, and add columns that say what would go."),
    click.option("--group-by", metavar="COLUMN", help="Compare only within each of its values."),
)

languages = together(
    language_options,
    click.option("--language-column", metavar="COLUMN", help="Each row's own language code."),
)

survivors = together(
    click.option(
        "--keep",
        metavar="RULE",
        help="Which copy stays: first, longest, max:COLUMN or min:COLUMN.  [default: datatrove's]",
    ),
    click.option("--id-column", metavar="COLUMN", help="With --mark, name each row's survivor."),
)

indexes = together(
    click.option("--index", multiple=True, metavar="FOLDER", help="Also remove what it holds."),
    switch("index-only", "Remove only what an index holds."),
    switch("trust-index", "Accept an index of datatrove's, whose settings are unknown."),
    click.option("--save-index", metavar="FOLDER", help="Store what this run saw."),
)

running = together(
    click.option("--removed", metavar="FOLDER", help="Write the removed rows there."),
    click.option("--report", metavar="FILE.html", help="Write a page that shows what was removed."),
    click.option("--summary", metavar="FILE.json", help="Save the run's counts."),
    click.option("--format", type=FormatChoice(), help="Convert the output."),
    switch("overwrite", "Replace an earlier output, once the new one is complete."),
    click.option("--work-dir", metavar="FOLDER", help="Keep signatures there, to reuse them."),
    storage_option,
    compute_options,
)


@click.command()
@basics
@click.option("--threshold", type=float, help="Choose buckets and hashes for this similarity.")
@config_options(MinhashConfig)
@together(languages, survivors, indexes, running)
def minhash(**keywords: Any) -> None:
    """Remove near-duplicate documents.

    INPUT is files, folders, globs or fsspec URLs.
    """
    _run("minhash", keywords)


@click.command()
@basics
@click.option("--normalize/--no-normalize", default=None, help="Compare normalised text.")
@config_options(TextNormConfig)
@together(survivors, indexes, running)
def exact(**keywords: Any) -> None:
    """Remove identical documents.

    INPUT is files, folders, globs or fsspec URLs. Each switch of normalisation implies --normalize.
    """
    _run("exact", keywords)


@click.command()
@basics
@config_options(SentDedupConfig, without=("only_dedup_in_index",))
@together(languages, indexes, running)
def sentences(**keywords: Any) -> None:
    """Cut repeated spans of sentences.

    INPUT is files, folders, globs or fsspec URLs.
    """
    _run("sentences", keywords)


@click.command()
@basics
@config_options(LineDedupConfig)
@running
def lines(**keywords: Any) -> None:
    """Cut the lines that many documents share.

    INPUT is files, folders, globs or fsspec URLs. Run `exact` first, or every copy of a repeated
    page is emptied.
    """
    _run("lines", keywords)


def _run(method: str, keywords: dict[str, Any]) -> None:
    from daskdedup.cli.job import run

    run(method, **keywords)
