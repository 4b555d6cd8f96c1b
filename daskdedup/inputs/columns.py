"""The columns that options name, which may lie inside nested data."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Self

import pyarrow as pa
import pyarrow.compute as pc

from daskdedup.errors import DataError, OptionTypeError, did_you_mean, several_in_one
from daskdedup.files.batch import RECORD


@dataclass(frozen=True)
class Column:
    """A column that an option names: a top-level one, or a field at any depth of a struct."""

    path: tuple[str, ...]
    type: pa.DataType  # null where only the data can tell, as in a pandas column of objects

    @classmethod
    def all(cls, fields: pa.Schema | pa.StructType, above: tuple[str, ...] = ()) -> Iterator[Self]:
        for field in fields:
            yield cls((*above, field.name), field.type)
            if pa.types.is_struct(field.type):
                yield from cls.all(field.type, (*above, field.name))

    @classmethod
    def find(cls, name: str, schema: pa.Schema, option: str) -> Self:
        """The column of `schema` with this name or dotted path. Raises if there is none.

        A name that itself holds dots wins over a path. `option` is the option that the error names.
        """
        if not isinstance(name, str):
            raise OptionTypeError(f"{option} must be a column's name, not {name!r}.")
        return cls.find_all([name], schema, option)[0]

    @classmethod
    def find_all(cls, names: Iterable[str], schema: pa.Schema, option: str) -> tuple[Self, ...]:
        """What `find` gives for each of the `names`."""
        known = list(cls.all(schema))
        by_name = {str(each): each for each in sorted(known, key=lambda each: -len(each.path))}
        return tuple(
            by_name.get(name) or cls._within_objects(name, known, option) for name in names
        )

    @classmethod
    def _within_objects(cls, name: str, known: list[Self], option: str) -> Self:
        """A path into one of the `known` columns whose type only the data can tell, or an error."""
        for column in known:
            if pa.types.is_null(column.type) and name.startswith(prefix := f"{column}."):
                return cls((*column.path, *name.removeprefix(prefix).split(".")), column.type)
        names = [str(column) for column in known if str(column) != RECORD]
        if not names:
            raise DataError(f"There is no column {name!r}, nor any other: the input is empty.")
        listed = ", ".join(map(repr, names[:40])) + (", ..." if len(names) > 40 else "")
        raise DataError(
            f"There is no column {name!r}. Set {option} to one of: {listed}."
            + (several_in_one(name, names) or did_you_mean(name, names))
        )

    def __str__(self) -> str:
        return ".".join(self.path)

    def get(self, table: pa.Table) -> pa.ChunkedArray:
        """The column's values in `table`. A value is null if a struct around it is null."""
        values = table[self.path[0]]
        for name in self.path[1:]:
            if pa.types.is_null(values.type):
                break
            if not pa.types.is_struct(values.type):
                raise DataError(f"There is no column {str(self)!r} in values of {values.type}.")
            if values.type.get_field_index(name) < 0:  # none of these Python objects has it
                return pa.chunked_array([pa.nulls(len(values))])
            values = pc.struct_field(values, [name])
        return values

    def put(self, table: pa.Table, texts: pa.LargeStringArray) -> pa.Table:
        """Return `table` with `texts` as this column's values, in the column's own type."""
        position = table.schema.get_field_index(self.path[0])
        old = table[position]
        whole = old.chunk(0) if old.num_chunks == 1 else old.combine_chunks()  # which would copy
        values = _replace(whole, self.path[1:], texts)
        return table.set_column(position, table.field(position), values)


def _replace(values: pa.Array, path: tuple[str, ...], texts: pa.LargeStringArray) -> pa.Array:
    kind = values.type
    if values.null_count == len(values):
        return values
    if path:
        children = [values.field(i) for i in range(kind.num_fields)]
        position = kind.get_field_index(path[0])
        if not kind.field(position).nullable:
            texts = texts.fill_null("")  # under a null struct
        children[position] = _replace(children[position], path[1:], texts)
        return pa.StructArray.from_arrays(children, fields=list(kind), mask=values.is_null())
    try:
        if pa.types.is_dictionary(kind):
            return texts.cast(kind.value_type).dictionary_encode().cast(kind)
        return texts.cast(kind)
    except pa.ArrowInvalid as error:
        raise DataError(
            f"The edited texts do not fit the column's type, {kind}. Store it as plain strings."
        ) from error
