"""The vector of a row, from a column of lists of numbers."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from daskdedup.errors import DataError
from daskdedup.inputs import nested
from daskdedup.inputs.columns import Column
from daskdedup.inputs.values import storage_of
from daskdedup.methods.core.documents import Documents, Mask, RowError

MAX_LENGTH = 2**15  # beyond it, products of rounded vectors could be inexact in float32


def holds_vectors(kind: pa.DataType) -> bool:
    """Whether a column of this type can have lists of numbers.

    The null type can, since it is the type given to a column of Python objects. So can a list of
    JSON texts, which is how a file's arrays are read if they mix whole numbers and fractions.
    """
    if not nested.is_list(kind):
        return bool(pa.types.is_null(kind))
    numbers = pa.types.is_floating, pa.types.is_integer, nested.is_json
    return any(is_kind(kind.value_type) for is_kind in numbers)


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
        if present.any() and len(numbers := pc.list_flatten(values)):
            lengths = pc.list_value_length(values).fill_null(0).to_numpy()
            _refuse(lengths > MAX_LENGTH, f"has over {MAX_LENGTH:,} numbers")
            filled = lengths[lengths > 0]
            length = filled[np.bincount(filled)[filled].argmax()]  # the commonest
            _refuse(present & (lengths != length), f"does not have {length} numbers, as others do")
            with np.errstate(over="ignore"):
                vectors = np.asarray(_parsed(numbers), np.float32).reshape(-1, length)
            if not present.all():
                given, vectors = vectors, np.zeros((len(values), length), np.float32)
                vectors[present] = given
            _refuse(
                np.asarray(~np.isfinite(vectors).all(axis=1)), "holds a null, NaN, infinity or text"
            )
        return replace(documents, vectors=vectors)


def _parsed(numbers: pa.ChunkedArray) -> pa.ChunkedArray:
    """Numbers as they are, or from their JSON texts. Any other JSON becomes a null."""
    if not nested.is_json(numbers.type):
        return numbers
    texts = pc.utf8_trim_whitespace(storage_of(numbers))
    return pc.if_else(pc.match_substring_regex(texts, r"^-?\d"), texts, None).cast(pa.float64())


def _refuse(wrong: Mask, cause: str) -> None:
    if wrong.any():
        raise RowError(f"The vector {cause}. Repair it, or make it null.", int(wrong.argmax()))
