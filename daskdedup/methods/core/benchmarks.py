"""A benchmark as a method gets it, once its files have been read."""

from dataclasses import dataclass, field

import pyarrow as pa
import pyarrow.compute as pc

# A column of a benchmark. Each row has its string, the elements of its list, or what its chat says.
# The role is empty outside chats. There are no nulls.
COLUMN = pa.large_list(pa.struct({"role": pa.large_string(), "text": pa.large_string()}))


@dataclass(frozen=True)
class Benchmark:
    """A benchmark's name, and the texts of its items."""

    name: str
    origin: str  # its paths and columns, without credentials
    digest: str  # of the columns
    # Each COLUMN that the user named. An item is one row of them all.
    columns: tuple[pa.LargeListArray, ...] = field(repr=False, compare=False)

    @property
    def items(self) -> int:
        return len(self.columns[0])

    def text(self, item: int) -> str:
        return "\n".join(joined(column[item : item + 1])[0].as_py() for column in self.columns)


def joined(column: pa.LargeListArray) -> pa.LargeStringArray:
    """One text for each row of a benchmark's column, with blank lines between its strings."""
    texts = pa.LargeListArray.from_arrays(column.offsets, column.values.field("text"))
    return pc.binary_join(texts, pa.scalar("\n\n", pa.large_string()))
