"""What a step has decided about one partition, in the form in which later passes get it."""

from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa

from daskdedup.engine.scan.numbering import Numbering
from daskdedup.engine.shuffle.pages import Pages
from daskdedup.inputs.values import unite
from daskdedup.methods.core.documents import Rows, is_among
from daskdedup.methods.core.method import Method
from daskdedup.methods.core.stages import OfBatch


class Checksum(NamedTuple):
    """The count and the hash of the documents that a step saw in one partition.

    The step's verdicts hold only for exactly those documents.
    """

    documents: int
    digest: int


class Verdicts(NamedTuple):
    """One step's stored verdicts for one partition, with any ids and names of their matches."""

    pages: Pages
    checksum: Checksum
    # Rows `[address, document, number]`, by which the documents in one column are to be replaced.
    renumbering: Pages | None = None
    renumbered_column: int = 0
    ids: Pages | None = None  # the ids of the documents that the verdicts name as matches
    names: Pages | None = None  # the names of the references among those documents
    numbering: Numbering | None = None  # if a mark names documents by their rows in the input

    def rows(self, method: Method) -> Rows:
        """The verdicts as `method.apply` takes them."""
        rows = method.arrange(self.pages.rows())
        if self.renumbering:
            _, documents, numbers = self.renumbering.rows().T
            column, order = rows[:, self.renumbered_column], documents.argsort()
            column[:] = numbers[order[documents.searchsorted(column, sorter=order)]]
        return rows


class LookUp(NamedTuple):
    """A function that judges each batch as it is read, in place of a step's stored `Verdicts`."""

    judge: OfBatch


class Ids(NamedTuple):
    """A table from the numbers of some documents, in any partition, to their ids or names."""

    documents: Rows  # sorted
    values: pa.ChunkedArray

    @classmethod
    def of(cls, pages: Pages | None) -> Self:
        if not (tables := list(pages or ())):
            return cls(np.zeros(0, np.uint64), pa.chunked_array([], pa.null()))
        table = unite(tables).sort_by("document")
        return cls(table["document"].to_numpy(), table["value"])

    def find(self, documents: Rows) -> pa.ChunkedArray:
        """The id or name of each of `documents`, or null if the table lacks that document."""
        missing = ~is_among(documents, self.documents)
        return self.values.take(pa.array(self.documents.searchsorted(documents), mask=missing))
