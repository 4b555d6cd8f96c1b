"""One schema for files that differ, without dropping a column or changing a value."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping

import pyarrow as pa

from daskdedup.errors import DataError
from daskdedup.files.errors import SELECT, NeedsOptionError
from daskdedup.files.tables import VIEWS, cast, is_list, leaves, no_columns

# The type of a JSON field that has held only NaN so far. If other records have numbers there, it
# becomes a float. If they have anything else, NaN counts as a missing value.
ONLY_NAN = pa.opaque(pa.null(), "nan", "daskdedup")

Merge = Callable[[pa.DataType, pa.DataType], pa.DataType]


class Conflict(Exception):
    """Two types cannot be merged, since no type holds the values of both."""

    def __init__(self, path: tuple[str, ...], first: pa.DataType, second: pa.DataType) -> None:
        self.column, self.first, self.second = ".".join(path), first, second


def unify(
    schemas: Iterable[tuple[str, Iterable[pa.Field]]],
    merge_items: Merge | None = None,
    named: bool = False,
) -> pa.Schema:
    """Merge schemas into one. Each comes with the name of its file, for errors.

    Columns stay in the order in which they first appear. `merge_items`, if given, merges the types
    of list items in place of the usual rules. `named` says that the user's options name these
    columns, so an error does not advise leaving one out.
    """
    places: dict[pa.DataType, str] = {}
    for place, schema in schemas:
        places.setdefault(pa.struct(schema), place)
    merged = next(iter(places), pa.struct([]))
    for type, place in places.items():
        try:
            merged = _merge(merged, type, (), merge_items)
        except Conflict as conflict:
            clashing = (places[each] for each in places if merged_or_none(each, type) is None)
            other = next(clashing, "other files")
            cure = "name another column" if named else f"choose the other columns with {SELECT}"
            raise (DataError if named else NeedsOptionError)(
                f"{conflict.column!r} is {conflict.first} in {other} but {conflict.second} in "
                f"{place}. Give it one type, or {cure}."
            ) from None
    return pa.schema(merged)


def side_by_side(
    schemas: Mapping[str, pa.Schema], places: Mapping[str, str], shared: Collection[str]
) -> tuple[pa.Schema, dict[str, pa.Schema]]:
    """Reconcile the schemas of formats that each keep their own columns.

    Returns one schema with the columns of all, and the schema in which each format is to be read.
    Only the `shared` dotted paths get one type in all formats. Lists among them keep their own
    types, since they are only read as text. `places` names a file of each format, for errors.
    """
    flat = (
        (places[key], [pa.field(*leaf) for leaf in leaves(schema) if _is_flat(*leaf, shared)])
        for key, schema in schemas.items()
    )
    types = {field.name: field.type for field in unify(flat, named=True)}

    def retyped(field: pa.Field, path: str) -> pa.Field:
        if pa.types.is_struct(field.type):
            return field.with_type(pa.struct(retyped(f, f"{path}.{f.name}") for f in field.type))
        return field.with_type(types[path]) if _is_flat(path, field.type, shared) else field

    own = {key: {f.name: retyped(f, f.name) for f in each} for key, each in schemas.items()}
    every: dict[str, pa.Field] = {}
    for field in (field for fields in own.values() for field in fields.values()):
        every.setdefault(field.name, field)
    # Every format needs the shared columns, and one whose files are all empty may lack them.
    tops = {*shared, *(path.partition(".")[0] for path in shared)}
    needed = {name: field for name, field in every.items() if name in tops}
    for fields in own.values():
        fields |= {name: field for name, field in needed.items() if name not in fields}
    return pa.schema(every.values()), {key: pa.schema(each.values()) for key, each in own.items()}


def _is_flat(path: str, type: pa.DataType, shared: Collection[str]) -> bool:
    return path in shared and not pa.types.is_nested(type)


def conform(
    table: pa.Table, schema: pa.Schema, constants: Mapping[str, pa.Scalar], place: str
) -> pa.Table:
    """Give `table` exactly `schema`. A column that it lacks is one of `constants`, or null."""
    present = set(table.column_names)

    def column(field: pa.Field) -> pa.Array | pa.ChunkedArray:
        if field.name not in present:
            if field.name not in constants:
                return pa.nulls(len(table), field.type)
            return pa.repeat(constants[field.name], len(table))
        if pa.types.is_floating(table[field.name].type) and not pa.types.is_floating(field.type):
            values = table[field.name]
            if values.is_null(nan_is_null=True).to_numpy().all():
                return pa.nulls(len(table), field.type)
        try:
            return cast(table[field.name], field.type)
        except pa.ArrowInvalid as error:
            raise NeedsOptionError(
                f"{place}: {field.name!r} is {field.type} in other files, which cannot hold its "
                f"values here: {error}. Give it one type, or choose the other columns with "
                f"{SELECT}."
            ) from None

    if not schema.names:
        return no_columns(len(table))
    return pa.Table.from_arrays([column(field) for field in schema], schema=schema)


def merged_or_none(
    first: pa.DataType, second: pa.DataType, merge_items: Merge | None = None
) -> pa.DataType | None:
    """The type that holds the values of both, as in `unify`, or None if they conflict."""
    try:
        return _merge(first, second, (), merge_items)
    except Conflict:
        return None


def _merge(
    first: pa.DataType, second: pa.DataType, path: tuple[str, ...], merge_items: Merge | None = None
) -> pa.DataType:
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
            _merge_fields(ours[name], theirs[name], (*path, name), merge_items)
            if name in ours and name in theirs
            else field.with_nullable(True)
            for name, field in (ours | theirs).items()
        )
    if is_list(first) and is_list(second):
        if merge_items:
            return pa.list_(merge_items(first.value_type, second.value_type))
        large = pa.types.is_large_list(first) or pa.types.is_large_list(second)
        item = _merge_fields(first.value_field, second.value_field, path)
        return pa.large_list(item) if large else pa.list_(item)
    pair = [_plain(first), _plain(second)]
    # Arrow refuses a cast that would change a value, except between decimals and floats.
    if any(map(pa.types.is_decimal, pair)) and any(map(pa.types.is_floating, pair)):
        raise Conflict(path, first, second)
    if pa.uint64() in pair and any(map(pa.types.is_signed_integer, pair)):
        return pa.decimal128(38, 0)
    try:
        schemas = [pa.schema([("", type)]) for type in pair]
        return pa.unify_schemas(schemas, promote_options="permissive").types[0]
    except pa.ArrowException:
        raise Conflict(path, first, second) from None


def _merge_fields(
    first: pa.Field, second: pa.Field, path: tuple[str, ...], merge_items: Merge | None = None
) -> pa.Field:
    merged = first.with_type(_merge(first.type, second.type, path, merge_items))
    return merged.with_nullable(first.nullable or second.nullable)


def _plain(type: pa.DataType) -> pa.DataType:
    return type.value_type if pa.types.is_dictionary(type) else VIEWS.get(type, type)


def renamed(schema: pa.Schema, rename: Mapping[str, str], place: str) -> pa.Schema:
    """The schema with its columns' new names. Raises if two columns would get one name."""
    names = [rename.get(name, name) for name in schema.names]
    for name, uses in Counter(names).items():
        if uses > 1:
            raise DataError(f"{place} would have two columns named {name!r}. Rename the other too.")
    return pa.schema(map(pa.Field.with_name, schema, names), schema.metadata)
