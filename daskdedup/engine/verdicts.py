"""What a step has decided about one partition, as it waits for the passes that apply it."""

from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa

from daskdedup.engine.shuffle.blocks import Delivery
from daskdedup.engine.values import unite
from daskdedup.methods.base import Method
from daskdedup.methods.documents import Rows
from daskdedup.methods.plans import ByKey, Keyed


class Checksum(NamedTuple):
    """Of the documents that a step saw in a partition. Verdicts hold for exactly those."""

    documents: int
    digest: int


class Verdicts(NamedTuple):
    delivery: Delivery
    checksum: Checksum
    renumbering: Delivery | None = None  # `[document, number]` for `ByKey.renumbered_column`
    ids: Delivery | None = None  # of the documents that the verdicts name as matches

    def rows(self, method: Method) -> Rows:
        assert isinstance(method, Keyed)
        rows = method.arrange(self.delivery.rows())
        if self.renumbering and isinstance(method, ByKey):
            documents, numbers = self.renumbering.rows().T
            column, order = rows[:, method.renumbered_column], documents.argsort()
            column[:] = numbers[order[documents.searchsorted(column, sorter=order)]]
        return rows

    def __sizeof__(self) -> int:
        return sum(
            part.__sizeof__() for part in (self.delivery, self.renumbering, self.ids) if part
        )


class Ids(NamedTuple):
    """The values in `id_column` of some documents, which may lie in any partition."""

    documents: Rows  # sorted
    values: pa.ChunkedArray

    @classmethod
    def of(cls, delivery: Delivery | None) -> Self:
        if not (tables := list(delivery.tables()) if delivery else []):
            return cls(np.zeros(0, np.uint64), pa.chunked_array([], pa.null()))
        table = unite(tables).sort_by("document")
        return cls(table["document"].to_numpy(), table["value"])

    def find(self, documents: Rows) -> pa.ChunkedArray:
        """Null for a document that is not among them."""
        missing = ~np.isin(documents, self.documents)
        return self.values.take(pa.array(self.documents.searchsorted(documents), mask=missing))
