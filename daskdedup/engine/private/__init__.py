"""Everything that touches the private API of Dask.

Write `private.expressions.pipeline_of`, which imports that module on first use. Most of them import
`dask.dataframe`, which takes a third of the start-up of a job on files and is of no use to it.
"""

import sys
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, TypeGuard

if TYPE_CHECKING:
    import dask.dataframe as dd

    from daskdedup.engine.private import expressions, inputs, partitions

__all__ = ["expressions", "inputs", "is_dask_frame", "partitions"]


def is_dask_frame(data: object) -> TypeGuard["dd.DataFrame"]:
    return isinstance(data, getattr(sys.modules.get("dask.dataframe"), "DataFrame", ()))


def __getattr__(name: str) -> ModuleType:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return import_module(f"{__name__}.{name}")
