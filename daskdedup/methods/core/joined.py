"""The values of documents, as a join delivers them."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pyarrow as pa

from daskdedup.methods.core.documents import Rows
from daskdedup.methods.core.lists import Lists


@dataclass(frozen=True)
class Joined:
    """A block of a join's answers: an address, a document and a value for each request.

    They are sorted by address, which is where the request asked for the value to be sent.

    Values keep their Arrow type. Only lists of uint64 come as `Lists`, which are never copied.
    """

    addresses: Rows
    documents: Rows
    values: pa.ChunkedArray | Lists

    def __len__(self) -> int:
        return len(self.addresses)

    def __getitem__(self, rows: slice) -> Self:
        return type(self)(self.addresses[rows], self.documents[rows], self.values[rows])

    def __add__(self, later: Self) -> Self:
        if isinstance(self.values, Lists):
            values = Lists.joined([self.values, later.values])
        else:
            values = pa.chunked_array([*self.values.chunks, *later.values.chunks])  # type: ignore[union-attr]
        addresses = np.concatenate([self.addresses, later.addresses])
        return type(self)(addresses, np.concatenate([self.documents, later.documents]), values)

    def of(self, documents: Rows) -> Any:
        """The values of `documents`, each of which must have an answer in this block."""
        order = self.documents.argsort()
        rows = order[self.documents.searchsorted(documents, sorter=order)]
        return self.values[rows] if isinstance(self.values, Lists) else self.values.take(rows)
