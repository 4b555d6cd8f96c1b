"""A method as a function on Dask DataFrames. It checks its options, and computes nothing."""

from collections.abc import Callable
from functools import cache
from typing import Any

import dask.dataframe as dd

from daskdedup.dataframe.pipeline import Pipeline
from daskdedup.keywords import keywords
from daskdedup.methods.base import Method

CALL = """

    Returns the surviving rows of `frame`, lazily. `config` may give several options at once: as a
    dict, as our config class or as datatrove's.
    """


@cache
def function_of(kind: type[Method]) -> Callable[..., dd.DataFrame]:
    def function(frame: dd.DataFrame, config: Any = None, **options: Any) -> dd.DataFrame:
        return Pipeline.of(frame).then(kind.of(config, **options)).frame()

    function.__name__ = function.__qualname__ = kind.name
    function.__module__, function.__doc__ = __package__, (kind.__doc__ or "").rstrip() + CALL
    return keywords(kind)(function)
