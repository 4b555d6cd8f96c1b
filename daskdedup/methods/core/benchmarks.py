"""A benchmark as a method gets it, once its files have been read."""

from dataclasses import dataclass, field

import pyarrow as pa


@dataclass(frozen=True)
class Benchmark:
    """A benchmark's name, and the texts of its items."""

    name: str
    origin: str  # its paths and columns, without credentials
    digest: str  # of the texts
    # An array for each column that the user named, without nulls. An item is one row of them all.
    texts: tuple[pa.LargeStringArray, ...] = field(repr=False, compare=False)

    @property
    def items(self) -> int:
        return len(self.texts[0])

    def text(self, item: int) -> str:
        return "\n".join(column[item].as_py() for column in self.texts)
