"""The methods, one a file, and their registry. Nothing here knows of Dask or of files."""

from typing import TypeVar

from _daskdedup.hashing.digests import xxh128
from _daskdedup.keys.rows import run_starts
from daskdedup.errors import OptionError, did_you_mean
from daskdedup.methods.base import Method
from daskdedup.methods.decontaminate import Decontaminate
from daskdedup.methods.exact import Exact
from daskdedup.methods.lines import Lines
from daskdedup.methods.minhash import MinHash
from daskdedup.methods.outcome import Outcome
from daskdedup.methods.plans import ByKey, Clustered, Round
from daskdedup.methods.sentences import Sentences
from daskdedup.methods.substrings import Substrings
from daskdedup.options import option

# What a method from outside the package is made of.
__all__ = [
    "METHODS",
    "ByKey",
    "Clustered",
    "Method",
    "Outcome",
    "Round",
    "named",
    "option",
    "register",
    "run_starts",
    "xxh128",
]

M = TypeVar("M", bound=type[Method])

METHODS: dict[str, type[Method]] = {}


def register(method: M) -> M:
    """Make a method a function of `daskdedup.dataframe`, a command and a step of `run`."""
    METHODS[method.name] = method
    return method


def named(name: str) -> type[Method]:
    if name not in METHODS:
        hint = did_you_mean(name, METHODS) or f" The methods: {', '.join(METHODS)}."
        raise OptionError(f"There is no method {name!r}.{hint}")
    return METHODS[name]


register(MinHash)
register(Exact)
register(Sentences)
register(Lines)
register(Substrings)
register(Decontaminate)
