"""A Python list may hold paths, texts or rows. This tells which, and raises if it is unclear."""

import glob
import os
from collections.abc import Mapping, Sequence
from typing import Any

from daskdedup.errors import OptionError
from daskdedup.files.formats import FileType

EXAMINED = 100  # strings at the start of a list
PATH_CHARS = 1024


def names_files(data: Any) -> bool:
    """Whether `data` is a path or a list of paths, where a list of strings is taken for paths."""
    if isinstance(data, list | tuple):
        return not any(isinstance(each, Mapping) for each in data[:1])
    return isinstance(data, str | os.PathLike)


def refuse_paths(texts: Sequence[Any], option: str) -> None:
    """Raise if a list that is about to be read as texts seems to name files instead."""
    paths = [each for each in texts[:EXAMINED] if _looks_like_path(each)]
    if paths and 2 * len(paths) >= len(texts[:EXAMINED]):
        raise OptionError(
            f"{option} holds strings such as {os.path.basename(paths[0]).partition('?')[0]!r}, "
            "which could be texts or paths. For files, pass what read() gives for them. For texts, "
            "pass a list of dicts, such as [{'text': ...}]."
        )


def _looks_like_path(text: Any) -> bool:
    if not isinstance(text, str | os.PathLike):
        return False
    text = os.fspath(text)
    if not text.strip("./") or len(text) > PATH_CHARS or not text.isprintable():
        return False
    in_store = "://" in text.partition(" ")[0] and not text.startswith("http")
    is_pattern = "/" in text and " " not in text and "://" not in text and glob.has_magic(text)
    has_suffix = bool(FileType.of(text).formats)
    return has_suffix or in_store or is_pattern or os.path.exists(os.path.expanduser(text))
