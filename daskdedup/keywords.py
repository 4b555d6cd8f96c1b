"""Gives a public function the keywords of its options, for `help()` and for editors."""

import inspect
import textwrap
from collections.abc import Callable, Iterable
from functools import wraps
from typing import Any, ParamSpec, TypeVar, get_origin

from daskdedup.options import Option, Options, names_of, options_of, reject_unknown

P = ParamSpec("P")
T = TypeVar("T")


def keywords(
    *groups: type[Options] | Iterable[Option],
    meanings: type[Options] = Options,
    also: Iterable[str] = (),
) -> Callable[[Callable[P, T]], Callable[P, T]]:
    """Put the options of `groups` in place of a function's `**`, in its signature and docstring.

    `meanings` has the descriptions of the function's own parameters. The function then refuses any
    keyword but those and the ones in `also`, with an error that names the nearest that it takes.
    """
    kinds = [each for each in groups if isinstance(each, type)]
    options = [o for each in groups for o in (options_of(each) if isinstance(each, type) else each)]
    known_options = {each.name: each for each in (*options_of(meanings), *options)}

    def decorate(function: Callable[P, T]) -> Callable[P, T]:
        signature = inspect.signature(function)
        own = [each for each in signature.parameters.values() if each.kind != each.VAR_KEYWORD]
        more = [_parameter(each) for each in options if each.name not in signature.parameters]
        known = {each.name for each in (*own, *more)}.union(also, *map(names_of, kinds)) - {"self"}

        @wraps(function)
        def strict(*args: P.args, **kwargs: P.kwargs) -> T:
            reject_unknown(kwargs, known)
            return function(*args, **kwargs)

        described = [known_options[p.name] for p in (*own, *more) if p.name in known_options]
        parts = inspect.cleandoc(function.__doc__ or ""), _parameters(described)
        strict.__doc__ = "\n\n".join(filter(None, parts))
        strict.__signature__ = signature.replace(parameters=[*own, *more])  # type: ignore[attr-defined]
        return strict

    return decorate


def _parameter(option: Option) -> inspect.Parameter:
    repeats = get_origin(option.type) is tuple  # it takes one value, a list or None
    return inspect.Parameter(
        option.name,
        inspect.Parameter.KEYWORD_ONLY,
        default=option.value,
        annotation=Any if repeats else option.type,
    )


def _parameters(options: list[Option]) -> str:
    lines = ["Parameters", "----------"] if options else []
    for name, _, _, spec in options:
        choices = f" : {{{', '.join(map(repr, spec.choices))}}}" if spec.choices else ""
        lines += [name + choices, textwrap.indent(textwrap.fill(spec.help, 88), "    ")]
    return "\n".join(lines)
