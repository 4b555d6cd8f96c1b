"""The commands of datatrove's four MinHash stages, which pass its files from one to the next."""

from collections.abc import Callable
from typing import Any

import click

from daskdedup.cli.options import (
    F,
    column_option,
    compute_options,
    config_options,
    language_options,
    storage_option,
    switch,
    together,
)
from daskdedup.config import MinhashConfig

inputs = click.argument("inputs", metavar="INPUT...", nargs=-1, required=True)
output = click.option("-o", "--output", metavar="FOLDER", required=True, help="Where to write.")


def running(tasks: str) -> Callable[[F], F]:
    return together(
        click.option(
            "--world-size",
            type=click.IntRange(min=1),
            metavar="N",
            help=f"The number of tasks.  [default: {tasks}]",
        ),
        click.option(
            "--rank",
            type=click.IntRange(min=0),
            metavar="R",
            help="Run only this task, counted from 0, as in a Slurm array.",
        ),
        switch("overwrite", "Replace an earlier output, once the new one is complete."),
        storage_option,
        compute_options,
    )


@click.command()
@together(inputs, output, column_option, config_options(MinhashConfig), language_options)
@running("one a file")
def signatures(**keywords: Any) -> None:
    """MinHash stage 1: write signatures as datatrove does."""
    _run("signatures", keywords)


@click.command()
@together(click.argument("signatures"), output, config_options(MinhashConfig))
@click.option("--index-folder", metavar="FOLDER", help="Also match the index files there.")
@click.option(
    "--only-dedup-in-index/--no-only-dedup-in-index",
    default=True,
    help="With index files, match nothing else.  [default: true]",
)
@click.option("--create-index-name", metavar="NAME", help="Add new bands to --index-folder.")
@running("one a bucket")
def buckets(**keywords: Any) -> None:
    """MinHash stage 2: find the pairs in the folder SIGNATURES."""
    _run("buckets", keywords)


@click.command()
@together(click.argument("pairs"), output, config_options(MinhashConfig))
@switch("save-cluster-id", "Write .clusters files.")
@switch("save-cluster-size", "Write .sizes files.")
@switch("ignore-index-matches", "Use only the pairs within the new data.")
@running("1")
def cluster(**keywords: Any) -> None:
    """MinHash stage 3: list what to remove, from the folder PAIRS."""
    _run("cluster", keywords)


@click.command()
@together(inputs, output, column_option)
@click.option("--clusters", metavar="FOLDER", required=True, help="The output of stage 3.")
@click.option("--removed", metavar="FOLDER", help="Write the removed rows there.")
@switch("load-cluster-ids", "Add the column minhash_cluster_id.")
@switch("load-cluster-sizes", "Add the column minhash_cluster_size.")
@running("one a file")
def filter(**keywords: Any) -> None:
    """MinHash stage 4: copy INPUT without the listed documents.

    INPUT and --world-size must be those of stage 1.
    """
    _run("filter", keywords)


COMMANDS = signatures, buckets, cluster, filter


def _run(name: str, keywords: dict[str, Any]) -> None:
    from daskdedup.cli.stage_job import run

    run(name, **keywords)
