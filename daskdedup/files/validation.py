"""Finds the values that Arrow's readers accept although they are invalid, such as bad UTF-8."""

from bisect import bisect_left
from typing import NamedTuple

import pyarrow as pa

from daskdedup.files.tables import TEXTS


class Invalid(NamedTuple):
    row: int
    cause: str


def first_invalid(column: pa.Array) -> Invalid | None:
    """The first row with a string that is not UTF-8, or with an index outside its dictionary."""
    if not _needs_validation(column.type) or not (cause := _fault(column)):
        return None
    if pa.types.is_nested(column.type):
        inner = column.flatten() if pa.types.is_struct(column.type) else [column.values]
        if not any(map(first_invalid, inner)):  # then only a date or the like is out of range
            return None
    row = bisect_left(
        range(len(column)), True, key=lambda row: bool(_fault(_copy(column, row + 1)))
    )
    row = min(row, len(column) - 1)
    if column.type in TEXTS:
        try:
            column[row].as_buffer().to_pybytes().decode()
        except UnicodeDecodeError as error:
            return Invalid(row, f"invalid UTF-8 at byte {error.start}")
    return Invalid(row, "invalid UTF-8" if "UTF8" in cause else "a damaged value")


def _needs_validation(type: pa.DataType) -> bool:
    if isinstance(type, pa.BaseExtensionType):
        return _needs_validation(type.storage_type)
    inner = (type.field(index).type for index in range(type.num_fields))
    plain = type in (*TEXTS, pa.string_view()) or pa.types.is_dictionary(type)
    return plain or any(map(_needs_validation, inner))


def _copy(column: pa.Array, rows: int) -> pa.Array:
    """A copy of the first rows. Validating a slice of nested values would cover all rows."""
    return pa.concat_arrays([column[:rows]])


def _fault(column: pa.Array) -> str:
    """What Arrow finds wrong with an array, or "" if it is valid."""
    try:
        column.validate(full=True)
    except (pa.ArrowInvalid, pa.ArrowIndexError) as error:
        return str(error)
    return ""
