"""Which instruction set the kernels use. It decides their speed, never their results."""

import os

from _daskdedup.cpu import available_paths
from daskdedup.errors import OptionError

__all__ = ["available_paths", "chosen_path"]


def chosen_path() -> str:
    """The path that DASKDEDUP_CPU names, or else the fastest that this CPU can run."""
    available = available_paths()
    name = os.environ.get("DASKDEDUP_CPU") or available[0]
    if name not in available:
        raise OptionError(
            f"DASKDEDUP_CPU is {name!r}, but this CPU runs {', '.join(available)}. "
            "Name one of those, or unset it."
        )
    return name
