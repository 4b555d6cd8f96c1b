"""Deduplication of corpora of any size: read, apply methods, write. Or do all three as a `Job`.

Each method of the registry is a function here. `__init__.pyi` lists them for editors.
"""

from importlib import import_module
from typing import Any

from daskdedup.methods import METHODS

_MODULES = {
    "Job": "job",
    "compare": "comparing",
    "read": "reading",
    "read_jsonl": "reading",
    "read_parquet": "reading",
    "read_recipe": "recipes",
    "write": "writing",
    "write_index": "writing",
}

__all__ = sorted([*METHODS, *_MODULES])


def __getattr__(name: str) -> Any:
    """Import a public function on first use, so that `daskdedup --help` need not load Dask."""
    if name in METHODS:
        return import_module(f"{__name__}.functions").function_of(METHODS[name])
    if name in _MODULES:
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted([*METHODS, *_MODULES])
