"""The log of a Delta table, which says which files are live, and what their partitions hold."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.parquet as pq

from daskdedup.errors import DataError
from daskdedup.files.concurrency import ahead
from daskdedup.files.errors import explained
from daskdedup.files.hive import UTC_TIMESTAMP, FolderColumns, FolderValue, folder_values
from daskdedup.files.storage import remote
from daskdedup.files.storage.location import Location

LOG = "_delta_log"
COMMIT = re.compile(r"(\d{20})\.json")
CHECKPOINT = re.compile(r"(\d{20})\.checkpoint(?:\.\d{10}\.(\d{10}))?\.parquet")
CHECKPOINT_COLUMNS = "add.path", "add.deletionVector", "add.partitionValues", "protocol", "metaData"
# Reader features that either do not affect reading the files, or that `_obstacles` looks into.
HARMLESS = {
    *("columnMapping", "deletionVectors", "timestampNtz"),
    *("typeWidening", "vacuumProtocolCheck", "variantType"),
}
DECIMAL = re.compile(r"decimal\((\d+), *(\d+)\)")
TYPES = {
    "string": pa.string(),
    "binary": pa.binary(),
    "boolean": pa.bool_(),
    "byte": pa.int8(),
    "short": pa.int16(),
    "integer": pa.int32(),
    "long": pa.int64(),
    "float": pa.float32(),
    "double": pa.float64(),
    "date": pa.date32(),
    "timestamp": UTC_TIMESTAMP,
    "timestamp_ntz": pa.timestamp("us"),
}


def refusal(table: Location, kind: str) -> DataError:
    """The error for a table, of any format, whose files cannot be read as they are."""
    return DataError(
        f"{table} is {kind}, so its files may hold rows that were deleted or changed. Export its "
        "live rows to a folder of Parquet files with the table's own reader, and name that folder."
    )


def live_files(table: Location) -> dict[str, FolderColumns]:
    """Replay the log. Returns the partition values of each live file, by its path in the table."""
    live: dict[str, Any] = {}
    last: dict[str, Any] = {"protocol": {}, "metaData": {}}
    with explained(DataError, f"Cannot read the log of the Delta table {table}"):
        for actions in _log(table):
            for action in _each(actions, "remove"):
                live.pop(unquote(action["path"]), None)
            live |= {unquote(action["path"]): action for action in _each(actions, "add")}
            last |= {kind: action for kind in last for action in _each(actions, kind)}
        for obstacle in _obstacles(last["protocol"], last["metaData"], live):
            raise refusal(table, f"a Delta table with {obstacle}")
        types = _partition_types(table, last["metaData"])
        return {path: _partition_values(action, types) for path, action in live.items()}


def _obstacles(
    protocol: dict[str, Any], metadata: dict[str, Any], live: dict[str, Any]
) -> Iterator[str]:
    """The features of the table that only Delta's own reader can handle."""
    yield from sorted(set(protocol.get("readerFeatures") or ()) - HARMLESS)
    if dict(metadata.get("configuration") or {}).get("delta.columnMapping.mode", "none") != "none":
        yield "column mapping"
    if any(action.get("deletionVector") for action in live.values()):
        yield "deletion vectors"
    columns = set(metadata.get("partitionColumns") or ())
    if any(":/" in path or not columns <= folder_values(path).keys() for path in live):
        yield "files outside the folders of their partitions"


def _partition_types(table: Location, metadata: dict[str, Any]) -> dict[str, pa.DataType]:
    if not (columns := metadata.get("partitionColumns")):
        return {}
    declared = {f["name"]: str(f["type"]) for f in json.loads(metadata["schemaString"])["fields"]}
    types = {}
    for column in columns:
        if decimal := DECIMAL.fullmatch(name := declared[column]):
            types[column] = pa.decimal128(int(decimal[1]), int(decimal[2]))
        elif name in TYPES:
            types[column] = TYPES[name]
        else:
            raise refusal(table, f"a Delta table with a partition column of the type {name}")
    return types


def _partition_values(add: dict[str, Any], types: dict[str, pa.DataType]) -> FolderColumns:
    """The partition columns of a file that the log adds. There, "" is null for every type."""
    texts = dict(add.get("partitionValues") or {})
    return {name: FolderValue(texts.get(name) or None, type) for name, type in types.items()}


def _each(actions: Iterable[dict[str, Any]], kind: str) -> Iterator[dict[str, Any]]:
    return (action[kind] for action in actions if action.get(kind))


def _log(table: Location) -> Iterator[list[dict[str, Any]]]:
    """The actions of the last whole checkpoint, then those of each later commit."""
    log = table / LOG
    names = log.names()
    parts = [match for name in names if (match := CHECKPOINT.fullmatch(name))]
    counts = Counter(match.groups() for match in parts)
    whole = [key for key, found in counts.items() if found == int(key[1] or 1)]
    checkpoint = max(whole, key=lambda key: key[0], default=("-1", None))
    for name in (match[0] for match in parts if match.groups() == checkpoint):
        rows = pq.ParquetFile(pa.BufferReader(remote.read(log / name)))
        yield rows.read(CHECKPOINT_COLUMNS).to_pylist()
    commits = {int(match[1]) for name in names if (match := COMMIT.fullmatch(name))}
    versions = range(int(checkpoint[0]) + 1, max(commits, default=0) + 1)
    if any(version not in commits for version in versions):
        raise refusal(table, "a Delta table whose log needs Delta's own reader")
    files = [log / f"{version:020}.json" for version in versions]
    for data in ahead(remote.read, files, window=16):
        yield [json.loads(line) for line in data.splitlines() if line.strip()]
