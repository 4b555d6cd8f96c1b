"""Removes duplicates from text corpora.

These names work in memory, with the decisions of datatrove 0.10.1. `daskdedup.dataframe` has the
methods for corpora of any size, which by default remove only what they can justify.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from daskdedup.config import (
    DATATROVE_VERSION,
    HashConfig,
    LineDedupConfig,
    MinhashConfig,
    SentDedupConfig,
    TextNormConfig,
)
from daskdedup.errors import (
    DataError,
    DedupError,
    FallbackWarning,
    InputError,
    OptionError,
    OptionTypeError,
    OutputError,
    TokenizerError,
)

if TYPE_CHECKING:
    from daskdedup.memory import *  # noqa: F403

# ruff: noqa: F405
__all__ = [
    "DATATROVE_VERSION",
    "DataError",
    "DedupError",
    "ExactDedup",
    "FallbackWarning",
    "FrequentLine",
    "HashConfig",
    "InputError",
    "Language",
    "LineDedup",
    "LineDedupConfig",
    "LineDedupResult",
    "MinHashDedup",
    "MinhashConfig",
    "OptionError",
    "OptionTypeError",
    "OutputError",
    "SentDedupConfig",
    "SentenceDedup",
    "SentenceDedupResult",
    "TextNormConfig",
    "TokenizerError",
    "exact_dedup",
    "languages",
    "line_dedup",
    "line_hashes",
    "minhash_dedup",
    "minhash_signatures",
    "sentence_dedup",
    "simplify_text",
]


def __getattr__(name: str) -> Any:
    """Load NumPy, Arrow and the kernels on first use."""
    if name == "__version__":
        return import_module("importlib.metadata").version(__name__)
    if name in __all__:
        return getattr(import_module("daskdedup.memory"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
