"""Makes the function on frames that each method has, such as `daskdedup.minhash`."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any

from daskdedup.dataframe import in_memory
from daskdedup.dataframe.indexes import with_indexes
from daskdedup.dataframe.pipeline import Pipeline
from daskdedup.dataframe.specs import StepSpec, options_for
from daskdedup.engine import private
from daskdedup.engine.progress import Progress
from daskdedup.errors import OptionError
from daskdedup.inputs.arguments import refuse_paths
from daskdedup.inputs.frames import frame_of
from daskdedup.keywords import keywords
from daskdedup.methods.core.method import Method
from daskdedup.options import names_of
from daskdedup.report.bars import watched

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
        spec = StepSpec.of(kind, config, **options)
        if spec.options.index:
            [spec] = with_indexes([spec])
        if private.is_dask_frame(frame):
            if progress:
                raise OptionError("A Dask DataFrame is computed later. Pass progress to write.")
            return Pipeline.of(frame).then(spec).frame()
        if isinstance(frame, list | tuple):
            spec = _with_texts_in_against(spec)
        with watched(progress) as watch:
            return in_memory.apply(spec, frame, watch)

    function.__name__ = function.__qualname__ = kind.name
    function.__module__, function.__doc__ = __package__, (kind.__doc__ or "").rstrip() + CALL
    return keywords(options_for(kind), also=names_of(kind))(function)


def _with_texts_in_against(spec: StepSpec) -> StepSpec:
    """Return `spec` with a list of strings in `against` taken as texts, and not as paths.

    This is for a call whose corpus is a list too.
    """
    against = spec.options.against
    if not isinstance(against, list | tuple) or not all(isinstance(s, str | None) for s in against):
        return spec
    refuse_paths(against, "against")
    texts = frame_of(against, spec.options.against_columns[0])
    return replace(spec, options=replace(spec.options, against=texts))
