"""Removes duplicates from text corpora.

`read`, `write`, `Job` and a function for each method work on corpora of any size, and by default
remove only what they can justify. The functions whose names end in `_dedup`, and their classes,
work in memory and make the decisions of datatrove 0.10.1.
"""

import sys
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
    ModelError,
    OptionError,
    OptionTypeError,
    OutputError,
    TokenizerError,
)

if TYPE_CHECKING:
    from daskdedup.dataframe import *  # noqa: F403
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
    "ModelError",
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


_IN_MEMORY = frozenset(__all__)
__all__ += [
    *(
        "Job",
        "compare",
        "read",
        "read_jsonl",
        "read_parquet",
        "read_recipe",
        "write",
        "write_index",
    ),
    *("decontaminate", "exact", "lines", "minhash", "semantic", "sentences", "substrings", "url"),
]


def __getattr__(name: str) -> Any:
    """Import a public name on first use, so that NumPy, Arrow and Dask load only when needed."""
    if name == "__version__":
        return import_module("importlib.metadata").version(__name__)
    if name in _IN_MEMORY:
        return getattr(import_module("daskdedup.memory"), name)
    registered = getattr(sys.modules.get("daskdedup.methods"), "METHODS", ())
    if name in __all__ or name in registered:
        return getattr(import_module("daskdedup.dataframe"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
