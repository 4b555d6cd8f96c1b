"""Finds the indexes that a path names, and in each of them the part that belongs to one step."""

from collections.abc import Sequence
from contextlib import suppress
from glob import has_magic
from typing import NamedTuple

from daskdedup.errors import DataError
from daskdedup.files.errors import explained
from daskdedup.files.storage.location import Location
from daskdedup.methods.core.method import Method
from daskdedup.stored import records
from daskdedup.stored.manifest import MANIFEST, Manifest
from daskdedup.stored.settings import settings_of


class StepIndex(NamedTuple):
    """The keys of one step, within an index that may also have those of other steps."""

    root: Location  # the whole index, as a user names it
    folder: Location
    manifest: Manifest | None  # None for an index of datatrove's


def find_indexes(path: Location, saved: Location | None = None) -> list[Location]:
    """The indexes at `path`, which is an index, a folder of indexes or a glob, by their names.

    `saved` is the index that the job will write. If it lies in that folder or matches that glob,
    it is left out, and then there need be no others. So one command serves every month.
    """
    own = saved if saved and path.holds(saved) and path.resolve() != saved.resolve() else None
    with explained(DataError, f"Cannot list {path}"):
        path.fs.invalidate_cache()
        pattern = has_magic(path.path) and not path.fs.exists(path.path)
        found = _matching(path) if pattern else _within(path, bool(own))
    if found is None:
        return [path]
    if own:
        found = _older([each for each in found if not each.holds(own)], own)
    elif not found:
        raise DataError(f"There is no index at {path}. Check the path.")
    return found


def steps_of(index: Location) -> list[StepIndex]:
    """The part of an index for each step that it has, in the order of the job that saved it."""
    if MANIFEST not in records.list_sizes(index):
        return [StepIndex(index, index, None)]
    last = Manifest.read(index)
    folders = [index / name for name in last.earlier_steps]
    return [
        *(StepIndex(index, each, Manifest.read(each)) for each in folders),
        StepIndex(index, index, last),
    ]


def part_for(
    parts: Sequence[StepIndex], method: Method, columns: Sequence[str]
) -> StepIndex | None:
    """Of one index's `parts`, that for a step of this `method` on these `columns`, if any.

    If the method made several, one of the same columns wins, and then one of the same settings.
    """

    def likeness(part: StepIndex) -> tuple[bool, bool]:
        assert part.manifest
        stored = part.manifest.settings
        same = all(stored.get(name) == value for name, value in settings_of(method).items())
        return list(part.manifest.columns) == list(columns), same

    own = [each for each in parts if each.manifest and each.manifest.method == method.name]
    return max(own, key=likeness, default=None)


def _matching(glob: Location) -> list[Location]:
    matches = glob.fs.glob(glob.path, detail=True).items()
    folders = (path.rstrip("/") for path, info in matches if info["type"] != "file")
    return _visible([Location(glob.fs, path) for path in folders])


def _within(folder: Location, gets_an_index: bool) -> list[Location] | None:
    """The sub-folders of a folder of indexes, or None if `folder` is no such thing."""
    if folder.fs.exists((folder / MANIFEST).path):
        return None
    folders = []
    with suppress(FileNotFoundError, NotADirectoryError):
        inner = (folder / name for name in folder.names() if name)
        folders = _visible([each for each in inner if each.fs.isdir(each.path)])
    has_index = any(each.fs.exists((each / MANIFEST).path) for each in folders)
    return folders if has_index or gets_an_index else None


def _visible(folders: list[Location]) -> list[Location]:
    return sorted((each for each in folders if not each.name.startswith(".")), key=str)


def _older(indexes: list[Location], replaced: Location) -> list[Location]:
    """Those of `indexes` whose jobs did not use the index that is about to be `replaced`.

    The others have the keys of documents that were removed for a match in it. A job that used them
    would remove those matches too, and no copy would be left.
    """
    manifests = filter(None, (part.manifest for part in _readable(replaced)))
    digests = {each.digest for each in manifests if each.documents}
    return [
        index
        for index in indexes
        if not digests
        or not any(p.manifest and digests.intersection(p.manifest.after) for p in _readable(index))
    ]


def _readable(index: Location) -> list[StepIndex]:
    """The parts of an index, or none if it is missing or damaged, which opening it reports."""
    with suppress(DataError):
        return steps_of(index)
    return []
