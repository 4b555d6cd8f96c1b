"""The methods and their registry. Nothing in this package knows of Dask, files or columns.

Each method is a file, or a folder if it has several parts. `core` holds what they share.
"""

from typing import TypeVar

from _daskdedup.hashing.digests import xxh128
from _daskdedup.keys.rows import run_starts
from daskdedup.errors import OptionError, did_you_mean
from daskdedup.methods.core.by_key import ByKey, Round
from daskdedup.methods.core.equal_keys import EqualKeys
from daskdedup.methods.core.indexed import Indexed
from daskdedup.methods.core.method import Input, Method
from daskdedup.methods.core.outcome import Outcome, Tally
from daskdedup.methods.core.stages import KeyLayout
from daskdedup.methods.core.survivors import KeepsOne
from daskdedup.methods.core.tokenizing import Tokenizing
from daskdedup.methods.core.verification import Verification
from daskdedup.methods.decontaminate import Decontaminate
from daskdedup.methods.exact import Exact
from daskdedup.methods.lines import Lines
from daskdedup.methods.minhash import MinHash
from daskdedup.methods.semantic import Semantic
from daskdedup.methods.sentences import Sentences
from daskdedup.methods.substrings import Substrings
from daskdedup.methods.url import SameUrl
from daskdedup.options import option

# What a method from outside the package is made of.
__all__ = [
    "METHODS",
    "ByKey",
    "EqualKeys",
    "Indexed",
    "Input",
    "KeepsOne",
    "KeyLayout",
    "Method",
    "Outcome",
    "Round",
    "Tally",
    "Tokenizing",
    "Verification",
    "named",
    "option",
    "register",
    "run_starts",
    "xxh128",
]

M = TypeVar("M", bound=type[Method])

METHODS: dict[str, type[Method]] = {}


def register(method: M) -> M:
    """Make a method a function of `daskdedup`, a command, and a step of `run`."""
    METHODS[method.name] = method
    return method


def named(name: str) -> type[Method]:
    if name not in METHODS:
        hint = did_you_mean(name, METHODS) or f" The methods: {', '.join(METHODS)}."
        raise OptionError(f"There is no method {name!r}.{hint}")
    return METHODS[name]


register(MinHash)
register(Exact)
register(SameUrl)
register(Semantic)
register(Sentences)
register(Lines)
register(Substrings)
register(Decontaminate)
