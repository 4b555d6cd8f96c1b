"""Finds the indexes that a path names, and in each of them the part that belongs to one step."""

from collections.abc import Sequence
from contextlib import suppress
from glob import has_magic
from posixpath import normpath, relpath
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
    it is left out with all later ones, and there need be no others. So one command serves every
    month.
    """
    own = saved if saved and path.holds(saved) and path.resolve() != saved.resolve() else None
    with explained(DataError, f"Cannot list {path}"):
        path.fs.invalidate_cache()
        pattern = has_magic(path.path) and not path.fs.exists(path.path)
        found = _matching(path) if pattern else _within(path, bool(own))
    if found is None:
        return [path]
    if own:
        found = [each for each in found if not (each.holds(own) or _is_later(each, own))]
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


def relative_paths(indexes: Sequence[Location], start: Location) -> list[str]:
    """The path from `start` to each of the `indexes` that lies on the same kind of store."""
    start, real = start.resolve(), [each.resolve() for each in indexes]
    same = (each for each in real if each.fs.protocol == start.fs.protocol)
    return [relpath(f"/{each.path.lstrip('/')}", f"/{start.path.lstrip('/')}") for each in same]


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


def _is_later(index: Location, saved: Location) -> bool:
    """Whether `index` was made after the one that `saved` has or had, and with its help.

    It then has the keys of documents that were removed for a match in `saved`. A job that used it
    would remove those matches too, and no copy would be left.
    """
    theirs, ours = _readable(index), _readable(saved)
    if not ours or _say_what_they_used(theirs):
        return _used(theirs, saved, ours)
    if _say_what_they_used(ours):
        return not _used(ours, index, theirs)
    raise DataError(
        f"{saved} and {index} are from an earlier release, which did not record their order. To "
        "replace one, name each index of earlier data with an --index of its own."
    )


def _say_what_they_used(parts: Sequence[StepIndex]) -> bool:
    """Whether the manifests have `after` and `after_paths`. Without a manifest it is no matter."""
    return all(each.manifest.format_version >= 3 for each in parts if each.manifest)


def _used(parts: Sequence[StepIndex], other: Location, others: Sequence[StepIndex]) -> bool:
    """Whether the job that made `parts` used the index at `other`, whose parts are `others`.

    A path still tells if that index has been replaced, and a digest if it has been renamed.
    """
    digests = {each.manifest.digest for each in others if each.manifest and each.manifest.documents}
    for _, folder, manifest in parts:
        if manifest:
            paths = (normpath(f"{folder.resolve().path}/{each}") for each in manifest.after_paths)
            places = (Location(folder.resolve().fs, path) for path in paths)
            if digests.intersection(manifest.after) or any(map(other.holds, places)):
                return True
    return False


def _readable(index: Location) -> list[StepIndex]:
    """The parts of an index, or none if it is missing or damaged, which opening it reports."""
    with suppress(DataError):
        return steps_of(index)
    return []
