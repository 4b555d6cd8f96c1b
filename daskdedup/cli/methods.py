"""The commands that run a job: `run`, and for each method one that is a job of that one step."""

import gc
import inspect
import shlex
from contextlib import ExitStack
from dataclasses import replace
from functools import cache
from types import ModuleType
from typing import Any

import click

from daskdedup import methods
from daskdedup.cli.commands import Command, CommandOption
from daskdedup.cli.compute import Compute
from daskdedup.cli.options import declared, given, inputs
from daskdedup.dataframe.options import JobOptions
from daskdedup.dataframe.specs import SHARED, options_for
from daskdedup.files.storage.urls import refuse_ambiguous
from daskdedup.methods.core.method import Method
from daskdedup.options import Option, options_of
from daskdedup.report.bars import progress_bars

INPUT_HELP = "INPUT is files, folders, globs or fsspec URLs."
RUN_HELP = f"""Apply several methods, one after another. {INPUT_HELP}

No copy of the corpus is written between them, and there is one summary and one report.
A method's own options go inside its --step. An option such as --column may also stand outside,
and then holds for each step that does not set it.
"""
COMMON_BY_DEFAULT = 2  # `-h` shows so many options of a method that has marked none as common
RESULTS = (
    "output",
    "removed",
    "rejected",
    "report",
    "summary",
    "leaked_items",
    "save_index",
    "dry_run",
)


def method_command(kind: type[Method]) -> Command:
    def callback(**values: Any) -> None:
        options = given(values)
        names = {each.name for each in options_for(kind)} - {each.name for each in SHARED}
        own = {name: options.pop(name) for name in options.keys() & names}
        _run([{"method": kind.name, **own}], options)

    job = declared(JobOptions, without=() if "index" in kind.supports else ["save_index"])
    summary, _, details = (inspect.getdoc(kind) or "").partition("\n\n")
    return Command(
        kind.name,
        callback=callback,
        params=[inputs(), *job[-1:], *declared(_step_options(kind)), *job[:-1], *declared(Compute)],
        help=f"{summary} {INPUT_HELP}\n\n{details}",
        example=f"{kind.name} corpus/ -o clean/ {kind.example}",
    )


def _step_options(kind: type[Method]) -> list[Option]:
    """The options of a method's step. If none of its own is marked as common, its first are."""
    own = list(options_of(kind))
    if any(each.spec.common for each in own):
        return options_for(kind)
    first = [each.name for each in own if each.spec.section == "Method"][:COMMON_BY_DEFAULT]
    return [
        each._replace(spec=replace(each.spec, common=True)) if each.name in first else each
        for each in options_for(kind)
    ]


def _run_steps(steps: tuple[str, ...], recipe: str | None, **values: Any) -> None:
    from daskdedup.dataframe.recipes import read_recipe

    if bool(steps) == (recipe is not None):
        raise click.UsageError("Give the methods either with --step, or in a --recipe.")
    if recipe is None:
        _run([_parse_step(step) for step in steps], given(values))
    else:
        storage_options = values["storage_options"]
        refuse_ambiguous(storage_options, recipe, values | {"storage_options": None})
        _run(read_recipe(recipe, storage_options=storage_options), given(values))


run = Command(
    "run",
    callback=_run_steps,
    params=[
        inputs(),
        CommandOption(
            ["--step", "steps"],
            multiple=True,
            metavar="'METHOD [OPTIONS]'",
            help="A method, with the options of its own command. Repeat it for each step.",
            section="Method",
            common=True,
        ),
        CommandOption(
            ["--recipe"],
            metavar="FILE.toml",
            help="The steps as [[steps]] tables, each with a method and its options.",
            section="Method",
            common=True,
        ),
        *declared(JobOptions)[-1:],
        *declared(SHARED),
        *declared(JobOptions)[:-1],
        *declared(Compute),
    ],
    help=RUN_HELP,
    example='run web/ -o clean/ --step url --step "minhash --threshold 0.9"',
)


def _parse_step(step: str) -> dict[str, Any]:
    try:
        name, *arguments = shlex.split(step) or [""]
    except ValueError as error:
        raise click.UsageError(f"A --step cannot be split into words: {error}.") from None
    command = Command(name, params=declared(options_for(methods.named(name))))
    try:
        return {"method": name, **given(command.make_context(name, arguments).params)}
    except click.UsageError as error:
        raise click.UsageError(f"In the step {name}: {error.format_message()}") from None


@cache
def _import_job() -> ModuleType:
    """Import and return `dataframe.job`, with the garbage collector off to save time.

    It could free nothing of what an import creates.
    """
    gc.disable()
    from daskdedup.dataframe import job

    gc.freeze()
    gc.enable()
    return job


def _run(steps: list[dict[str, Any]], options: dict[str, Any]) -> None:
    if not any(options.get(name) not in (None, False) for name in RESULTS):
        raise click.UsageError("Name a folder with -o (--output), or pass --dry-run to only count.")
    compute = Compute.take(options)
    with progress_bars(compute.quiet) as progress, ExitStack() as stack:
        jobs = _import_job()
        job = jobs.Job(options.pop("inputs"), steps, **options)
        size = job.pipeline.source.bytes
        if progress:
            progress.input_bytes = size
        with jobs.begin(job, progress) as run:
            if run.has_work and compute.scheduler:  # one client, since the cache goes with it
                stack.enter_context(compute.active())
            elif run.has_work:
                with compute.without_local_cluster().active():
                    holds_gil = run.check_input()
                stack.enter_context(compute.for_job(size, holds_gil).active())
            summary = run.finish()
    if not compute.quiet:
        click.echo(summary, err=True)
