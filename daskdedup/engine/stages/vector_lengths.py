"""Makes sure that all vectors of a step have one length. A batch's reader sees only its own."""

from collections.abc import Iterable
from typing import NamedTuple, Self

from daskdedup.engine.scan.filtered import FilteredBatch
from daskdedup.errors import DataError
from daskdedup.methods.core.documents import Documents


class FirstVector(NamedTuple):
    """The first vector of some rows: how many numbers it has, and its file and row."""

    length: int
    place: str

    @classmethod
    def of(cls, documents: Documents, batch: FilteredBatch) -> Self | None:
        if documents.vectors is None or not documents.vectors.size:
            return None
        row = int(batch.rows[documents.present.argmax()])
        return cls(documents.vectors.shape[1], batch.batch.where(row))


def of_one_length(vectors: Iterable[FirstVector | None]) -> FirstVector | None:
    """Return the first of `vectors`, or raise if another differs from it in length."""
    first = None
    for each in filter(None, vectors):
        first = first or each
        if each.length != first.length:
            raise DataError(
                f"{each.place}: The vector's length is {each.length:,}, but in {first.place} "
                f"it is {first.length:,}. Give all rows vectors from one model."
            )
    return first
