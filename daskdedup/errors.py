"""The errors that a user can cause. Each message names the cause and the cure."""

from collections.abc import Iterable
from difflib import get_close_matches


class DedupError(Exception):
    """The base of every error that daskdedup raises on purpose."""


class InputError(DedupError, TypeError):
    """The documents are not of a kind that is accepted."""


class OptionError(DedupError, ValueError):
    """An option's value is out of range, or conflicts with another option."""


class OptionTypeError(DedupError, TypeError):
    """An option is unknown, or its value is of the wrong type."""


class DataError(DedupError, ValueError):
    """A file, a column or a document cannot be used as it is."""


class OutputError(DedupError):
    """The output cannot be written, or not without harm to other data."""


class TokenizerError(DedupError, NotImplementedError):
    """A language's tokenizer needs a package that is missing, or `python_tokenizer=True`."""


class ModelError(DedupError):
    """An embedding model cannot be found or run, or the packages that run it are missing."""


class FallbackWarning(UserWarning):
    """A tokenizer runs in Python, so at its own speed."""


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest choices, with a space before it, or "" if none is near."""
    near = get_close_matches(word, list(choices), n=3)
    return f" Did you mean {' or '.join(map(repr, near))}?" if near else ""


def several_in_one(name: str, columns: Iterable[str]) -> str:
    """A sentence of advice, with a space before it, if `name` is some `columns` joined by commas.

    Returns "" for any other name.
    """
    parts = [part.strip() for part in name.split(",")]
    listed = len(parts) > 1 and set(parts) <= set(columns)
    return " To name several, repeat the option, or in Python give a list." if listed else ""
