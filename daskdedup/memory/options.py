"""Checks on the arguments that the in-memory functions share."""

import os
from numbers import Integral
from typing import Any

from daskdedup.errors import OptionError, OptionTypeError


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
