"""Columns that are stored in folder names, as in `language=en/part-0.parquet`."""

import re
from collections.abc import Iterable
from urllib.parse import unquote

import pyarrow as pa

NULL = "__HIVE_DEFAULT_PARTITION__"
INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")  # not "007", which would lose its zeros


def folder_values(name: str) -> dict[str, str | None]:
    pairs = (folder.partition("=") for folder in name.split("/")[:-1])
    return {
        unquote(key): None if value == NULL else unquote(value)
        for key, equals, value in pairs
        if key and equals
    }


def with_folder_columns(schema: pa.Schema, names: Iterable[str]) -> pa.Schema:
    """Add the columns that only the folders of these files have."""
    folders = [folder_values(name) for name in names]
    for key in dict.fromkeys(key for values in folders for key in values):
        if key not in schema.names:
            schema = schema.append(pa.field(key, _type(each.get(key) for each in folders)))
    return schema


def _type(values: Iterable[str | None]) -> pa.DataType:
    known = [value for value in values if value is not None]
    return pa.int64() if known and all(map(INTEGER.fullmatch, known)) else pa.string()
