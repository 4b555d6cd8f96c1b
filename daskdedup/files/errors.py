"""Errors that name the file and the cure, in place of those of the libraries."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Self

from daskdedup.errors import DataError, DedupError, several_in_one
from daskdedup.files.storage.urls import without_credentials

SELECT = "--select (select=, or columns= in read)"  # how messages name that option


@contextmanager
def explained(kind: type[DedupError], failure: str, cure: str = "") -> Iterator[None]:
    """Raise any library's error from the block as a `kind`, with the text "failure: cause. cure".

    It catches every type, since each store's client has its own. Our own errors pass unchanged.
    """
    try:
        yield
    except (DedupError, MemoryError):
        raise
    except Exception as error:
        raise kind(f"{failure}: {_cause(error)}. {cure}".rstrip()) from None


def _cause(error: Exception) -> str:
    """The first line of a library's error, without any credentials in it."""
    cause = getattr(error, "strerror", None) or str(error).strip() or type(error).__name__
    cause = without_credentials(cause).splitlines()[0][:300].rstrip(". ")
    # The Hub explains in its answer how to get access to a gated repository, for example.
    for each in (error, error.__cause__):
        if (said := getattr(each, "server_message", None)) and said.rstrip(". ") not in cause:
            said = " ".join(without_credentials(said).split())[:1000].rstrip(". ")
            return f"{cause}. The Hub says: {said}"
    return cause


class NeedsOptionError(DataError):
    """The message advises an option for reading, such as `--encoding` or `--select`.

    Whoever opens other files than a job's input must add how those options reach them.
    """


class AccessError(DataError):
    """A file could not be read for a cause that says nothing about its bytes, such as its store."""


class MissingColumnError(DataError):
    """A file lacks a column. `cause` is the message without its cure, for callers with another."""

    cause: str

    @classmethod
    def of(cls, cause: str, name: str, known: Iterable[str], otherwise: str = "") -> Self:
        """The error for the column `name`, given the `known` ones. `otherwise` is a second cure."""
        rename = f" Give one of them that name with --rename OLD={name} (rename=){otherwise}."
        error = cls(cause + (several_in_one(name, known) or rename))
        error.cause = cause
        return error
