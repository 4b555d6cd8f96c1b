"""File operations that cannot take effect once another run has taken the lease over.

A run may be suspended between a check of its lease and the operation that follows, so a check is
not enough. Each run therefore has a private folder, and makes its changes by way of that folder.
A run that takes the lease over deletes the folder before it looks at anything else. From then on
the storage itself refuses what the first run had been about to do.
"""

import errno
import os
import shutil
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from uuid import uuid4

from fsspec import AbstractFileSystem

from daskdedup.errors import OutputError
from daskdedup.files.commit.markers import NOTICE
from daskdedup.files.commit.staging import FILES
from daskdedup.files.concurrency import concurrently
from daskdedup.files.storage import objects
from daskdedup.files.storage.location import Location
from daskdedup.files.storage.tree import Entry, Tree, folders_of

SENTINEL = "open"  # a file that is made with the private folder. The lease ends when it is gone
MOVING = "moving-"  # the prefix of a staged file on its way through the private folder
ATTEMPTS = 100  # to delete a private folder, to which its run may still be adding


class Fence(ABC):
    """One run's changes to one output, made so that they fail once another run has the lease.

    `require_lease` raises if the lease may have run out. It is called before each operation, since
    not every store can reject a late change. `copy_seconds` is how long to wait for a copied file
    to reach its full size, as Azure may answer before the copy is done.
    """

    def __init__(
        self,
        private: Location,
        target: Location,
        require_lease: Callable[[], None],
        copy_seconds: float,
    ) -> None:
        self._private, self._fs = Tree(private), private.fs
        self._target, self._require_lease, self.copy_seconds = target, require_lease, copy_seconds
        self.notice = f"{NOTICE}{uuid4().hex}\n".encode()  # no other run's markers have these bytes

    def open(self) -> None:
        """Make the private folder."""
        self._private.put(SENTINEL, self.notice)

    def is_open(self) -> bool:
        return self._private.entry(SENTINEL) is not None

    def confirm(self) -> None:
        """Ask the store whether the private folder is still there, and raise if it is not."""
        if not self.is_open():
            raise lost(self._target)

    def try_out(self) -> None:
        """Raise if the store lets us write, but refuses to copy or to delete."""
        self.put(self._private, "trial", self.notice)
        self._private.remove(["trial"])

    def make_folder(self, tree: Tree, name: str) -> None:
        if not tree.flat:
            self.confirm()
            tree.make_folder(name)

    def prune(self, tree: Tree, folders: Iterable[str]) -> None:
        """Remove those of these folders that are empty."""
        if not tree.flat:
            self.confirm()
            tree.prune(folders)

    def discard(self, staging: Tree, keys: Collection[str]) -> None:
        """Remove staged files that no journal and no later run can refer to any more.

        Their names are random and never used again, so it does no harm if this happens late.
        """
        if keys:
            self.confirm()
            staging.remove(keys)

    @abstractmethod
    def close(self) -> None:
        """Delete the private folder. Another run may do so, even while its own run is active."""

    @abstractmethod
    def put(self, tree: Tree, name: str, data: bytes) -> None:
        """Create or replace a small file in one step."""

    @abstractmethod
    def move(self, source: Location, tree: Tree, name: str, size: int) -> None:
        """Put a staged file in its place. An object store copies it, and keeps `source`."""

    @abstractmethod
    def remove(self, tree: Tree, files: Mapping[str, Entry]) -> None:
        """Remove files that were listed, and the folders that this leaves empty."""


