"""The commands of datatrove's four MinHash stages, which pass its files from one to the next."""

from functools import partial
from typing import Any

import click

from daskdedup.cli.commands import Command, CommandOption
from daskdedup.cli.compute import Compute
from daskdedup.cli.options import declared, inputs
from daskdedup.config import MinhashConfig
from daskdedup.dataframe.options import JobOptions
from daskdedup.dataframe.specs import SHARED


def _option(flag: str, help: str, section: str = "Method", **attributes: Any) -> CommandOption:
    """An option that only the stages have. They are so few that `-h` shows them all."""
    return CommandOption(flag.split(), help=help, section=section, common=True, **attributes)


def _column() -> click.Parameter:
    return _option(
        "--column",
        "The text column, or a dotted path to it.",
        "Input",
        metavar="COLUMN",
        default="text",
    )


def _switch(name: str, help: str, default: bool = False) -> CommandOption:
    return _option(f"--{name}/--no-{name}", help, default=default)


def _stage(name: str, help: str, example: str, tasks: str, *own: click.Parameter) -> Command:
    shared = [
        _option("-o --output", "Where to write.", "Output", metavar="FOLDER", required=True),
        *declared(JobOptions, only=["overwrite"]),
        _option(
            "--world-size",
            f"The number of tasks.  [default: {tasks}]",
            "Running",
            type=click.IntRange(min=1),
            metavar="N",
        ),
        _option(
            "--rank",
            "Run only this task, counted from 0, as in a Slurm array.",
            "Running",
            type=click.IntRange(min=0),
            metavar="R",
        ),
        *declared(SHARED, only=["storage_options"]),
        *declared(Compute),
    ]
    return Command(
        name,
        callback=partial(_run, name),
        params=[*own, *shared],
        help=help,
        example=f"{name} {example}",
    )


def _run(name: str, **values: Any) -> None:
    from daskdedup.cli.stage_job import run

    run(name, values)


COMMANDS = [
    _stage(
        "signatures",
        "Stage 1: write signatures as datatrove does.",
        "corpus/ -o signatures/",
        "one a file",
        inputs(),
        _column(),
        *declared(SHARED, only=["language", "python_tokenizer"]),
        *declared(MinhashConfig),
    ),
    _stage(
        "buckets",
        "Stage 2: find the pairs in the folder SIGNATURES.",
        "signatures/ -o pairs/",
        "one a bucket",
        click.Argument(["signatures"]),
        *declared(MinhashConfig),
        _option("--index-folder", "Also match the index files there.", metavar="FOLDER"),
        _switch(
            "only-dedup-in-index", "With index files, match nothing else.  [default: true]", True
        ),
        _option("--create-index-name", "Add new bands to --index-folder.", metavar="NAME"),
    ),
    _stage(
        "cluster",
        "Stage 3: list what to remove, from the folder PAIRS.",
        "pairs/ -o clusters/",
        "1",
        click.Argument(["pairs"]),
        *declared(MinhashConfig),
        _switch("save-cluster-id", "Write .clusters files."),
        _switch("save-cluster-size", "Write .sizes files."),
        _switch("ignore-index-matches", "Use only the pairs within the new data."),
    ),
    _stage(
        "filter",
        "Stage 4: copy INPUT without the listed documents. "
        "INPUT and --world-size must be those of stage 1.",
        "corpus/ --clusters clusters/ -o clean/",
        "one a file",
        inputs(),
        _column(),
        _option("--clusters", "The output of stage 3.", "Input", metavar="FOLDER", required=True),
        *declared(JobOptions, only=["removed"]),
        _switch("load-cluster-ids", "Add the column minhash_cluster_id."),
        _switch("load-cluster-sizes", "Add the column minhash_cluster_size."),
    ),
]
