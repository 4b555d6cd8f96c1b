"""What a step has decided about one partition, as it waits for the passes that apply it."""

from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa

from daskdedup.engine.shuffle.pages import Pages
from daskdedup.engine.values import unite
from daskdedup.methods.base import Method
from daskdedup.methods.documents import Rows
from daskdedup.methods.plans import ByKey, Keyed


class Checksum(NamedTuple):
    """Of the documents that a step saw in a partition. Verdicts hold for exactly those."""

    documents: int
    digest: int


class Verdicts(NamedTuple):
    pages: Pages
    checksum: Checksum
    renumbering: Pages | None = None  # `[address, document, number]` for `ByKey.renumbered_column`
    ids: Pages | None = None  # of the documents that the verdicts name as matches
    names: Pages | None = None  # of the references among those, as strings

    def rows(self, method: Method) -> Rows:
        assert isinstance(method, Keyed)
        rows = method.arrange(self.pages.rows())
        if self.renumbering and isinstance(method, ByKey):
            _, documents, numbers = self.renumbering.rows().T
            column, order = rows[:, method.renumbered_column], documents.argsort()
            column[:] = numbers[order[documents.searchsorted(column, sorter=order)]]
        return rows


class Table(NamedTuple):
    """What a lookup has in place of verdicts. It serves every partition."""

    value: Any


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
        """Null for a document that is not among them."""
        missing = ~np.isin(documents, self.documents)
        return self.values.take(pa.array(self.documents.searchsorted(documents), mask=missing))
