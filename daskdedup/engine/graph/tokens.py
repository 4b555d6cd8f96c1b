"""Tokens: hashes of everything that a task is given, which are the same in every process.

Dask's own `tokenize` pickles its arguments. That is too slow for a task of every partition, puts
credentials into the hash, and identifies a class by its name alone, whatever its code has become.

A user's code counts by its instructions, and by the global names and closures that they use. What a
function imports inside its body, or reads from a file or the environment, is not covered.
"""

import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import fields, is_dataclass
from enum import Enum
from functools import cached_property, partial
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

from dask.task_spec import Task, TaskRef
from dask.tokenize import tokenize
from xxhash import xxh3_128_hexdigest

from daskdedup import __version__
from daskdedup.methods import METHODS

SCALARS = frozenset({type(None), bool, int, float, str, bytes})
OUR_PACKAGES = "daskdedup", "_daskdedup"
# The methods that `dataclass` writes, which say nothing that its fields do not.
GENERATED = "__init__", "__repr__", "__eq__", "__hash__", "__setattr__", "__delattr__"


def token_of(*values: Any) -> str:
    return Tokens().of(values)


class Tokens:
    """Computes tokens, and remembers each object's, since many tasks share arguments."""

    def __init__(self) -> None:
        self._known: dict[int, tuple[Any, str]] = {}  # holds each object, so its id stays its own

    def declare(self, value: Any, token: str) -> None:
        """Use `token` for the object `value`, instead of hashing its contents."""
        self._known[id(value)] = value, token

    def of(self, value: Any) -> str:
        """The token of any value. For a scalar or a `TaskRef` it is the repr, and not a hash."""
        if type(value) in SCALARS:
            return ascii(value)
        if isinstance(value, TaskRef):
            return ascii(value.key)
        if known := self._known.get(id(value)):
            return known[1]
        if isinstance(value, Task):  # most values are tasks, so they take the shortest way
            named = value.kwargs
            parts: Iterable[Any] = value.func, len(named), *named, *named.values(), *value.args
        else:
            self.declare(value, "cycle")  # what it counts as, if one of its own parts refers to it
            parts = self._parts(value)
        token = xxh3_128_hexdigest(" ".join(map(self.of, parts)).encode())
        self.declare(value, token)
        return token

    def _parts(self, value: Any) -> Iterator[Any]:
        if isinstance(value, type | FunctionType):
            yield from self._code_parts(value)
        elif isinstance(value, CodeType):
            yield from (value.co_code, value.co_names, value.co_varnames, *value.co_consts)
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
            # Only our own classes promise that no result depends on a field with `compare=False`.
            ours = _package_of(type(value)) in OUR_PACKAGES
            yield from (getattr(value, f.name) for f in fields(value) if f.compare or not ours)
        else:
            yield from _pickled_parts(value)

    def _code_parts(self, code: type | FunctionType) -> Iterator[Any]:
        """Yield the values that go into the token of a class or a function.

        For our own code and a library's, those are its name and its package's version. For a user's
        code, they include its content.
        """
        package = _package_of(code)
        yield from (code.__module__, code.__qualname__)
        if package in OUR_PACKAGES:
            yield __version__
        elif _is_library(package):
            yield sys.modules.get(package)
        else:
            yield from _class_body(code) if isinstance(code, type) else _function_body(code)
        if isinstance(code, FunctionType):
            yield from _closure(code)


def _package_of(code: type | FunctionType) -> str:
    return (code.__module__ or "").partition(".")[0]


def _is_library(package: str) -> bool:
    """Whether a top-level package's code can be identified by its version alone.

    That holds for the standard library, and for an installed package that defines no registered
    method.
    """
    if package in sys.stdlib_module_names:
        return True
    folders = Path(getattr(sys.modules.get(package), "__file__", None) or "").parts
    has_method = any(_package_of(kind) == package for kind in METHODS.values())
    return not has_method and not {"site-packages", "dist-packages"}.isdisjoint(folders)


def _pickled_parts(value: Any) -> Iterator[Any]:
    """Yield the values that go into the token of an object that only its pickle describes."""
    # A pickle only names the functions that an object holds, as a `functools.cache` does.
    held = getattr(value, "__dict__", {}).values()
    yield from (each for each in held if isinstance(each, FunctionType | MethodType | partial))
    maker = None
    if not _is_library(_package_of(type(value))):
        # The class is left out of the pickle. It has its own token, and the pickle of a class from
        # a script or a notebook differs whenever that is run again.
        with suppress(Exception):  # Dask gives a random token to what cannot be pickled
            make, arguments, *state = value.__reduce_ex__(4)
            maker, value = (make, arguments), SimpleNamespace(state=state)
    yield from (maker, tokenize(value))


def _function_body(function: FunctionType) -> Iterator[Any]:
    """A function's instructions, and the functions, classes and constants that they name."""
    yield from (function.__code__, function.__defaults__, function.__kwdefaults__)
    names = sorted(set(_names(function.__code__)))
    scopes, seen = [function.__globals__], set()
    for scope in scopes:  # which grows by the user's own modules, as in `helpers.clean(text)`
        for value in (scope[name] for name in names if name in scope):
            yield value
            if isinstance(value, ModuleType) and value not in seen:
                seen.add(value)
                package = value.__name__.partition(".")[0]
                if package not in OUR_PACKAGES and not _is_library(package):
                    scopes.append(vars(value))


def _class_body(kind: type) -> Iterator[Any]:
    """A class's bases, and the name and value of each method and constant that it defines."""
    yield from kind.__bases__
    for name, value in vars(kind).items():
        if isinstance(value, property | cached_property):
            value = value.fget if isinstance(value, property) else value.func
        value = getattr(value, "__func__", value)  # within a classmethod or a staticmethod
        bookkeeping = name.startswith(("__", "_abc_")) and not isinstance(value, FunctionType)
        if not (bookkeeping or (is_dataclass(kind) and name in GENERATED)):
            yield from (name, value)


def _closure(function: FunctionType) -> Iterator[Any]:
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # a variable that has not been given a value
            yield cell.cell_contents


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)
