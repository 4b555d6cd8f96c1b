"""Options that several commands share. Each is a Python keyword with dashes."""

import json
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

import click

from daskdedup.config import Config, options

F = TypeVar("F", bound=Callable[..., Any])

SECRET_WORDS = ("key", "secret", "token", "password", "name")  # text, even if all digits


def together(*decorators: Callable[[Any], Any]) -> Callable[[F], F]:
    def decorate(function: F) -> F:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


def config_options(kind: type[Config], *, without: tuple[str, ...] = ()) -> Callable[[F], F]:
    """An option for each field of `kind`. One that is not given arrives as None."""
    decorators = []
    for field in options(kind):
        if field.name not in without:
            flag, default = field.name.replace("_", "-"), field.default
            help = f"{field.metadata['help']}  [default: {str(default).lower()}]"
            if field.type is bool:
                decorators.append(click.option(f"--{flag}/--no-{flag}", default=None, help=help))
            else:
                choices = field.metadata.get("choices")
                values = click.Choice(choices) if choices else click.INT
                decorators.append(click.option(f"--{flag}", type=values, help=help))
    return together(*decorators)


def given(keywords: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in keywords.items() if value is not None}


def switch(name: str, help: str) -> Callable[[F], F]:
    return click.option(f"--{name}/--no-{name}", default=False, help=help)


def _storage_options(_: click.Context, __: click.Parameter, pairs: list[str]) -> dict[str, Any]:
    parsed: dict[str, Any] = {}
    for pair in pairs:
        name, equals, value = pair.partition("=")
        if not (name and equals):
            raise click.BadParameter("write it as KEY=VALUE.")  # the text may be a secret
        parsed[name] = value
        if value.startswith("{") or not name.endswith(SECRET_WORDS):
            with suppress(ValueError):
                parsed[name] = json.loads(value.lower() if value in ("True", "False") else value)
    return parsed


column_option = click.option(
    "--column", default="text", show_default=True, help="The text column, or a dotted path to it."
)

language_options = together(
    click.option(
        "--language", metavar="CODE", help="See `daskdedup languages`.  [default: English]"
    ),
    switch("python-tokenizer", "Use datatrove's own tokenizer, as rare languages need."),
)

storage_option = click.option(
    "--storage-option",
    "storage_options",
    multiple=True,
    metavar="KEY=VALUE",
    callback=_storage_options,
    help="For fsspec, such as anon=true. Repeat it. A value may be JSON.",
)

compute_options = together(
    click.option(
        "--threads",
        type=click.IntRange(min=1),
        metavar="N",
        help="Threads, or threads in each worker.  [default: every core]",
    ),
    click.option(
        "--workers", type=click.IntRange(min=1), metavar="N", help="Start a local cluster."
    ),
    click.option("--memory-limit", metavar="SIZE", help="For each of --workers, such as 4GB."),
    click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster."),
    click.option("-q", "--quiet", is_flag=True, help="Show no progress and no summary."),
)
