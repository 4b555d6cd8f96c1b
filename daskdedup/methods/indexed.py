"""The options of a method whose keys can be stored in an index, and the layout of that index."""

from dataclasses import dataclass
from os import PathLike
from typing import ClassVar

import pyarrow as pa

from daskdedup.errors import OptionError
from daskdedup.methods.documents import Documents
from daskdedup.methods.references import Referencing, reference_option


@dataclass(frozen=True, kw_only=True)
class Indexed(Referencing):
    index_file: ClassVar[str]  # a file's path in the index, to format with `bucket` and `name`
    # Which files of an index of datatrove's hold its keys. A group `bucket` is optional.
    datatrove_index_file: ClassVar[str | None] = None

    index: tuple[str | PathLike[str], ...] = reference_option(
        (), "Also remove what this index holds. There may be several.", metavar="FOLDER"
    )
    index_only: bool = reference_option(False, "Remove only what an index holds.")
    trust_index: bool = reference_option(
        False, "Accept an index of datatrove's, whose settings are unknown."
    )

    @property
    def references_only(self) -> bool:
        return self.index_only or super().references_only

    @property
    def hash_bits(self) -> int:
        """What an index stores of each column of a hash."""
        return 64

    @property
    def checks_matches(self) -> bool:
        """If so, an index holds the kept documents alone, each with one of its `summaries`."""
        return False

    def summaries(self, documents: Documents, threads: int = 1) -> pa.ChunkedArray:
        raise NotImplementedError

    def check(self) -> None:
        super().check()
        if self.index and self.group_by is not None:
            raise OptionError("An index knows no groups. Give either group_by or index.")
        if self.index_only and not self.index:
            raise OptionError("index_only removes only what matches an index. Give one with index.")
