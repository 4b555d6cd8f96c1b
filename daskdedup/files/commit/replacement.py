"""One folder's part in a commit: what may be replaced in it, and the operations that replace it."""

import logging
import os
import re
import time
from collections.abc import Callable, Collection, Iterable, Iterator
from uuid import uuid4

from daskdedup.errors import OutputError
from daskdedup.files.commit.fence import Fence
from daskdedup.files.commit.journal import Change, Journal
from daskdedup.files.commit.lease import PREFIX
from daskdedup.files.commit.limits import is_anothers_in_sticky_folder, refuse_names
from daskdedup.files.commit.markers import (
    FIRST_MARKER,
    JOURNAL_MARKER,
    is_marker,
    journal_marker,
    markers_for,
)
from daskdedup.files.commit.staging import FILES, OWNER, STAGING, Staged, StagedFolder
from daskdedup.files.concurrency import concurrently
from daskdedup.files.storage import objects
from daskdedup.files.storage.tree import Entry, Tree, folders_of

JOURNAL = "journal"  # in the staging folder, from the end of the work until all files are in place

# What desktops and NFS leave in folders. Readers skip it, and it stays where it is.
LITTER = re.compile(r"\.DS_Store|\._.*|\.directory|\.nfs\w+")


class Replacement:
    """Replaces the content of one output folder, its target. All changes go through `fence`.

    A `Commit` calls the public methods, about in the order in which they stand here.
    """

    def __init__(self, folder: StagedFolder, fence: Fence) -> None:
        self.folder, self._fence = folder, fence
        self.target, self.staging = Tree(folder.target), Tree(folder.staging)
        self._within = folder.staging.parent == folder.target
        self._old: list[str] = []  # the target's files before the work
        self._new: dict[str, Staged] = {}
        self._outdated: set[str] = set()
        self._inherited: set[str] = set()  # the staged files and journal of another job's commit
        self._inherited_names: set[str] = set()  # the files that this other commit would have made
        self._present: dict[str, Entry] = {}  # the target's files, at the last `look`
        self._staged: dict[str, Entry] = {}
        self._marked: set[str] = set()  # the markers that this run has put
        self._journal = b""  # as it was last read or recorded

    def refuse_file(self) -> None:
        """Raise if the target is a file."""
        try:
            info = self.folder.target.info()
        except FileNotFoundError:
            return
        # Some tools mark a folder on an object store by an empty object of its name.
        if info["type"] != "directory" and (info["size"] or not self.target.flat):
            raise OutputError(
                f"{self.folder.target} is a file, and the output is a folder. Name another."
            )

    def look(self) -> None:
        """List the target and the staging folder. The other methods rely on the latest listing."""
        self._present = self.target.files()
        if self._within:
            inside = [name for name in self._present if name.startswith(f"{STAGING}/")]
            self._staged = {name[len(STAGING) + 1 :]: self._present.pop(name) for name in inside}
        else:
            self._staged = self.staging.files()

    def journal(self) -> tuple[Journal | None, bool]:
        """An earlier run's journal, if there is one, and whether it began to change the target."""
        shown = self._journal_markers()
        if JOURNAL in self._staged:
            self._journal = self.staging.read(JOURNAL) or b""
        elif len(shown) == 1:
            self._journal = self.target.read(shown[0]) or b""
        return Journal.decode(self._journal), journal_marker(self._journal) in shown

    # Before the work

    def refuse_content(self) -> None:
        """Raise unless everything in the target may be replaced, and can be."""
        target, overwrite = self.folder.target, self.folder.overwrite
        if self._within and target.local and os.path.exists(self.folder.beside.path):
            # That run began before the target was made, so its lease is beside the target.
            raise OutputError(f"{target} is being written by another run. Wait for it to end.")
        interrupted = self._journal_markers() or JOURNAL in self._staged
        if interrupted and not overwrite:
            raise OutputError(
                f"{target} holds the work of a run that was interrupted while it put its files in "
                "place, and this command cannot complete it. Run that command again, with the "
                "same input and options, or replace its work with --overwrite (overwrite=True)."
            )
        self._old = sorted(self._content())
        for name in self._old:
            if not self._is_data(name):
                raise OutputError(
                    f"{target} holds {name}, which is not a data file of a kind that this job "
                    "writes, so it is never overwritten. Move or delete that file, or name another "
                    "folder."
                )
        if self._old and not overwrite:
            raise OutputError(
                f"{target} is not empty. Name another folder, or replace this one with "
                "--overwrite (overwrite=True)."
            )
        if target.local and (path := next(self._protected(), None)):
            raise OutputError(
                f"Cannot write {target}: you may not change {path}. Ask its owner, or name another "
                "folder."
            )
        if interrupted:
            self._inherited = {name for name in self._staged if name.startswith((FILES, JOURNAL))}
            if journal := Journal.decode(self.staging.read(JOURNAL)):
                self._inherited_names = {file.name for file in journal.changes[0].new}
            logging.getLogger(__name__).warning(
                "%s holds the work of an interrupted run, which this job will replace.", target
            )

    def prepare(self, owner: str | None) -> None:
        """Make the staging folder ready. Earlier runs' files stay only if `owner` is their job."""
        found = self.staging.read(OWNER) if owner and OWNER in self._staged else None
        self._fence.try_out()
        if not (found and found.startswith(f"{owner} ".encode())):
            self._clear_staging(self._inherited)
            self._fence.put(self.staging, OWNER, f"{owner or ''} {uuid4().hex}".encode())
        self._fence.make_folder(self.staging, FILES)
        if self._within and not self._old:  # pyarrow would read the target as an empty dataset
            self._add_markers([FIRST_MARKER])

    def abandon(self, keep_work: bool) -> None:
        """Remove what this run wrote, unless `keep_work` is set and some task has staged a file."""
        self.look()
        if keep_work and any(name.startswith(FILES) for name in self._staged):
            return
        self._clear_staging(self._inherited)
        if not (self._inherited or self._journal_markers()):
            self.remove_markers()

    def remove_orphans(self) -> None:
        """Remove what this run's tasks staged after another run had taken over and finished.

        This needs no lease: no run can come to use files in a staging folder that holds nothing
        else.
        """
        keys = self.staging.sizes()
        if all(key.startswith(f"{FILES}/") for key in keys):
            self.staging.remove(keys)
            self.staging.prune([""])

    # After the work

    def change(self, files: Iterable[Staged]) -> Change:
        """The journal's entry for this folder, which is to hold `files` and nothing else."""
        files = list(files)
        refuse_names(self.folder.target, [(file.name, "") for file in files])
        # A suspended run may wake, and copy some more of its files in, until `discard_others`.
        return Change(sorted(self._inherited_names.union(self._old)), files)

    def record(self, journal: Journal) -> None:
        self._journal = journal.encode()
        self._fence.put(self.staging, JOURNAL, self._journal)

    def has(self, change: Change, begun: bool) -> bool:
        """Whether every new file is still staged or, once moving has `begun`, is in its place.

        On an object store all must be staged. Those are kept until the end, and a file in the
        target may be an old one of the same name and size.
        """
        moved = begun and not self.target.flat
        return all(
            self._is_staged(file) or (moved and self._is_in_place(file)) for file in change.new
        )

    def has_journal(self) -> bool:
        return JOURNAL in self._staged

    def is_replaced(self, change: Change) -> bool:
        """Whether every new file is in place, and no marker is left but that with the journal."""
        return not self._markers() and all(map(self._is_in_place, change.new))

    def discard_others(self, change: Change) -> None:
        """Remove other staged files, which a suspended run of another job could still copy in."""
        keys = {key for key in self._staged if key.startswith(FILES)}
        if others := keys - {file.key for file in change.new}:
            self._fence.discard(self.staging, others)
            self.look()

    def choose_outdated(self, change: Change, begun: bool) -> None:
        """Choose the files to remove. Raise if one that appeared during the job is in the way."""
        self._new = new = {file.name: file for file in change.new}
        folders = {folder for name in new for folder in folders_of(name)}
        content = self._content()
        outdated = content & {*change.old, *(new if begun else ())}
        for name in sorted(content - outdated):
            if name in folders or self._blocks(name) or self._is_data(name):
                raise OutputError(
                    f"{self.folder.target / name} appeared during the job, and is in the way of "
                    "the output. Move it."
                )
        outdated.update(filter(self._blocks, self._present.keys() - content))
        self._outdated = outdated - {name for name in new if not self._is_staged(new[name])}

    def put_markers(self) -> None:
        """Make readers fail on the target, and put a copy of the journal there."""
        # Where a file gives way to a folder, or a folder to a file, no marker fits in yet.
        files = self._new.keys() | self._outdated
        self._add_markers(markers_for(name for name in files if files.isdisjoint(folders_of(name))))
        self._fence.put(self.target, journal_marker(self._journal), self._journal)

    def replace(self, moved: Callable[[], None]) -> None:
        """Remove the old files, and move the staged ones in. `moved` is called for each new file.

        On a disk the old files go first, so a file of the right name and size is a new one. On an
        object store, a copy replaces the old file of its name. A request to delete that name could
        arrive late, after another run has put the new file there.
        """
        outdated = self._outdated - self._new.keys() if self.target.flat else self._outdated
        if outdated and objects.is_s3(self.target.root.fs):
            # A later job may write the same bytes again, which S3's conditions could not tell from
            # the old file. So each file first gets content that no other run would write.
            concurrently(self._put_notice, outdated)
            self.look()
        self._remove(outdated)
        self._fence.prune(self.target, filter(self._blocks, self.target.folders()))
        self._add_markers(markers_for(self._new))

        def move_in(file: Staged) -> None:
            if self._is_staged(file):
                self._fence.move(self.folder.staging / file.key, self.target, file.name, file.size)
            moved()

        concurrently(move_in, self._new.values())

    def await_files(self) -> None:
        """Wait until each file has its size. Azure may answer before it has made a copy."""
        fewest, deadline = len(self._new) + 1, 0.0
        seconds = self._fence.copy_seconds if self.target.flat else 0.0
        while True:
            self.look()
            short = [file for file in self._new.values() if not self._is_in_place(file)]
            if not short:
                return
            self._fence.confirm()
            if len(short) < fewest:
                fewest, deadline = len(short), time.monotonic() + seconds
            if time.monotonic() >= deadline:
                raise OutputError(f"{self.folder.target / short[0].name} was not stored whole.")
            time.sleep(min(1.0, seconds / 10))

    def remove_markers(self) -> None:
        self._remove(self._markers())

    def clear(self) -> None:
        """Empty the staging folder of all but the lease."""
        self._clear_staging(())

    def end(self) -> None:
        """Remove the last marker. No other commit uses its name, so this needs no lease."""
        self.target.remove([journal_marker(self._journal)])

    def _markers(self) -> set[str]:
        """Every marker but the one that holds this commit's journal."""
        return set(filter(is_marker, self._present)) - {journal_marker(self._journal)}

    def _journal_markers(self) -> list[str]:
        return list(filter(JOURNAL_MARKER.fullmatch, self._present))

    def _content(self) -> set[str]:
        return {
            name
            for name in self._present
            if not (is_marker(name) or LITTER.fullmatch(name.rpartition("/")[2]))
        }

    def _protected(self) -> Iterator[str]:
        """Local folders that this user cannot change, and others' files in a sticky folder."""
        folders = map(self.target.path, self.target.folders())
        yield from (folder for folder in folders if not os.access(folder, os.W_OK))
        yield from filter(is_anothers_in_sticky_folder, map(self.target.path, self._old))

    def _is_data(self, name: str) -> bool:
        linked = self.folder.target.local and os.path.islink(self.target.path(name))
        return not linked and self.folder.replaceable(name)

    def _is_staged(self, file: Staged) -> bool:
        return file.key in self._staged and self._staged[file.key].size == file.size

    def _is_in_place(self, file: Staged) -> bool:
        return file.name in self._present and self._present[file.name].size == file.size

    def _blocks(self, name: str) -> bool:
        """Whether this path, or a folder on the way to it, is where a new file is to go."""
        return any(path in self._new for path in (name, *folders_of(name)))

    def _add_markers(self, markers: Collection[str]) -> None:
        """Write the markers that this run has not written yet.

        An earlier run's markers get this run's bytes, so that the earlier run cannot remove them.
        """
        concurrently(self._put_notice, set(markers) - self._marked)
        self._marked.update(markers)

    def _put_notice(self, name: str) -> None:
        self._fence.put(self.target, name, self._fence.notice)

    def _remove(self, names: Iterable[str]) -> None:
        listed = {name: self._present[name] for name in names if name in self._present}
        self._fence.remove(self.target, listed)

    def _clear_staging(self, kept: Collection[str]) -> None:
        names = {name for name in self._staged if not (name.startswith(PREFIX) or name in kept)}
        keys = {name for name in names if name.startswith(FILES)}
        # The journal and the owner go first, since they tell a later run that it may use the files.
        self._fence.remove(self.staging, {name: self._staged[name] for name in names - keys})
        self._fence.discard(self.staging, keys)
        self._fence.prune(self.staging, [FILES])
