"""Columns that are stored in folder names, as in `language=en/part-0.parquet`."""

import re
from collections.abc import Mapping
from datetime import datetime
from typing import NamedTuple
from urllib.parse import unquote

import pyarrow as pa

from daskdedup.errors import DataError
from daskdedup.files.schemas import unify

NULL = "__HIVE_DEFAULT_PARTITION__"
INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")  # not "007", which would lose its zeros
UTC_TIMESTAMP = pa.timestamp("us", "UTC")


class FolderValue(NamedTuple):
    """The value that a key=value folder gives its column, in every row of the files below it."""

    text: str | None
    type: pa.DataType | None = None  # known only if a Delta table's log declares it

    def scalar(self, type: pa.DataType) -> pa.Scalar:
        if self.text is None:
            return pa.scalar(None, type)
        if type == UTC_TIMESTAMP:  # Spark leaves out the offset, which Arrow's cast insists on
            return pa.scalar(datetime.fromisoformat(self.text), type)
        return pa.scalar(self.text).cast(type)


FolderColumns = Mapping[str, FolderValue]


def folder_values(name: str) -> dict[str, FolderValue]:
    """The columns that the key=value folders of a relative path give, by their names."""
    pairs = (folder.partition("=") for folder in name.split("/")[:-1])
    return {
        unquote(key): FolderValue(None if value == NULL else unquote(value))
        for key, equals, value in pairs
        if key and equals
    }


def with_folder_columns(schema: pa.Schema, files: Mapping[str, FolderColumns]) -> pa.Schema:
    """The schema, followed by the columns that only the files' folders have.

    `files` has the folder columns of each file, under the name by which errors call that file.
    """
    columns: dict[str, dict[FolderValue, str]] = {}  # a file for each distinct value
    for file, values in files.items():
        for key, value in values.items():
            columns.setdefault(key, {}).setdefault(value, file)
    for key, examples in columns.items():
        if key not in schema.names:
            schema = schema.append(pa.field(key, _type(key, examples)))
    return schema


def _type(key: str, examples: Mapping[FolderValue, str]) -> pa.DataType:
    """The type that Delta tables declare for a column, or else the one that its values suggest."""
    declared = [(file, [pa.field(key, each.type)]) for each, file in examples.items() if each.type]
    if not declared:
        known = [each.text for each in examples if each.text is not None]
        return pa.int64() if known and all(map(INTEGER.fullmatch, known)) else pa.string()
    type = unify(declared).types[0]
    for value, file in examples.items():
        try:
            value.scalar(type)
        except ValueError:
            raise DataError(
                f"{key!r} is {type} in the Delta table of {declared[0][0]}, which cannot hold the "
                f"value {value.text!r} of {file}. Give it one type, or read the files apart."
            ) from None
    return type
