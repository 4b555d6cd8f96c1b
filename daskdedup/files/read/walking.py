"""Lists every file below a folder, or that a glob matches, on a disk or on a store."""

import glob
import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from daskdedup.errors import DataError
from daskdedup.files.errors import explained
from daskdedup.files.storage import remote
from daskdedup.files.storage.file import File
from daskdedup.files.storage.location import Location
from daskdedup.files.storage.versions import Version


def is_pattern(source: Location) -> bool:
    """Whether this is a glob. A "?" or "*" in a URL's query or an archive's name does not count."""
    return glob.has_magic(source.path if source.in_archive else str(source))


def stands_for_folder(source: Location, info: Mapping[str, Any]) -> bool:
    """Whether an object is the empty one that Hadoop and others store under a folder's name."""
    if source.local or remote.on_web(source) or info["size"] != 0:
        return False
    return any(path.startswith(f"{source.path}/") for path in source.fs.find(source.path))


def split_pattern(source: Location) -> tuple[Location, str]:
    """The folder that a glob starts in, and the glob with that folder's name taken literally."""
    parts = source.path.split("/")
    depth = 0
    while depth < len(parts) - 1 and (
        not glob.has_magic(parts[depth]) or source.fs.isdir("/".join(parts[: depth + 1]))
    ):
        depth += 1
    pattern = "/".join([*map(glob.escape, parts[:depth]), *parts[depth:]])
    return replace(source, path="/".join(parts[:depth]) or source.fs.root_marker), pattern


def remote_files(root: Location, pattern: str) -> Iterator[File]:
    """The files below `root`, or else those that `pattern` matches or that its matches hold."""
    fs = root.fs
    found = fs.glob(pattern, detail=True) if pattern else fs.find(root.path, detail=True)
    for path, info in list(found.items()):
        folder = info["type"] == "directory" or info["size"] == 0
        if folder and pattern and "**" not in pattern:
            inside = fs.find(path, detail=True)
            found.update(inside if isinstance(inside, dict) else {})  # adlfs gives a file as a list
    folders = {path.rpartition("/")[0] for path in found}
    for path, info in found.items():
        stand_in = path.endswith("/") or (path in folders and not info["size"])
        if info["type"] == "file" and not stand_in:
            yield File.of(replace(root, path=path), info)


def local_files(
    root: Location, pattern: str, links: list[Location], hides: Callable[[str], bool]
) -> Iterator[File]:
    """As `remote_files`, on a disk. The target of each symbolic link is appended to `links`.

    Unlike fsspec's walk, this follows links to folders, and fails at a folder that it cannot read.
    A file that `hides` calls hidden is given without its size, since it will not be read.
    """
    pending = glob.glob(pattern, recursive=True, include_hidden=True) if pattern else [root.path]
    seen = set()
    while pending:
        path = Path(pending.pop())
        if path in seen:
            continue
        seen.add(path)
        location = replace(root, path=str(path))
        if path.is_symlink():
            if path.is_dir() and any(map(path.samefile, path.parents)):  # it leads back up
                continue
            links.append(location.resolve())
        hidden = any(map(hides, path.relative_to(root.path).parts))
        with explained(DataError, f"Cannot read {location}", "Check it, or leave it out."):
            if hidden and not (path.is_dir() and os.access(path, os.R_OK)):
                yield File(location, 0, Version(0))
            elif path.is_dir():
                pending += map(str, path.iterdir())
            else:
                yield File.of(location, location.info())
