"""Reads the values of the columns that a step names: texts, groups, scores and ids."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from _daskdedup.hashing.digests import xxh128
from daskdedup.errors import DataError
from daskdedup.files.tables import TEXTS, VIEWS
from daskdedup.inputs.columns import Column
from daskdedup.methods.core.documents import Rows
from daskdedup.text.arrow import as_texts, is_text, widen


def texts_of(column: Column, table: pa.Table, validated: bool = False) -> pa.LargeStringArray:
    """The strings of `column` in `table`. Raises unless they are text in valid UTF-8.

    `validated` says that the table's strings are known to be UTF-8.
    """
    values = column.get(table)
    if values.null_count == len(values):  # pandas makes floats of those
        return pa.nulls(len(values), pa.large_string())
    if not is_text(values.type):
        raise DataError(f"Column {str(column)!r} holds {values.type}, not text.")
    return widen(values) if validated and values.type in TEXTS else as_texts(values)


def groups_of(column: Column, table: pa.Table) -> Rows:
    """Each row's group for `group_by`: a 64-bit hash of its value, or 0 for a null."""
    values = comparable(column.get(table))
    try:
        values = values.cast(pa.large_binary() if is_text(values.type) else pa.large_string())
    except pa.ArrowNotImplementedError:
        raise DataError(f"Cannot group by {str(column)!r}, which holds {values.type}.") from None
    digests = xxh128(values.combine_chunks().view(pa.large_string()))
    keys: Rows = np.where(values.is_valid().to_numpy(), digests[:, 0], np.uint64(0))
    return keys


def unite(tables: Iterable[pa.Table]) -> pa.Table:
    """Concatenate tables, and promote the types of their columns where those differ.

    They differ if each table's were inferred from its own Python objects.
    """
    try:
        return pa.concat_tables(tables, promote_options="permissive")
    except (pa.ArrowInvalid, pa.ArrowTypeError) as error:
        raise DataError(f"The scores or ids are of mixed types: {error}") from error


def plain_type(kind: pa.DataType) -> pa.DataType:
    """`kind` without a dictionary or view encoding, which Arrow cannot sort or take from."""
    return plain_type(kind.value_type) if pa.types.is_dictionary(kind) else VIEWS.get(kind, kind)


def plain(values: pa.ChunkedArray) -> pa.ChunkedArray:
    return values.cast(plain_type(values.type))


def storage_of(values: pa.ChunkedArray) -> pa.ChunkedArray:
    """The values of an extension type, in the type that stores them."""
    return pa.chunked_array([each.storage for each in values.chunks], values.type.storage_type)


def comparable(values: pa.ChunkedArray) -> pa.ChunkedArray:
    """The values in a type that Arrow can sort, and in which equal values have equal bits."""
    if isinstance(values.type, pa.BaseExtensionType):
        values = storage_of(values)
    values = plain(values)
    if not pa.types.is_floating(values.type):
        return values
    values = pc.add(values.cast(pa.float64()), 0.0)  # -0.0 becomes 0.0
    return pc.if_else(pc.is_nan(values), None, values)  # NaN is how pandas writes a missing value


def as_strings(values: pa.ChunkedArray) -> pa.ChunkedArray:
    """Ids of any type as strings. Bytes that are not UTF-8 are written in hexadecimal."""
    text = pa.large_string()
    if not isinstance(values.type, pa.BaseExtensionType):
        try:
            return values.cast(text)
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError):  # bytes that are not UTF-8
            pass
    ids = (each.hex() if isinstance(each, bytes) else each for each in values.to_pylist())
    return pa.chunked_array([[None if each is None else str(each) for each in ids]], text)
