"""The ways in which a user can name a benchmark: as paths, as a frame, or as a list of items."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from typing import Any, NamedTuple, Self

from daskdedup.errors import OptionError, OptionTypeError

_SUFFIXES = re.compile(r"(?<=.)\.[a-z]\w*?(\.(gz|zst|zstd|bz2|xz|lz4))?$", re.IGNORECASE)
_FILE = re.compile(r"\S+(\.(parquet|jsonl?|[ct]sv|arrow)(\.\w+)?|/)")
_PATH = re.compile(r"[!-~]+|.*(\.[a-z]\w*|/)")


class BenchmarkSource(NamedTuple):
    """A benchmark as the user gave it: paths or a frame with columns, or a list of items."""

    data: Any  # what `OtherFiles` takes, a frame or, if there are no columns, the items themselves
    columns: tuple[str, ...] = ()

    @classmethod
    def of(cls, name: str, given: Any) -> Self:
        if isinstance(given, Mapping) and {"path", "column"} <= given.keys():
            given = {key: value for key, value in given.items() if key != "column"}, given["column"]
        if _is_pair(given):
            data, columns = given
            columns = tuple(columns) if isinstance(columns, list | tuple) else (columns,)
            if columns and all(isinstance(column, str) for column in columns):
                return cls(data, columns)
        elif _is_listing(given) and not _starts_with_file(given):
            return cls(given)
        raise OptionTypeError(
            f"The benchmark {name!r} must be (path or frame, column), (path or frame, list of "
            "columns), a dict with path and column, or a list of its items."
        )


def named_by_stems(pairs: Sequence[Sequence[str]]) -> dict[str, tuple[str, list[str]]]:
    """Turn the command line's pairs `[path, columns]` into `{name: (path, columns)}`.

    A benchmark is named after the stem of its file. If two would share a name, the folders above
    them become part of it, and if that is not enough, their columns do.
    """
    parts = [_parts(path) for path, _ in pairs]
    names = [each[-1] for each in parts]
    for depth in range(2, max(map(len, parts)) + 1):
        paths = Counter(name for name, _ in set(zip(names, parts, strict=True)))
        names = [
            "/".join(each[-depth:]) if paths[name] > 1 else name
            for name, each in zip(names, parts, strict=True)
        ]
    uses, named = Counter(names), {}
    for stem, (path, columns) in zip(names, pairs, strict=True):
        name = f"{stem}.{columns}" if uses[stem] > 1 else stem
        if name in named:
            raise OptionError(f"Two benchmarks would be named {name!r}. Give each only once.")
        named[name] = path, columns.split(",")
    return named


def _parts(url: str) -> tuple[str, ...]:
    """A path's folders and stem, without patterns, and without what may be credentials."""
    if "://" in url:
        url = url.split("://")[-1].partition("?")[0].rpartition("@")[2]
    *folders, name = [part for part in url.split("/") if part.strip(".")] or ["."]
    parts = [*folders, _SUFFIXES.sub("", name)]
    return tuple(part for part in parts if "*" not in part) or (parts[-1],)


def _is_listing(given: Any) -> bool:
    """Whether iterating over it gives items, and not characters or the names of columns."""
    named = isinstance(given, str | bytes | Mapping) or len(getattr(given, "shape", ())) > 1
    return isinstance(given, Iterable) and not named


def _starts_with_file(given: Any) -> bool:
    first = given[0] if isinstance(given, list | tuple) and given else None
    return isinstance(first, PathLike) or (isinstance(first, str) and bool(_FILE.fullmatch(first)))


def _is_pair(given: Any) -> bool:
    """Whether a benchmark was given as `(paths or frame, columns)`, and not as its items.

    TOML has no tuples, so a list of two may be such a pair.
    """
    if not isinstance(given, list | tuple) or len(given) != 2 or given[0] is None:
        return False
    data, columns = given
    if isinstance(given, tuple) or not isinstance(data, str) or isinstance(columns, list):
        return True
    return bool(_PATH.fullmatch(data))
