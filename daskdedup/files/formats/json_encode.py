"""Arrow columns to JSON texts, and edits to records that keep every other byte."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from _daskdedup.json import scanner as json
from _daskdedup.json.scanner import Kind
from daskdedup.errors import DataError
from daskdedup.files.batch import Origin
from daskdedup.files.formats.json_decode import Values

TEXT = pa.large_string()


def join(*parts: str | pa.LargeStringArray) -> pa.LargeStringArray:
    """Concatenate row by row."""
    arguments = [pa.scalar(part, TEXT) if isinstance(part, str) else part for part in (*parts, "")]
    return pc.binary_join_element_wise(*arguments)


def encode_rows(columns: pa.RecordBatch) -> pa.LargeStringArray:
    return encode(columns.to_struct_array(), "")


def edit(records: Values, columns: pa.RecordBatch, origin: Origin) -> pa.LargeStringArray:
    """The records' texts, changed to agree with `columns`.

    A column that the input had may hold edited strings or new counts, which replace the old values.
    Any other column was added by a method, and is appended as a new field.
    """
    assert origin.schema is not None
    marks = [name for name in columns.schema.names if name not in origin.schema.names]
    for name in marks:
        if (records.offsets(name) >= 0).any():
            raise DataError(f"{origin.path} has a field {name!r} already. Rename or remove it.")
    own = columns.drop_columns(marks)
    for field in own.schema:
        if pa.types.is_integer(field.type):
            records = _with_number(records, own.select([field.name]))
    if own.num_columns:
        records = records.with_texts(_update(records, own.to_struct_array()))
    return _appended(records, columns.select(marks)) if marks else records.texts


def _appended(records: Values, columns: pa.RecordBatch, wanted: Any = True) -> pa.LargeStringArray:
    """The records' texts, with a field for each of `columns` at the end of those `wanted`."""
    members = pc.binary_replace_slice(encode_rows(columns), 0, 1, "")  # drop the "{"
    commas = pa.array([",", ""], TEXT).take(records.empty().astype(np.int8))
    stops = pc.binary_length(pc.ascii_rtrim_whitespace(records.texts)).to_numpy()
    starts = np.where(wanted, stops - 1, -1)
    return json.splice(records.texts, starts, stops, join(commas, members))


def _with_number(records: Values, column: pa.RecordBatch) -> Values:
    """The records with the values of a single `column`, whether or not they have its field."""
    [name] = column.schema.names
    starts, new = records.offsets(name), encode(column[0], name)
    stops = starts + records.member(name).slices.sizes
    records = records.with_texts(json.splice(records.texts, starts, stops, new))
    return records.with_texts(_appended(records, column, starts < 0))


def encode(array: pa.Array, name: str) -> pa.LargeStringArray:
    """The JSON text of each value. `name` is that of the column, for errors."""
    try:
        texts = _encode(array, name)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        raise DataError(
            f"{name!r} holds {array.type} values that JSON cannot. Write Parquet, or leave it out."
        ) from None
    null = pa.scalar("null", TEXT)
    if array.null_count:
        texts = pc.if_else(array.is_valid(), texts, null)
    return texts.fill_null(null)


def _update(objects: Values, columns: pa.StructArray) -> pa.LargeStringArray:
    """The objects' texts, with each string replaced that differs from its value in `columns`."""
    for field, column in zip(columns.type, columns.flatten(), strict=True):
        old = objects.member(field.name)
        if pa.types.is_struct(field.type):
            new = _update(old, column)
            changed = pc.not_equal(old.texts, new)
        elif Kind.STRING in old.kinds:
            before, column = old.decode(TEXT), column.cast(TEXT)
            if before.equals(column):
                continue
            new = encode(column, field.name)
            changed = pc.coalesce(
                pc.not_equal(before, column), pc.xor(before.is_null(), column.is_null())
            )
        else:
            continue
        starts = np.where(changed, objects.offsets(field.name), -1)
        stops = starts + old.slices.sizes
        objects = objects.with_texts(json.splice(objects.texts, starts, stops, new))
    return objects.texts


def _encode(array: Any, name: str) -> pa.LargeStringArray:
    """The JSON text of each value that is not null. `encode` fills in the nulls."""
    type, types = array.type, pa.types
    if type == pa.uuid():
        return json.quote(pa.array([str(value) for value in array.to_pylist()], TEXT))
    if isinstance(type, pa.BaseExtensionType):
        return encode(array.storage, name)
    if types.is_dictionary(type):
        return encode(array.dictionary_decode(), name)
    if types.is_struct(type):
        parts = []
        for field, column in zip(type, array.flatten(), strict=True):
            key = json.quote(pa.array([field.name], TEXT))[0].as_py()
            parts += [
                ",",
                f"{key}:",
                encode(column, f"{name}.{field.name}" if name else field.name),
            ]
        return join("{", *parts[1:], "}") if parts else pa.repeat(pa.scalar("{}", TEXT), len(array))
    if types.is_map(type):
        entries = array.cast(pa.list_(pa.struct([type.key_field, type.item_field])))
        keys, items = entries.flatten().flatten()
        members = join(json.quote(keys.cast(TEXT)), ":", encode(items, name))
        return join("{", _separated(entries, members), "}")
    if types.is_nested(type):
        return join("[", _separated(array, encode(pc.list_flatten(array), name)), "]")
    if types.is_floating(type):
        # As Python writes them, so that 1.0 is not read back as an integer.
        texts = pc.replace_substring_regex(array.cast(TEXT), r"^(-?\d+)$", r"\1.0")
        return pc.replace_substring(pc.replace_substring(texts, "nan", "NaN"), "inf", "Infinity")
    if types.is_timestamp(type):
        return json.quote(pc.replace_substring(array.cast(TEXT), " ", "T"))
    bare = types.is_integer, types.is_decimal, types.is_boolean, types.is_duration
    return array.cast(TEXT) if any(test(type) for test in bare) else json.quote(array.cast(TEXT))


def _separated(lists: pa.Array, items: pa.LargeStringArray) -> pa.LargeStringArray:
    """For each of the lists, the texts of its `items` with commas between them."""
    lengths = pc.list_value_length(lists).fill_null(0).to_numpy()
    offsets = np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])
    return pc.binary_join(pa.LargeListArray.from_arrays(offsets, items), pa.scalar(",", TEXT))
