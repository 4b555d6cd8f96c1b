"""Checks on the arguments that the in-memory functions share."""

import os
from collections.abc import Callable
from functools import wraps
from inspect import signature
from numbers import Integral
from typing import Any, ParamSpec, TypeVar

from daskdedup.config import Config, reject_misspelt
from daskdedup.errors import OptionError, OptionTypeError

P = ParamSpec("P")
T = TypeVar("T")


def keywords(
    kind: type[Config] | None = None, *more: str
) -> Callable[[Callable[P, T]], Callable[P, T]]:
    """Answer a keyword that is no parameter and no field of `kind` with the nearest one that is."""

    def decorate(function: Callable[P, T]) -> Callable[P, T]:
        own = signature(function).parameters.keys() - {"self", "fields"} | set(more)

        @wraps(function)
        def checked(*args: P.args, **kwargs: P.kwargs) -> T:
            reject_misspelt(kwargs, kind, own)
            return function(*args, **kwargs)

        return checked

    return decorate


def integer(name: str, value: Any, least: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise OptionTypeError(f"{name} must be of type int, not {value!r}.")
    if int(value) < least:
        raise OptionError(f"{name} must be at least {least}, not {value}.")
    return int(value)


def thread_count(threads: int | None) -> int:
    """None stands for every core that this process may use."""
    if threads is not None:
        return integer("threads", threads, least=1)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
