"""One schema for files that differ, without dropping a column or changing a value."""

from collections import Counter
from collections.abc import Iterable, Mapping

import pyarrow as pa

from daskdedup.errors import DataError
from daskdedup.files.tables import VIEWS, cast, is_list, no_columns

# JSON values that are all NaN: fractions beside numbers, and missing values beside anything else.
ONLY_NAN = pa.opaque(pa.null(), "nan", "daskdedup")


class Conflict(Exception):
    """No type holds the values of both."""

    def __init__(self, path: tuple[str, ...], first: pa.DataType, second: pa.DataType) -> None:
        self.column, self.first, self.second = ".".join(path), first, second


def unify(schemas: Iterable[tuple[str, Iterable[pa.Field]]]) -> pa.Schema:
    """Merge schemas, each given with the place that has it. Columns keep their first order."""
    places: dict[pa.DataType, str] = {}
    for place, schema in schemas:
        places.setdefault(pa.struct(schema), place)
    merged = next(iter(places), pa.struct([]))
    for type, place in places.items():
        try:
            merged = _merge(merged, type, ())
        except Conflict as conflict:
            other = next((places[other] for other in places if _clash(other, type)), "other files")
            raise DataError(
                f"{conflict.column!r} is {conflict.first} in {other} but {conflict.second} in "
                f"{place}. Give it one type, or choose the other columns with --select (columns=)."
            ) from None
    return pa.schema(merged)


def conform(
    table: pa.Table, schema: pa.Schema, constants: Mapping[str, str | None], place: str
) -> pa.Table:
    """Give `table` exactly `schema`. A column that it lacks is one of `constants`, or null."""
    present = set(table.column_names)

    def column(field: pa.Field) -> pa.Array | pa.ChunkedArray:
        if field.name not in present:
            if (value := constants.get(field.name)) is None:
                return pa.nulls(len(table), field.type)
            return pa.repeat(value, len(table)).cast(field.type)
        try:
            return cast(table[field.name], field.type)
        except pa.ArrowInvalid as error:
            raise DataError(
                f"{place}: {field.name!r} is {field.type} in other files, which cannot hold its "
                f"values here: {error}. Give it one type, or choose the other columns with "
                "--select (columns=)."
            ) from None

    if not schema.names:
        return no_columns(len(table))
    return pa.Table.from_arrays([column(field) for field in schema], schema=schema)


def _clash(first: pa.DataType, second: pa.DataType) -> bool:
    try:
        _merge(first, second, ())
    except Conflict:
        return True
    return False


def _merge(first: pa.DataType, second: pa.DataType, path: tuple[str, ...]) -> pa.DataType:
    if first == second or pa.types.is_null(second):
        return first
    if pa.types.is_null(first):
        return second
    if ONLY_NAN in (first, second):
        other = second if first == ONLY_NAN else first
        return pa.float64() if pa.types.is_integer(other) or pa.types.is_decimal(other) else other
    if pa.types.is_struct(first) and pa.types.is_struct(second):
        ours, theirs = ({field.name: field for field in type} for type in (first, second))
        return pa.struct(
            _merge_fields(ours[name], theirs[name], (*path, name))
            if name in ours and name in theirs
            else field.with_nullable(True)
            for name, field in (ours | theirs).items()
        )
    if is_list(first) and is_list(second):
        large = pa.types.is_large_list(first) or pa.types.is_large_list(second)
        item = _merge_fields(first.value_field, second.value_field, path)
        return pa.large_list(item) if large else pa.list_(item)
    pair = [_plain(first), _plain(second)]
    # Arrow's casts refuse to change a value, except this one.
    if any(map(pa.types.is_decimal, pair)) and any(map(pa.types.is_floating, pair)):
        raise Conflict(path, first, second)
    if pa.uint64() in pair and any(map(pa.types.is_signed_integer, pair)):
        return pa.decimal128(38, 0)
    try:
        schemas = [pa.schema([("", type)]) for type in pair]
        return pa.unify_schemas(schemas, promote_options="permissive").types[0]
    except pa.ArrowException:
        raise Conflict(path, first, second) from None


def _merge_fields(first: pa.Field, second: pa.Field, path: tuple[str, ...]) -> pa.Field:
    merged = first.with_type(_merge(first.type, second.type, path))
    return merged.with_nullable(first.nullable or second.nullable)


def _plain(type: pa.DataType) -> pa.DataType:
    return type.value_type if pa.types.is_dictionary(type) else VIEWS.get(type, type)


def renamed(schema: pa.Schema, rename: Mapping[str, str], place: str) -> pa.Schema:
    names = [rename.get(name, name) for name in schema.names]
    for name, uses in Counter(names).items():
        if uses > 1:
            raise DataError(f"{place} would have two columns named {name!r}. Rename the other too.")
    return pa.schema(map(pa.Field.with_name, schema, names), schema.metadata)
