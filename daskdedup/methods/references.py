"""References: documents that a corpus is matched against, and that are never removed.

They are those of the corpus in `against`, or of an index. Their numbers lie above the corpus's own.
"""

from dataclasses import dataclass
from functools import partial
from os import PathLike
from typing import Any

import numpy as np

from daskdedup.errors import OptionError
from daskdedup.methods.documents import Mask, Rows
from daskdedup.methods.plans import Keyed
from daskdedup.options import option

REFERENCE = 2**63  # the least number of a reference
INDEXED = REFERENCE + 2**62  # and of one in an index
UNNAMED = 2**64 - 1  # stands for a reference that cannot be named

reference_option = partial(option, section="Other corpora")


@dataclass(frozen=True, kw_only=True)
class Referencing(Keyed):
    """A method whose `find` takes the references that have each key."""

    against: Any = reference_option(
        None,
        "Also remove what matches this corpus, which is never changed or written. Repeat it "
        "for each path. In Python it may be a list of paths, or a frame.",
        metavar="PATH",
        repeats=True,
    )
    against_column: str | tuple[str, ...] | None = reference_option(
        None, "That corpus's text column, if it has another name.", metavar="COLUMN", repeats=True
    )
    against_only: bool = reference_option(False, "Remove only what matches that corpus.")
    expect_overlap: bool = reference_option(
        False, "Go on although another corpus or an index matches over 90% of the documents."
    )

    @property
    def references_only(self) -> bool:
        """Whether the corpus's own documents do not match one another."""
        return self.against_only

    def inner_paths(self) -> list[Any]:
        return [self.against] if isinstance(self.against, str | PathLike | list | tuple) else []

    def check(self) -> None:
        super().check()
        for name in ("against_column", "against_only"):
            if getattr(self, name) and self.against is None:
                raise OptionError(f"{name} needs another corpus. Name one with against.")


def turns(numbers: Rows) -> Rows:
    """Numbers of documents as they sort with the references first, or the other way round."""
    return numbers ^ np.uint64(REFERENCE)


def unnamed(found: Mask) -> Rows:
    """What `find` takes as `known`, where an index only says whether it has each key."""
    return np.where(found, np.uint64(UNNAMED), np.uint64(0))
