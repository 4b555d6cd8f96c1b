"""Refuses outputs that a store cannot hold. That is done early, since a commit cannot be undone."""

import os
import stat
import unicodedata
from collections.abc import Collection, Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

from fsspec import AbstractFileSystem
from fsspec.asyn import AsyncFileSystem

from daskdedup.errors import OutputError
from daskdedup.files.commit.markers import markers_for
from daskdedup.files.errors import explained
from daskdedup.files.storage.location import Location, nearest_existing
from daskdedup.files.storage.tree import Tree, folders_of

KEY_BYTES = 1024  # of an object's key on S3, Google Cloud Storage and Azure
NAME_BYTES, PATH_BYTES = 255, 4095  # assumed for a file server, which does not report its limits
OWN_BYTES = 180  # the most that the path of a lease or a draft adds to the path of an output


def refuse_target(target: Location) -> None:
    """Refuse a folder or a file that no job could write. This sends no request."""
    real = target.resolve()
    if real.fs.protocol == "hf":
        raise OutputError(
            f"Cannot write {target}: a job creates, copies and deletes many files, and the Hugging "
            "Face Hub is not made for that. Write to a local folder, and then upload it with "
            "`hf upload`."
        )
    if not (_can(real, "rm_file", "_rm_file", "_rm") and _can(real, "mv", "cp_file", "_cp_file")):
        raise OutputError(
            f"Cannot write {target}: a job must move and delete files, which its file system "
            "cannot do. Write to a local folder or an object store, and copy the result from there."
        )
    if cause := _Limits(real).exceeded_by(real.path, spare=OWN_BYTES):
        raise OutputError(f"Cannot write {target}: {cause}. Choose a shorter path.")
    if real.local and not target.is_stream and (existing := nearest_existing(real.path)).is_dir():
        with explained(OutputError, f"Cannot write {target}"):
            read_only = os.statvfs(existing).f_flag & os.ST_RDONLY
        if read_only:
            raise OutputError(f"Cannot write {target}: its disk is read-only. Choose another.")


def refuse_names(folder: Location, files: Collection[tuple[str, str]]) -> None:
    """Raise unless `folder` can hold all these files, and the markers that a commit adds for them.

    Each of `files` is a relative path, and the input file that it is written for, or "" for none.
    """
    limits, sources = _Limits(folder), dict[str, str]()
    folders = {parent: source for name, source in files for parent in folders_of(name)}
    markers = [(name, "") for name in sorted(markers_for(name for name, _ in files))]
    for name, source in (*files, *markers):
        if cause := limits.exceeded_by((folder / name).path):
            cure = f"Rename {source}" if source else "Shorten the names in the input"
            raise OutputError(f"Cannot write {folder / name}: {cause}. {cure}, or the output.")
        if name in sources or name in folders:
            raise _clash(folder / name, sources.get(name) or folders.get(name, ""), source)
        sources[name] = source
    if folder.local and (pair := _differing_in_case(sources)):
        with explained(OutputError, f"Cannot write {folder}"):
            if _ignores_case(folder):
                raise _clash(folder / pair[0], sources[pair[0]], sources[pair[1]])


def refuse_irreplaceable(file: Location) -> None:
    """Refuse an existing local file that no rename could replace."""
    path = file.resolve().path
    if not (file.local and os.path.isfile(path)):
        return
    if is_anothers_in_sticky_folder(path):
        raise OutputError(f"Cannot write {file}: it is another user's. Name another file.")
    if os.path.ismount(path):
        raise OutputError(f"Cannot write {file}: it is a mount point. Mount its folder instead.")


def is_anothers_in_sticky_folder(path: str) -> bool:
    """Whether a folder's sticky bit, as on /tmp, keeps this user from replacing the file."""
    folder = os.stat(os.path.dirname(path))
    sticky = folder.st_mode & stat.S_ISVTX
    return bool(sticky) and os.geteuid() not in (0, folder.st_uid, os.stat(path).st_uid)


def name_fits(file: Location) -> bool:
    """Whether the last part of a local path is short enough for its disk."""
    return len(os.fsencode(file.name)) <= _Limits(file).name_bytes


class _Limits:
    """The longest name and the longest path, in bytes, at a location."""

    def __init__(self, location: Location) -> None:
        self._flat = Tree(location).flat
        self.name_bytes, self._path_bytes = (
            (KEY_BYTES, KEY_BYTES) if self._flat else (NAME_BYTES, PATH_BYTES)
        )
        if location.local:
            with explained(OutputError, f"Cannot write {location}"):
                name, path = (
                    os.pathconf(nearest_existing(location.path), each)
                    for each in ("PC_NAME_MAX", "PC_PATH_MAX")
                )
            # A disk that does not say gives 0 or -1. The limit of a path counts its final null.
            self.name_bytes = name if name > 0 else NAME_BYTES
            self._path_bytes = path - 1 if path > 0 else PATH_BYTES

    def exceeded_by(self, path: str, spare: int = 0) -> str | None:
        """Why `path` cannot be stored with `spare` more bytes below it, or None if it can."""
        stored = os.fsencode(path.lstrip("/").partition("/")[2] if self._flat else path)
        if self._flat and stored.decode(errors="replace").encode() != stored:
            return "its name is not UTF-8, which an object store requires"
        if len(stored) + spare > self._path_bytes:
            reserved = f", of which temporary files need {spare}" if spare else ""
            return (
                f"its path has {len(stored):,} bytes, and the limit there is "
                f"{self._path_bytes:,}{reserved}"
            )
        if (longest := max(map(len, stored.split(b"/")))) > self.name_bytes:
            return f"it has a name of {longest} bytes, and the limit there is {self.name_bytes}"
        return None


def _can(location: Location, *methods: str) -> bool:
    """Whether the file system implements one of these methods, which fsspec only declares."""
    own = set(type(location.fs).__mro__) - {AbstractFileSystem, AsyncFileSystem}
    return any(method in vars(kind) for kind in own for method in methods)


def _differing_in_case(names: Iterable[str]) -> tuple[str, str] | None:
    seen: dict[str, str] = {}
    for name in names:
        if (first := seen.setdefault(unicodedata.normalize("NFC", name).lower(), name)) != name:
            return first, name
    return None


def _ignores_case(folder: Location) -> bool:
    """Whether a folder's disk ignores case in names, as on macOS. Only a trial can tell."""
    with TemporaryDirectory(prefix=".", dir=nearest_existing(folder.path)) as trial:
        Path(trial, "a").touch()
        return os.path.exists(f"{trial}/A")


def _clash(file: Location, first: str, second: str) -> OutputError:
    sources = f", one for {first} and one for {second}" if first and second else ""
    return OutputError(f"Two files would be {file}{sources}. Rename one input.")
