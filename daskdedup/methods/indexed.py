"""The options of a method whose keys can be stored in an index, and the layout of that index."""

from dataclasses import dataclass
from functools import partial
from os import PathLike
from typing import ClassVar

import numpy as np

from daskdedup.errors import OptionError
from daskdedup.methods.documents import Mask, Rows
from daskdedup.methods.plans import Keyed
from daskdedup.options import option

INDEX = 2**64 - 1  # stands for an indexed document that cannot be named

_option = partial(option, section="Index")


@dataclass(frozen=True, kw_only=True)
class Indexed(Keyed):
    index_file: ClassVar[str]  # a file's path in the index, to format with `bucket` and `name`
    # Which files of an index of datatrove's hold its keys. A group `bucket` is optional.
    datatrove_index_file: ClassVar[str | None] = None

    index: tuple[str | PathLike[str], ...] = _option(
        (), "Also remove what this index holds. There may be several.", metavar="FOLDER"
    )
    index_only: bool = _option(False, "Remove only what an index holds.")
    trust_index: bool = _option(
        False, "Accept an index of datatrove's, whose settings are unknown."
    )

    @property
    def hash_bits(self) -> int:
        """What an index stores of each column of a hash."""
        return 64

    def check(self) -> None:
        super().check()
        if self.index and self.group_by is not None:
            raise OptionError("An index knows no groups. Give either group_by or index.")
        if self.index_only and not self.index:
            raise OptionError("index_only removes only what matches an index. Give one with index.")


def unnamed(found: Mask) -> Rows:
    """What `find` takes as `indexed`, where an index only says whether it has each key."""
    return np.where(found, np.uint64(INDEX), np.uint64(0))
