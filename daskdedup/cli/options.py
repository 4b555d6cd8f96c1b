"""Command options, made from their declarations. Each is a Python keyword with dashes."""

import json
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any, get_origin

import click

from daskdedup.cli.commands import CommandOption
from daskdedup.options import Option as Declared
from daskdedup.options import Options, options_of

# The value of a storage option whose name ends in one of these stays text, even if all digits.
SECRET_WORDS = "key", "secret", "token", "password", "name"


def inputs() -> click.Argument:
    return click.Argument(["inputs"], metavar="INPUT...", nargs=-1, required=True)


def declared(
    options: type[Options] | Iterable[Declared],
    *,
    only: Collection[str] | None = None,
    without: Collection[str] = (),
) -> list[click.Parameter]:
    """A click option for each of `options`, limited to the names in `only` and not in `without`.

    Its value is None or () unless the user sets it.
    """
    return [
        _option(each)
        for each in (options_of(options) if isinstance(options, type) else options)
        if each.name not in without and (only is None or each.name in only)
    ]


def given(values: Mapping[str, Any]) -> dict[str, Any]:
    """Of the values of a command's options, those that the user has set."""
    return {name: value for name, value in values.items() if value not in (None, ())}


def _option(declared: Declared) -> CommandOption:
    name, kind, default, spec = declared
    flag, help = f"--{spec.flag or name.replace('_', '-')}", spec.help
    attributes: dict[str, Any] = {
        "metavar": spec.metavar,
        "multiple": spec.repeats or get_origin(kind) is tuple,
    }
    if default not in (None, ()) and default is not False:
        help += f"  [default: {'true' if default is True else default}]"
    if parse := spec.parse:
        attributes |= {"multiple": True, "nargs": len(str(spec.metavar).split())}
        attributes["callback"] = lambda _, __, values: parse(values) if values else None
    elif bool in declared.types:
        flag += f"/--no-{flag[2:]}"
        attributes["default"] = None
    elif spec.choices:
        attributes["type"] = choice = click.Choice(spec.choices)
        choice.choices = spec.choices  # type: ignore[assignment]  # a registry may yet grow
    elif str not in declared.types and (int in declared.types or float in declared.types):
        attributes["type"] = declared.types[0]
    elif any(get_origin(each) is Mapping for each in declared.types):
        as_text = Mapping[str, str] in declared.types
        attributes |= {"multiple": True, "callback": partial(_mapping, as_text)}
    flags = filter(None, [spec.short, flag, name])
    return CommandOption(
        list(flags), help=help, section=spec.section, common=spec.common, **attributes
    )


def _mapping(
    as_text: bool, _: click.Context, option: click.Parameter, pairs: list[str]
) -> dict[str, Any] | None:
    parsed: dict[str, Any] = {}
    for pair in pairs:
        name, equals, value = pair.partition("=")
        if not (name and equals):
            raise click.BadParameter(f"write it as {option.metavar}.")  # the text may be a secret
        if name in parsed:
            raise click.BadParameter(f"{name} is given twice. Give it once.")
        parsed[name] = value
        if not as_text and (value.startswith("{") or not name.endswith(SECRET_WORDS)):
            with suppress(ValueError):
                parsed[name] = json.loads(value.lower() if value in ("True", "False") else value)
    return parsed or None
