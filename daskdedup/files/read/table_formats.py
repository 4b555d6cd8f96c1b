"""Delta, Iceberg and Hudi tables, whose folders keep files with rows that were deleted.

A Delta table's log says which files are live. The others are refused.
"""

from collections.abc import Collection, Iterator
from dataclasses import replace

from daskdedup.errors import DataError
from daskdedup.files.concurrency import concurrently
from daskdedup.files.hive import FolderColumns
from daskdedup.files.read import delta
from daskdedup.files.storage.access import is_denied
from daskdedup.files.storage.location import Location


class TableSearch:
    """Looks for tables in the folders above files, and remembers what it found in each folder."""

    def __init__(self) -> None:
        # The result of `delta.live_files`, or None for a folder that is no table.
        self._live: dict[Location, dict[str, FolderColumns] | None] = {}

    def live(
        self, files: Collection[Location], root: Location | None, listed: Collection[Location]
    ) -> dict[Location, FolderColumns]:
        """All `files` but those that a table has removed, each with any partition values.

        If a whole folder `root` was listed, `listed` is all that it holds. That saves a request for
        each folder within it.
        """
        real = {folder: folder.resolve() for folder in {file.parent for file in files}}
        above = {folder: list(_upwards(folder)) for folder in real.values()}
        folders = {each for chain in above.values() for each in chain}
        known = {each for folder in {file.parent for file in listed} for each in _upwards(folder)}

        def has(folder: Location, name: str) -> bool:
            if root and _prefix(folder).startswith(_prefix(root)):
                return folder / name in known
            return _exists(folder / name)

        def look(folder: Location) -> None:
            if has(folder, ".hoodie"):
                raise delta.refusal(folder, "a Hudi table")
            if folder / "data" in folders and has(folder, "metadata") and _is_iceberg(folder):
                raise delta.refusal(folder, "an Iceberg table")
            self._live[folder] = delta.live_files(folder) if has(folder, delta.LOG) else None

        concurrently(look, folders - self._live.keys())
        found: dict[Location, FolderColumns] = {}
        for file in files:
            folder = real[file.parent]
            for table in above[folder]:
                if (live := self._live[table]) is not None:
                    path = (folder / file.path.rpartition("/")[2]).path.removeprefix(_prefix(table))
                    if path in live:
                        found[file] = live[path]
                    break
            else:
                found[file] = {}
        return found

    def refuse_missing(self, folder: Location, files: Collection[Location]) -> None:
        """Raise if a table's log names a live file in `folder` that is not among `files`."""
        names, real = {file.path.rpartition("/")[2] for file in files}, folder.resolve()
        for table, live in list(self._live.items()):  # other threads may add to it
            if not live or table.fs != real.fs:
                continue
            within = (path for path in live if (table / path).path.startswith(_prefix(real)))
            if missing := [path for path in within if path.rpartition("/")[2] not in names]:
                raise DataError(
                    f"The Delta table {table} lacks its live file {min(missing)}, so rows would be "
                    "left out. Restore the file, or copy the table again."
                )


def _prefix(folder: Location) -> str:
    """What the path of everything in the folder starts with. For an archive's root it is empty."""
    return (folder / "").path


def _upwards(folder: Location) -> Iterator[Location]:
    """The folder and those above it, up to the root of its disk, bucket or archive."""
    parts = folder.path.split("/")
    # Above a repository of the Hub lie accounts, not folders.
    least = 3 if folder.fs.protocol == "hf" else 0 if folder.in_archive else 1
    for depth in range(len(parts), least - 1, -1):
        yield replace(folder, path="/".join(parts[:depth]) or folder.fs.root_marker)


def _exists(location: Location) -> bool:
    """Whether a path exists. Denied access counts as no, and any other failure is raised."""
    try:
        return bool(location.info(fresh=False))
    except Exception as error:
        # Access may be granted to the input alone, and not to the folders above it.
        if isinstance(error, FileNotFoundError) or is_denied(error):
            return False
        raise


def _is_iceberg(folder: Location) -> bool:
    return any(".metadata.json" in name for name in (folder / "metadata").names())
