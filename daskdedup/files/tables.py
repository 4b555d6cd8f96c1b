"""Operations on Arrow tables and types that pyarrow lacks, or gets wrong for some types."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

TEXTS = (pa.string(), pa.large_string())
VIEWS = {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}


def is_list(type: pa.DataType) -> bool:
    return isinstance(type, pa.ListType | pa.LargeListType) and not pa.types.is_map(type)


def map_leaves(type: pa.DataType, change: Callable[[pa.DataType], pa.DataType]) -> pa.DataType:
    """Apply `change` to every type within `type` that has no fields."""

    def inner(field: pa.Field) -> pa.Field:
        return field.with_type(map_leaves(field.type, change))

    if pa.types.is_struct(type) and type.num_fields:
        return pa.struct(map(inner, type))
    if pa.types.is_map(type):
        return pa.map_(inner(type.key_field), inner(type.item_field), type.keys_sorted)
    if pa.types.is_list(type):
        return pa.list_(inner(type.value_field))
    if pa.types.is_fixed_size_list(type):
        return pa.list_(inner(type.value_field), type.list_size)
    if pa.types.is_large_list(type):
        return pa.large_list(inner(type.value_field))
    return change(type)


def leaves(fields: Iterable[pa.Field], prefix: str = "") -> Iterator[tuple[str, pa.DataType]]:
    """The dotted path and the type of every field that has no fields of its own."""
    for field in fields:
        if pa.types.is_struct(field.type) and field.type.num_fields:
            yield from leaves(field.type, f"{prefix}{field.name}.")
        else:
            yield prefix + field.name, field.type


def paths(fields: Iterable[pa.Field], prefix: str = "") -> Iterator[str]:
    """The dotted path of every field, and of every field in a struct."""
    for field in fields:
        yield prefix + field.name
        if pa.types.is_struct(field.type):
            yield from paths(field.type, f"{prefix}{field.name}.")


def without_views(schema: pa.Schema) -> pa.Schema:
    """The schema with large types in place of views, which Arrow cannot filter or take."""

    def change(type: pa.DataType) -> pa.DataType:
        if isinstance(type, pa.BaseExtensionType):
            storage = map_leaves(type.storage_type, change)
            return type if storage == type.storage_type else storage
        return VIEWS.get(type, type)

    fields = [field.with_type(map_leaves(field.type, change)) for field in schema]
    return pa.schema(fields, schema.metadata)


def cast(column: Any, type: pa.DataType) -> Any:
    """Cast an array or a chunked array, and add as nulls any struct fields that it lacks.

    Only the parts whose type differs are cast, since Arrow corrupts a list of nulls when it casts
    that to its own type.
    """
    if column.type == type:
        return column
    if isinstance(column, pa.ChunkedArray):
        return pa.chunked_array([cast(chunk, type) for chunk in column.chunks], type)
    if not (pa.types.is_struct(column.type) and pa.types.is_struct(type)):
        return column.cast(type)
    fields = [
        cast(column.field(field.name), field.type)
        if field.name in column.type.names
        else pa.nulls(len(column), field.type)
        for field in type
    ]
    return pa.StructArray.from_arrays(fields, fields=list(type), mask=column.is_null())


def cast_table(table: pa.Table, schema: pa.Schema) -> pa.Table:
    return pa.Table.from_arrays(list(map(cast, table.columns, schema.types)), schema=schema)


def select_rows(table: pa.Table, rows: NDArray[Any]) -> pa.Table:
    """`Table.filter` for a mask and `Table.take` for indices, on columns of any type."""
    rows = np.asarray(rows)
    masked = rows.dtype == np.bool_
    if masked and rows.all():
        return table
    if not table.num_columns:
        return no_columns(int(rows.sum()) if masked else len(rows))
    schema = without_views(table.schema)
    if schema != table.schema:
        return cast_table(select_rows(cast_table(table, schema), rows), table.schema)
    return table.filter(rows) if masked else table.take(rows)


def no_columns(rows: int) -> pa.Table:
    """A table that has a number of rows, but no columns."""
    return pa.table({"": pa.nulls(rows)}).select([])


def decoded_bytes(column: pa.Array) -> int:
    """About how many bytes an array would take if its dictionaries were replaced by values."""
    if isinstance(column, pa.StructArray):
        return sum(map(decoded_bytes, column.flatten()))
    if is_list(column.type):
        return 4 * len(column) + decoded_bytes(column.flatten())
    if not isinstance(column, pa.DictionaryArray):
        return int(column.nbytes)
    if column.dictionary.type not in (*TEXTS, pa.binary(), pa.large_binary()):
        return int(len(column) * column.dictionary.nbytes / max(len(column.dictionary), 1))
    lengths = pc.binary_length(column.dictionary).take(column.indices)
    return int(pc.sum(lengths, min_count=0).as_py() + column.indices.nbytes)
