"""Which instruction set the kernels use. It decides their speed, never their results."""

import os
from functools import cache

from _daskdedup.cpu import detect as cpu
from daskdedup.errors import OptionError

available_paths = cache(cpu.available_paths)


def chosen_path() -> str:
    """The kernels' instruction set: the one in DASKDEDUP_CPU, or else this CPU's fastest."""
    available = available_paths()
    name = os.environ.get("DASKDEDUP_CPU") or available[0]
    if name not in available:
        raise OptionError(
            f"DASKDEDUP_CPU is {name!r}, but this CPU runs {', '.join(available)}. "
            "Name one of those, or unset it."
        )
    return name
