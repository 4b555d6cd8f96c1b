"""A method as a function on frames."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any

import dask.dataframe as dd

from daskdedup.dataframe import in_memory
from daskdedup.dataframe.pipeline import Pipeline
from daskdedup.engine.frames import frame_of
from daskdedup.engine.progress import Progress
from daskdedup.errors import OptionError
from daskdedup.inputs.lists import refuse_paths
from daskdedup.keywords import keywords
from daskdedup.methods.base import Method
from daskdedup.report.progress import watched

CALL = """

    Returns the surviving rows of `frame`. A Dask DataFrame gives another, and nothing is computed
    yet. A pandas or Polars DataFrame, an Arrow table, a Hugging Face Dataset or a list gives its
    own type at once, with a bar if `progress` is True. `config` may give several options: as a
    dict, as our config class or as datatrove's.
    """


@cache
def function_of(kind: type[Method]) -> Callable[..., Any]:
    def function(
        frame: Any, config: Any = None, *, progress: Progress | bool | None = None, **options: Any
    ) -> Any:
        if isinstance(frame, dd.DataFrame):
            if progress:
                raise OptionError("A Dask DataFrame is computed later. Pass progress to write.")
            return Pipeline.of(frame).then(kind.of(config, **options)).frame()
        method = kind.of(config, **options)
        if isinstance(frame, list | tuple):
            method = beside_list(method)
        with watched(progress) as watch:
            return in_memory.apply(method, frame, watch)

    function.__name__ = function.__qualname__ = kind.name
    function.__module__, function.__doc__ = __package__, (kind.__doc__ or "").rstrip() + CALL
    return keywords(kind)(function)


def beside_list(method: Method) -> Method:
    """Where the corpus is a list, a list of strings in `against` holds texts too."""
    against = getattr(method, "against", None)
    if not isinstance(against, list | tuple) or not all(isinstance(s, str | None) for s in against):
        return method
    refuse_paths(against, "against")
    column = getattr(method, "against_column", None) or method.column
    return replace(method, against=frame_of(against, column))  # type: ignore
