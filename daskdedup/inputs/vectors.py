"""The vector of a row, from a column of lists of numbers."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from daskdedup.errors import DataError
from daskdedup.inputs import nested
from daskdedup.inputs.columns import Column
from daskdedup.inputs.values import storage_of
from daskdedup.methods.core.documents import Documents, Mask, RowError

MAX_LENGTH = 2**15  # beyond it, products of rounded vectors could be inexact in float32
TINY = 1e-30  # float32 loses the digits of numbers that are much smaller


def holds_vectors(kind: pa.DataType) -> bool:
    """Whether a column of this type can have lists of numbers, or else nothing at all.

    The null type is given to a column of Python objects. A JSON file's field is read as strings if
    it is always null, and as lists of strings if its arrays are all empty.
    """
    inner = kind.value_type if nested.is_list(kind) else kind
    return _is_list_of_numbers(kind) or inner in (pa.null(), pa.string())


def _is_list_of_numbers(kind: pa.DataType) -> bool:
    """A file's arrays are read as lists of JSON texts if they mix whole numbers and fractions."""
    numbers = pa.types.is_floating, pa.types.is_integer, nested.is_json
    return nested.is_list(kind) and any(is_kind(kind.value_type) for is_kind in numbers)


@dataclass(frozen=True)
class RowVector:
    """The column of lists of numbers from which a step reads each row's vector."""

    columns: tuple[Column]

    @property
    def inputs(self) -> list[str]:
        """The top-level column that it reads."""
        return [self.columns[0].path[0]]

    def documents(self, table: pa.Table, validated: bool = False) -> Documents:
        """Make a document of each row. An empty list counts as a null."""
        [column] = self.columns
        if nested.is_list((values := column.get(table)).type):
            lengths = pc.list_value_length(values).fill_null(0).to_numpy()
            present = lengths > 0
        else:
            present = np.asarray(values.is_valid())
        documents = Documents.of(pa.array([""] * len(values), nested.TEXT, mask=~present))
        if not present.any():
            return replace(documents, vectors=np.zeros((len(values), 0), np.float32))
        if not _is_list_of_numbers(values.type):
            raise DataError(
                f"Column {str(column)!r} holds {values.type}, not lists of numbers. "
                "Name the column that has the vectors."
            )
        _refuse(lengths > MAX_LENGTH, f"has over {MAX_LENGTH:,} numbers")
        filled = lengths[present]
        length = filled[np.bincount(filled)[filled].argmax()]  # the commonest
        _refuse(present & (lengths != length), f"does not have {length} numbers, as others do")
        vectors = _as_float32(np.asarray(_parsed(pc.list_flatten(values))).reshape(-1, length))
        if not present.all():
            given, vectors = vectors, np.zeros((len(values), length), np.float32)
            vectors[present] = given
        finite = np.isfinite(vectors).all(axis=1)
        _refuse(np.asarray(~finite), "holds a null, NaN, infinity or text")
        return replace(documents, vectors=vectors)


def _as_float32(vectors: NDArray[Any]) -> NDArray[np.float32]:
    """A vector that is too long or too short for float32 is scaled, which keeps its direction."""
    with np.errstate(over="ignore", invalid="ignore"):
        narrow = np.asarray(vectors, np.float32)
        if vectors.dtype == np.float64:
            peaks = np.maximum(vectors.max(axis=1), -vectors.min(axis=1))
            extreme = (peaks > 1 / TINY) | ((peaks > 0) & (peaks < TINY))
            narrow[extreme] = vectors[extreme] / peaks[extreme, np.newaxis]
    return narrow


def _parsed(numbers: pa.ChunkedArray) -> pa.ChunkedArray:
    """Numbers as they are, or from their JSON texts. Any other JSON becomes a null."""
    if not nested.is_json(numbers.type):
        return numbers
    texts = pc.utf8_trim_whitespace(storage_of(numbers))
    return pc.if_else(pc.match_substring_regex(texts, r"^-?\d"), texts, None).cast(pa.float64())


def _refuse(wrong: Mask, cause: str) -> None:
    if wrong.any():
        raise RowError(f"The vector {cause}. Repair it, or make it null.", int(wrong.argmax()))
