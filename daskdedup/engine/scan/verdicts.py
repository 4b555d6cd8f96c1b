"""What a step has decided about one partition, in the form in which later passes get it."""

from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa

from daskdedup.engine.shuffle.pages import Pages
from daskdedup.inputs.values import unite
from daskdedup.methods.core.documents import Rows
from daskdedup.methods.core.method import Method
from daskdedup.methods.core.stages import OfBatch


class Checksum(NamedTuple):
    """Of the documents that a step saw in a partition. Its verdicts hold only for those."""

    documents: int
    digest: int


class Verdicts(NamedTuple):
    pages: Pages
    checksum: Checksum
    # Rows `[address, document, number]`, by which the documents in one column are to be replaced.
    renumbering: Pages | None = None
    renumbered_column: int = 0
    ids: Pages | None = None  # the ids of the documents that the verdicts name as matches
    names: Pages | None = None  # the names of the references among those documents

    def rows(self, method: Method) -> Rows:
        """The verdicts as `method.apply` takes them."""
        rows = method.arrange(self.pages.rows())
        if self.renumbering:
            _, documents, numbers = self.renumbering.rows().T
            column, order = rows[:, self.renumbered_column], documents.argsort()
            column[:] = numbers[order[documents.searchsorted(column, sorter=order)]]
        return rows


class LookUp(NamedTuple):
    """What a step has in place of `Verdicts`, if it judges each batch as that is read."""

    judge: OfBatch


class Ids(NamedTuple):
    """The ids or names of some documents, which may lie in any partition."""

    documents: Rows  # sorted
    values: pa.ChunkedArray

    @classmethod
    def of(cls, pages: Pages | None) -> Self:
        if not (tables := list(pages or ())):
            return cls(np.zeros(0, np.uint64), pa.chunked_array([], pa.null()))
        table = unite(tables).sort_by("document")
        return cls(table["document"].to_numpy(), table["value"])

    def find(self, documents: Rows) -> pa.ChunkedArray:
        """The value for each of `documents`, or null if it has none here."""
        missing = ~np.isin(documents, self.documents)
        return self.values.take(pa.array(self.documents.searchsorted(documents), mask=missing))
