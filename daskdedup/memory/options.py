"""Describes and validates the arguments that the in-memory functions share."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any

from daskdedup.errors import OptionError, OptionTypeError
from daskdedup.methods.core.documents import SLICE_BYTES
from daskdedup.methods.core.tokenizing import Tokenizing
from daskdedup.methods.exact import Exact
from daskdedup.options import Options, option, same_as


@dataclass(frozen=True)
class Arguments(Options):
    """The help texts of the parameters that the in-memory functions share."""

    texts: Any = option(
        None,
        "A str, a list or tuple of str, an Arrow column, a pandas Series, "
        "a NumPy array or a column of a Dataset.",
    )
    config: Any = option(None, "Several options at once: a dict, our config class or datatrove's.")
    threads: int | None = option(None, "The threads to use. None stands for every core.")
    start: int = option(0, "The number that `add` gave to the first of the texts.")
    language: Any = same_as(Tokenizing, "language")
    python_tokenizer: bool = same_as(Tokenizing, "python_tokenizer")
    threshold: float | None = option(None, "Choose the buckets and hashes for this similarity.")
    normalize: Any = same_as(Exact, "normalize")


def integer(name: str, value: Any, least: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise OptionTypeError(f"{name} must be of type int, not {value!r}.")
    if int(value) < least:
        raise OptionError(f"{name} must be at least {least}, not {value}.")
    return int(value)


def thread_count(threads: int | None) -> int | None:
    """The argument `threads`, validated."""
    return None if threads is None else integer("threads", threads, least=1)


def threads_for(threads: int | None, size: int) -> int:
    """The number of threads to use for `size` bytes of work.

    None stands for every core that this process may use, given its affinity and its CPU quota. Dask
    knows that number. A small amount of work gets one thread, since it takes less time than
    importing Dask would.
    """
    if threads is not None or size <= SLICE_BYTES:
        return threads or 1
    from dask.system import cpu_count

    return cpu_count()
