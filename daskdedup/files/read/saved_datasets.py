"""The folders that `save_to_disk` makes, of a Dataset or a DatasetDict of Hugging Face.

Beside its Arrow files, such a folder has JSON files that describe it.
"""

import json
from collections.abc import Mapping, Sequence
from posixpath import basename
from typing import Any

from xxhash import xxh3_64_hexdigest

from daskdedup.errors import DataError
from daskdedup.files.concurrency import concurrently
from daskdedup.files.storage.file import File
from daskdedup.files.storage.location import Location

STATE, INFO, SPLITS = NAMES = "state.json", "dataset_info.json", "dataset_dict.json"

Description = dict[str, Any]

# What is dropped from dataset_info.json: the counts of the old rows, and the features, which
# `datasets` then takes from the Arrow files.
OUTDATED = "splits", "dataset_size", "size_in_bytes", "features"


def describe(files: Sequence[File]) -> tuple[dict[Location, Description], set[Location]]:
    """Read the JSON files that describe saved datasets among `files`.

    Returns their content by location, and the other files in those folders that are not part of a
    dataset. Those are the caches of `map`, and what an earlier save left behind.
    """
    present = {file.location: file for file in files}
    folders = {
        path.parent for path in present if path.name == STATE and path.parent / INFO in present
    }
    if not folders:
        return {}, set()
    paths = [folder / name for folder in folders for name in (STATE, INFO)]
    paths += {path for folder in folders if (path := folder.parent / SPLITS) in present}
    found = dict(zip(paths, concurrently(_load, map(present.__getitem__, paths)), strict=True))
    live: set[Location] = set()
    for folder in sorted(folders, key=str):
        with present[folder / STATE].explained():
            state, splits = found[folder / STATE], found.get(folder.parent / SPLITS)
            if splits is None or folder.name in splits["splits"]:
                live.update(folder / each["filename"] for each in state.get("_data_files", ()))
                if "_data_files" in state:
                    continue
                folders.remove(folder)  # its state.json is another program's
        del found[folder / STATE], found[folder / INFO]
    for path in sorted(live - present.keys(), key=str):
        raise DataError(f"{path} is missing, and {STATE} names it. Save the dataset again.")
    return found, {path for path in present if path.parent in folders} - live


def updated(
    path: str, old: Description, data: Sequence[str], columns: Sequence[str], token: str
) -> bytes:
    """The new bytes of the description at `path`, for a folder that now has the files `data`.

    `token` is a hash of the new rows, from which the dataset gets its new fingerprint.
    """
    new, name = dict(old), basename(path)
    fingerprint = xxh3_64_hexdigest(ascii((token, path)).encode())
    if name == INFO:
        new = {key: value for key, value in old.items() if key not in OUTDATED}
    elif name == STATE:
        new |= {"_data_files": [{"filename": each} for each in data], "_fingerprint": fingerprint}
        if not set(old.get("_format_columns") or ()) <= set(columns):
            new["_format_columns"] = None
    return json.dumps(new, indent=2).encode()


def folders_in(descriptions: Mapping[str, Description]) -> set[str]:
    """The relative paths of the folders with data, each with its final slash."""
    return {folder_of(path) for path in descriptions if basename(path) == STATE}


def split_names(descriptions: Mapping[Location, Description]) -> dict[Location, str]:
    """The name of each split of a saved `DatasetDict`, by its folder."""
    folders = (path.parent for path in descriptions if path.name == STATE)
    return {each: each.name for each in folders if each.parent / SPLITS in descriptions}


def folder_of(path: str) -> str:
    return path.removesuffix(basename(path))


def _load(file: File) -> Description:
    with file.explained():
        return dict(json.loads(file.fetch(0, file.size)))
