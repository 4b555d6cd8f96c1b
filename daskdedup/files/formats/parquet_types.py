"""Keeps what Arrow's types do not say about a Parquet file, so that its own tools read the output.

That is INT96 timestamps, times in UTC, and the metadata of pandas, Spark, `datasets` and
GeoParquet.
"""

import json
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from daskdedup.files.tables import map_leaves, without_views

# Keys in a schema's metadata, by which the reader informs the writer. They reach no file.
INT96 = b"daskdedup.int96"
UTC_TIMES = b"daskdedup.utc_times"

# Arrow reads these as plain bytes, and cannot write them.
LOST = re.compile(r"Interval|BSON|Geometry|Geography")
# The keys of other tools' copies of the schema. We cannot update those, so a change drops them.
OTHER_SCHEMA = re.compile(rb"schema|descriptor|\.class", re.IGNORECASE)

SPARK_TYPES = {
    pa.bool_(): "boolean",
    pa.int32(): "integer",
    pa.int64(): "long",
    pa.float32(): "float",
    pa.float64(): "double",
    pa.string(): "string",
    pa.large_string(): "string",
}


def schema_of(parquet: pq.ParquetFile) -> pa.Schema:
    """The file's schema, with the metadata of its footer and our notes."""
    columns = list(parquet.schema)
    metadata = dict(parquet.metadata.metadata or {})
    metadata.pop(b"ARROW:schema", None)
    if any(column.physical_type == "INT96" for column in columns):
        metadata[INT96] = b""
    if any(str(column.logical_type).startswith("Time(isAdjustedToUTC=true") for column in columns):
        metadata[UTC_TIMES] = b""
    schema = parquet.schema_arrow
    enums = [str(column.logical_type) == "Enum" for column in columns]
    if any(enums):  # every reader but Arrow takes the enums of Avro and Thrift for strings
        flags = iter(enums)

        def retype(type: pa.DataType) -> pa.DataType:
            return pa.string() if next(flags, False) and type == pa.binary() else type

        schema = pa.schema(field.with_type(map_leaves(field.type, retype)) for field in schema)
    return schema.with_metadata((parquet.schema_arrow.metadata or {}) | metadata)


def unwritable(parquet: pq.ParquetFile) -> dict[str, str]:
    """The top-level columns whose type would not survive a copy, and that type."""
    found, described = {}, str(parquet.schema)  # only this shows the types of groups
    for column, path in zip(parquet.schema, parquet.reader.column_paths, strict=True):
        if lost := LOST.match(str(column.logical_type)):
            found[path[0]] = lost[0].upper()
        elif path[-1] == "metadata" and len(path) > 1 and f" {path[-2]} (Variant" in described:
            found[path[0]] = "VARIANT"
    return found


def writer_schema(
    schema: pa.Schema, original: pa.Schema | None, rename: Mapping[str, str]
) -> tuple[pa.Schema, dict[str, bool]]:
    """The schema and the options for Parquet's writer, for rows that were read as `original`."""
    if original is None or not original.metadata:
        return schema, {}
    metadata = dict(original.metadata)
    options = {"write_time_adjusted_to_utc": metadata.pop(UTC_TIMES, None) is not None}
    int96 = metadata.pop(INT96, None) is not None
    schema = schema.with_metadata(_still_true(metadata, schema, original, rename))
    if not int96:
        return schema, options
    units = set()

    def instant(type: pa.DataType) -> pa.DataType:
        if pa.types.is_timestamp(type):
            units.add(type.unit)
        return pa.timestamp("us", "UTC") if type == pa.timestamp("ns") else type

    instants = [field.with_type(map_leaves(field.type, instant)) for field in schema]
    if units <= {"ns"}:
        return schema, options | {"use_deprecated_int96_timestamps": True}
    # Arrow writes all timestamps as INT96 or none. Spark reads microseconds in UTC as that type.
    return pa.schema(instants, schema.metadata), options


def _still_true(
    metadata: dict[bytes, bytes], schema: pa.Schema, original: pa.Schema, rename: Mapping[str, str]
) -> dict[bytes, bytes]:
    """The metadata, brought up to date with the columns that came, went or changed."""
    types = {field.name: field.type for field in without_views(schema)}
    kept = {
        field.name: name
        for field in without_views(original)
        if types.get(name := rename.get(field.name, field.name)) == field.type
    }
    same = list(kept) == original.names == schema.names
    result = {}
    for key, value in metadata.items():
        if key in UPDATES and (not same or key == b"pandas"):
            # What cannot be understood or updated is dropped: it could hide a column.
            with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
                UPDATES[key](described := json.loads(value), kept, schema)
                result[key] = json.dumps(described).encode()
        elif same or not OTHER_SCHEMA.search(key):
            result[key] = value
    return result


def _rekeyed(columns: Mapping[str, Any], kept: Mapping[str, str]) -> dict[str, Any]:
    """The entries of the columns that are `kept`, under their new names."""
    return {kept[name]: value for name, value in columns.items() if name in kept}


def _pandas(described: Any, kept: Mapping[str, str], schema: pa.Schema) -> None:
    # A RangeIndex is described by a dict, whose length is that of the old rows. It is dropped.
    index = [name for name in described["index_columns"] if isinstance(name, str)]
    described["index_columns"] = [kept[name] for name in index if name in kept]
    columns = {each.get("field_name", each["name"]): each for each in described["columns"]}
    described["columns"] = [
        each if kept[name] == name else each | {"name": kept[name], "field_name": kept[name]}
        for name, each in columns.items()
        if name in kept
    ]


def _hugging_face(described: Any, kept: Mapping[str, str], schema: pa.Schema) -> None:
    described["info"]["features"] = _rekeyed(described["info"]["features"], kept)


def _geo(described: Any, kept: Mapping[str, str], schema: pa.Schema) -> None:
    described["columns"] = _rekeyed(described["columns"], kept)
    primary = kept.get(described["primary_column"])
    described["primary_column"] = primary or list(described["columns"])[0]  # noqa: RUF015
    for column in described["columns"].values():
        boxes = column.get("covering", {}).get("bbox", {}).values()
        if any(kept.get(path[0]) != path[0] for path in boxes):
            del column["covering"]


def _spark(described: Any, kept: Mapping[str, str], schema: pa.Schema) -> None:
    fields = _rekeyed({each["name"]: each for each in described["fields"]}, kept)
    described["fields"] = [
        fields[field.name] | {"name": field.name}
        if field.name in fields
        else {"name": field.name, "type": SPARK_TYPES[field.type], "nullable": True, "metadata": {}}
        for field in schema
    ]


UPDATES: dict[bytes, Callable[[Any, Mapping[str, str], pa.Schema], None]] = {
    b"pandas": _pandas,
    b"huggingface": _hugging_face,
    b"geo": _geo,
    b"org.apache.spark.sql.parquet.row.metadata": _spark,
}
