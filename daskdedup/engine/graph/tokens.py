"""Tokens: hashes of everything that a task is given, which are the same in every process.

Dask's own `tokenize` pickles its arguments. That is too slow for a task of every partition, puts
credentials into the hash, and identifies a class by its name alone, whatever its code has become.
"""

import sys
from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass
from enum import Enum
from functools import cached_property, partial
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from dask.task_spec import Task, TaskRef
from dask.tokenize import tokenize
from xxhash import xxh3_128_hexdigest

from daskdedup import __version__
from daskdedup.methods import METHODS

SCALARS = frozenset({type(None), bool, int, float, str, bytes})
GENERATED = "__init__", "__repr__", "__eq__", "__hash__", "__setattr__", "__delattr__"


def token_of(*values: Any) -> str:
    return Tokens().of(values)


class Tokens:
    """Remembers the token of each object that it has seen, since many tasks share arguments."""

    def __init__(self) -> None:
        self._known: dict[int, tuple[Any, str]] = {}  # holds each object, so its id stays its own

    def declare(self, value: Any, token: str) -> None:
        """Give an object a token that its maker knows, such as a partition of a corpus."""
        self._known[id(value)] = value, token

    def of(self, value: Any) -> str:
        if type(value) in SCALARS:
            return ascii(value)
        if isinstance(value, TaskRef):
            return ascii(value.key)
        if id(value) not in self._known:
            self.declare(value, "cycle")
            parts = " ".join(map(self.of, self._parts(value)))
            self.declare(value, xxh3_128_hexdigest(parts.encode()))
        return self._known[id(value)][1]

    def _parts(self, value: Any) -> Iterator[Any]:
        if isinstance(value, Task):
            yield from (value.func, value.kwargs or None, *value.args)
        elif isinstance(value, type | FunctionType):
            yield from self._code_parts(value)
        elif isinstance(value, CodeType):
            yield from (value.co_code, value.co_names, *value.co_consts)
        elif isinstance(value, MethodType):
            yield from (value.__self__, value.__func__)
        elif isinstance(value, partial):
            yield from (value.func, value.keywords, *value.args)
        elif isinstance(value, ModuleType):
            yield from (value.__name__, str(getattr(value, "__version__", "")))
        else:
            yield type(value)
            yield from self._contents(value)

    def _contents(self, value: Any) -> Iterator[Any]:
        if hasattr(value, "__dask_tokenize__"):
            yield value.__dask_tokenize__()
        elif isinstance(value, list | tuple):
            yield from value
        elif isinstance(value, Mapping):
            yield from value.items()
        elif isinstance(value, set | frozenset):
            yield from sorted(map(self.of, value))
        elif isinstance(value, Enum):
            yield value.name
        elif is_dataclass(value):
            yield from (getattr(value, each.name) for each in fields(value) if each.compare)
        else:
            yield tokenize(value)

    def _code_parts(self, code: type | FunctionType) -> Iterator[Any]:
        """Our own code and a library's count by name and version, and a user's by what it says."""
        package = (code.__module__ or "").partition(".")[0]
        yield from (code.__module__, code.__qualname__)
        if package in ("daskdedup", "_daskdedup"):
            yield __version__
        elif _is_library(package):
            yield sys.modules.get(package)
        else:
            yield from _class_body(code) if isinstance(code, type) else _function_body(code)
        if isinstance(code, FunctionType) and package == "daskdedup":
            yield from _closure(code)


def _is_library(package: str) -> bool:
    """Whether a top-level package is installed, and is not the home of a registered method."""
    if package in sys.stdlib_module_names:
        return True
    folders = Path(getattr(sys.modules.get(package), "__file__", None) or "").parts
    has_method = any(kind.__module__.partition(".")[0] == package for kind in METHODS.values())
    return not has_method and not {"site-packages", "dist-packages"}.isdisjoint(folders)


def _function_body(function: FunctionType) -> Iterator[Any]:
    """A function's instructions, and the functions, classes and constants that they name."""
    yield from (function.__code__, function.__defaults__, function.__kwdefaults__)
    yield from _closure(function)
    names = sorted(set(_names(function.__code__)))
    scopes, seen = [function.__globals__], set()
    for scope in scopes:  # which grows by the user's own modules, as in `helpers.clean(text)`
        for value in (scope[name] for name in names if name in scope):
            yield value
            if isinstance(value, ModuleType) and value not in seen:
                seen.add(value)
                package = value.__name__.partition(".")[0]
                if package != "daskdedup" and not _is_library(package):
                    scopes.append(vars(value))


def _class_body(kind: type) -> Iterator[Any]:
    yield from kind.__bases__
    for name, value in vars(kind).items():
        if isinstance(value, property | cached_property):
            value = value.fget if isinstance(value, property) else value.func
        value = getattr(value, "__func__", value)  # within a classmethod or a staticmethod
        bookkeeping = name.startswith(("__", "_abc_")) and not isinstance(value, FunctionType)
        if not (bookkeeping or (is_dataclass(kind) and name in GENERATED)):
            yield from (name, value)


def _closure(function: FunctionType) -> Iterator[Any]:
    return (cell.cell_contents for cell in function.__closure__ or ())


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)
