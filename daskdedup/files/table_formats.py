"""Delta, Iceberg and Hudi tables, whose folders keep files with rows that were deleted.

A Delta table's log says which files are live. The others are refused.
"""

import json
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from typing import Any
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.parquet as pq

from daskdedup.errors import DataError
from daskdedup.files import remote
from daskdedup.files.hive import folder_values
from daskdedup.files.location import Location, concurrently, explained

COMMIT = re.compile(r"(\d{20})\.json")
CHECKPOINT = re.compile(r"(\d{20})\.checkpoint(?:\.\d{10}\.(\d{10}))?\.parquet")
# Reader features that change nothing here, or whose use is checked by itself.
HARMLESS = {
    *("columnMapping", "deletionVectors", "timestampNtz"),
    *("typeWidening", "vacuumProtocolCheck", "variantType"),
}


class Tables:
    """Looks for tables around files, and at each folder only once."""

    def __init__(self) -> None:
        self._live: dict[Location, set[str] | None] = {}  # None for a folder that is no table

    def dead(
        self, files: Collection[Location], root: Location | None, listed: Collection[Location]
    ) -> set[Location]:
        """Those of `files` that lie in a table, and are no longer part of it.

        `listed` is all that the folder `root` holds, if there is one. That spares requests.
        """
        real = {folder: folder.resolve() for folder in {file.parent for file in files}}
        above = {folder: list(_upwards(folder)) for folder in real.values()}
        folders = {each for chain in above.values() for each in chain}
        known = {each for folder in {file.parent for file in listed} for each in _upwards(folder)}

        def has(folder: Location, name: str) -> bool:
            if root and f"{folder.path}/".startswith(f"{root.path}/"):
                return folder / name in known
            return _exists(folder / name)

        def look(folder: Location) -> None:
            if has(folder, ".hoodie"):
                raise _refusal(folder, "a Hudi table")
            if folder / "data" in folders and has(folder, "metadata") and _is_iceberg(folder):
                raise _refusal(folder, "an Iceberg table")
            self._live[folder] = _live_files(folder) if has(folder, "_delta_log") else None

        concurrently(look, folders - self._live.keys())
        dead = set()
        for file in files:
            folder = real[file.parent]
            for table in above[folder]:
                if (live := self._live[table]) is not None:
                    path = (folder / file.path.rpartition("/")[2]).path
                    if path.removeprefix(table.path).lstrip("/") not in live:
                        dead.add(file)
                    break
        return dead

    def refuse_missing(self, folder: Location, files: Collection[Location]) -> None:
        """Refuse a folder whose `files` are fewer than the tables that were seen in it have."""
        names, real = {file.path.rpartition("/")[2] for file in files}, folder.resolve()
        for table, live in self._live.items():
            if not (live and (real.holds(table) or table.holds(real))):
                continue
            prefix = f"{real.path}/"[len(table.path) + 1 :]  # empty if the table is in the folder
            within = (path for path in live if path.startswith(prefix))
            if missing := [path for path in within if path.rpartition("/")[2] not in names]:
                raise DataError(
                    f"The Delta table {table} lacks its live file {min(missing)}, so rows would be "
                    "left out. Restore the file, or copy the table again."
                )


def _upwards(folder: Location) -> Iterator[Location]:
    """The folder and those above it."""
    parts = folder.path.split("/")
    least = 3 if folder.fs.protocol == "hf" else 1  # above that lie accounts, not folders
    for depth in range(len(parts), least - 1, -1):
        yield replace(folder, path="/".join(parts[:depth]) or folder.fs.root_marker)


def _exists(location: Location) -> bool:
    try:
        return bool(remote.info(location, fresh=False))
    except (FileNotFoundError, PermissionError):  # access may be granted to the input alone
        return False


def _names(folder: Location) -> list[str]:
    return [path.rpartition("/")[2] for path in folder.fs.ls(folder.path, detail=False)]


def _is_iceberg(folder: Location) -> bool:
    return any(".metadata.json" in name for name in _names(folder / "metadata"))


def _refusal(table: Location, kind: str) -> DataError:
    return DataError(
        f"{table} is {kind}, so its files may hold rows that were deleted or changed. Export its "
        "live rows to a folder of Parquet files with the table's own reader, and name that folder."
    )


def _live_files(table: Location) -> set[str]:
    """Replay a Delta table's log. The paths are relative to the table."""
    live: dict[str, Any] = {}
    last: dict[str, Any] = {"protocol": {}, "metaData": {}}
    with explained(DataError, f"Cannot read the log of the Delta table {table}"):
        for actions in _log(table):
            for action in _each(actions, "remove"):
                live.pop(unquote(action["path"]), None)
            live |= {unquote(action["path"]): action for action in _each(actions, "add")}
            last |= {kind: action for kind in last for action in _each(actions, kind)}
        settings = dict(last["metaData"].get("configuration") or {})
        columns = set(last["metaData"].get("partitionColumns") or ())
        obstacles = sorted(set(last["protocol"].get("readerFeatures") or ()) - HARMLESS)
    if settings.get("delta.columnMapping.mode", "none") != "none":
        obstacles.append("column mapping")
    if any(action.get("deletionVector") for action in live.values()):
        obstacles.append("deletion vectors")
    if any(":/" in path or not columns <= folder_values(path).keys() for path in live):
        obstacles.append("files outside the folders of their partitions")
    if obstacles:
        raise _refusal(table, f"a Delta table with {obstacles[0]}")
    return set(live)


def _each(actions: Iterable[dict[str, Any]], kind: str) -> Iterator[dict[str, Any]]:
    return (action[kind] for action in actions if action.get(kind))


def _log(table: Location) -> Iterator[list[dict[str, Any]]]:
    """The actions of the last whole checkpoint, then those of each later commit."""
    log = table / "_delta_log"
    names = _names(log)
    parts = [match for name in names if (match := CHECKPOINT.fullmatch(name))]
    counts = Counter(match.groups() for match in parts)
    whole = [key for key, found in counts.items() if found == int(key[1] or 1)]
    checkpoint = max(whole, key=lambda key: key[0], default=("-1", None))
    for name in (match[0] for match in parts if match.groups() == checkpoint):
        rows = pq.ParquetFile(pa.BufferReader(log.fs.cat_file((log / name).path)))
        yield rows.read(["add.path", "add.deletionVector", "protocol", "metaData"]).to_pylist()
    commits = {int(match[1]) for name in names if (match := COMMIT.fullmatch(name))}
    versions = range(int(checkpoint[0]) + 1, max(commits, default=0) + 1)
    if any(version not in commits for version in versions):
        raise _refusal(table, "a Delta table whose log needs Delta's own reader")
    paths = [(log / f"{version:020}.json").path for version in versions]
    for data in remote.ahead(log.fs.cat_file, paths, window=16):
        yield [json.loads(line) for line in data.splitlines() if line.strip()]