class FolderFence(Fence):
    """On a disk or a file server, each change is a rename into or out of the private folder.

    That also holds on NFS, where the server refuses the handle of a folder that has been deleted.
    """

    def close(self) -> None:
        staging = Tree(self._private.root.parent)
        if staging.entry(self._private.root.name) is None:
            return
        for attempt in range(1, ATTEMPTS + 1):
            found = self._private.sizes()
            # NFS keeps a deleted file under such a name while a reader has it open.
            names = {name for name in found if not name.startswith(".nfs")}
            for name in (moving := {name for name in names if name.startswith(MOVING)}):
                staging.make_folder(FILES)
                with suppress(FileNotFoundError):
                    key = f"{FILES}/{name.removeprefix(MOVING)}"
                    self._rename(self._private.path(name), staging.path(key))
            self._private.remove(names - moving)
            try:
                self._fs.rmdir(self._private.root.path)
            except OSError as error:
                if isinstance(error, FileNotFoundError) or (found and not names):
                    return
                if attempt == ATTEMPTS:
                    raise
            else:
                return

    def put(self, tree: Tree, name: str, data: bytes) -> None:
        self._require_lease()
        self._fs.pipe_file(draft := self._private.path(uuid4().hex), data)
        self.make_folder(tree, name.rpartition("/")[0])
        if not tree.root.local and self._fs.exists(tree.path(name)):
            self._remove(tree.path(name))  # SFTP and HDFS do not rename onto a file
        self._place(draft, tree.path(name))

    def move(self, source: Location, tree: Tree, name: str, size: int) -> None:
        self._require_lease()
        self._rename(source.path, moving := self._private.path(MOVING + source.name))
        self._place(moving, tree.path(name))

    def remove(self, tree: Tree, files: Mapping[str, Entry]) -> None:
        concurrently(self._remove, map(tree.path, files))
        self.prune(tree, {folder for name in files for folder in folders_of(name)})

    def _place(self, private: str, path: str) -> None:
        try:
            self._rename(private, path)
        except OSError as error:
            self._allow_another_mount(error)
            shutil.move(private, path)

    def _remove(self, path: str) -> None:
        self._require_lease()
        try:
            self._rename(path, removed := self._private.path(uuid4().hex))
        except FileNotFoundError:  # either the file is gone, or the private folder is
            self.confirm()
        except OSError as error:
            self._allow_another_mount(error)
            self._fs.rm_file(path)
        else:
            self._fs.rm_file(removed)

    def _allow_another_mount(self, error: OSError) -> None:
        """Raise `error`, unless a rename failed because a folder within the output is a mount.

        The caller then goes on without a rename, so this confirms the lease instead.
        """
        if error.errno != errno.EXDEV:
            raise error
        self.confirm()

    def _rename(self, source: str, target: str) -> None:
        if self._private.root.local:
            os.replace(source, target)  # `mv` would answer any failure with a copy
        elif getattr(type(self._fs), "mv", None) is not AbstractFileSystem.mv:
            self._fs.mv(source, target)
        else:  # the inherited `mv` does the same, but takes a name with brackets for a pattern
            self._fs.cp_file(source, target)
            self._fs.rm_file(source)


class ObjectFence(Fence):
    """An object store has no rename. Each write is a copy, and each deletion has a condition.

    A small file is copied from a draft in the private folder, so the copy fails after a takeover.

    A data file is copied from the staging folder, and a late copy does no harm. A run that takes
    over either completes the same commit, and so copies the same bytes, or discards those staged
    files before it changes the output.
    """

    def open(self) -> None:
        super().open()
        self._drafts = {self.notice: SENTINEL}  # the name of each draft, by its content

    def close(self) -> None:
        self._private.remove([SENTINEL])  # first: a draft that is added later is never copied
        self._private.remove(self._private.sizes())

    def put(self, tree: Tree, name: str, data: bytes) -> None:
        if data not in self._drafts:
            self._require_lease()
            self._private.put(draft := uuid4().hex, data)
            self.confirm()  # so a takeover comes later than the draft, and deletes it
            self._drafts[data] = draft
        self.move(self._private.root / self._drafts[data], tree, name, len(data))
        if data != self.notice and not objects.is_s3(self._fs):  # a marker works even if empty
            self._await_copy(tree, name, len(data))

    def move(self, source: Location, tree: Tree, name: str, size: int) -> None:
        self._require_lease()
        objects.copy(self._fs, source.path, tree.path(name), size)

    def remove(self, tree: Tree, files: Mapping[str, Entry]) -> None:
        def remove_any_version(path: str) -> None:
            self._require_lease()
            with suppress(FileNotFoundError):
                self._fs.rm_file(path)

        if files:
            self.confirm()  # so these versions were listed before any takeover
            versions = {tree.path(name): entry.version for name, entry in files.items()}
            if left := objects.delete_versions(self._fs, versions):
                self.confirm()
                concurrently(remove_any_version, left)

    def _await_copy(self, tree: Tree, name: str, size: int) -> None:
        deadline = time.monotonic() + self.copy_seconds
        while not ((entry := tree.entry(name)) and entry.size == size):
            self.confirm()
            if time.monotonic() >= deadline:
                raise OutputError(f"{tree.root / name} was not stored whole.")
            time.sleep(min(1.0, self.copy_seconds / 10))


def lost(target: Location) -> OutputError:
    return OutputError(
        f"This run has lost its lease on {target}, and has stopped. Either it stood still for so "
        "long that another run took the folder over, or its staging folder was deleted. If no "
        "other run has written the output, run the same command again."
    )
