"""The vector of a row, from a column of lists of numbers."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from daskdedup.errors import DataError
from daskdedup.inputs import nested
from daskdedup.inputs.columns import Column
from daskdedup.methods.core.documents import Documents, Mask, RowError


def holds_vectors(kind: pa.DataType) -> bool:
    """Whether a column of this type can have lists of numbers.

    The null type can, since it is the type given to a column of Python objects.
    """
    if not nested.is_list(kind):
        return bool(pa.types.is_null(kind))
    return bool(pa.types.is_floating(kind.value_type) or pa.types.is_integer(kind.value_type))


@dataclass(frozen=True)
class RowVector:
    """The column of lists of numbers from which a step reads each row's vector."""

    columns: tuple[Column]

    @property
    def inputs(self) -> list[str]:
        """The top-level column that it reads."""
        return [self.columns[0].path[0]]

    def documents(self, table: pa.Table, validated: bool = False) -> Documents:
        [column] = self.columns
        if not holds_vectors((values := column.get(table)).type):
            raise DataError(f"Column {str(column)!r} holds {values.type}, not lists of numbers.")
        present = np.asarray(values.is_valid())
        documents = Documents.of(pa.array([""] * len(values), nested.TEXT, mask=~present))
        vectors = np.zeros((len(values), 0), np.float32)
        if present.any() and (numbers := nested.elements(values)):
            lengths = pc.list_value_length(values).fill_null(0).to_numpy()
            length = lengths[present][0]
            _refuse(present & (lengths != length), f"does not have {length} numbers, as others do")
            vectors = np.zeros((len(values), length), np.float32)
            vectors[present] = numbers.values.to_numpy().reshape(-1, length)
            not_finite = np.count_nonzero(~np.isfinite(vectors), axis=1)
            _refuse(not_finite > 0, "holds a null, NaN or infinity")
        return replace(documents, vectors=vectors)


def _refuse(wrong: Mask, cause: str) -> None:
    if wrong.any():
        raise RowError(f"The vector {cause}. Repair it, or make it null.", int(wrong.argmax()))
