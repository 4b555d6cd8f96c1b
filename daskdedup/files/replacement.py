"""One folder's part in a commit: what may be replaced in it, and the steps that replace it."""

import logging
import os
import re
import stat
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator

from daskdedup.errors import OutputError
from daskdedup.files.journal import Change
from daskdedup.files.lease import PREFIX
from daskdedup.files.location import concurrently
from daskdedup.files.markers import FIRST_MARKER, MARKER, NOTICE, is_marker, markers_for
from daskdedup.files.staging import FILES, STAGE, Staged, StagedFolder
from daskdedup.files.tree import Tree, folders_of

JOURNAL = "journal"  # in the stage, until it moves to the target under the name MARKER
OWNER = "job"  # the token of the job whose later runs may use the stage
TRIAL = "trial"

COPY_SECONDS = 600.0  # how long to wait for a store on which no further copy finishes

# What desktops and NFS leave in folders. Readers skip it, and it stays where it is.
LITTER = re.compile(r"\.DS_Store|\._.*|\.directory|\.nfs\w+")


class Replacement:
    """Its methods are the steps of `commit.run_and_commit`, in their order."""

    def __init__(self, folder: StagedFolder) -> None:
        self.folder = folder
        self.target, self.stage = Tree(folder.target), Tree(folder.stage)
        self._within = folder.stage.parent == folder.target
        self._old: list[str] = []  # the target's files before the work
        self._new: dict[str, Staged] = {}
        self._outdated: set[str] = set()
        self._inherited: set[str] = set()  # the stage of another job's interrupted commit
        self._present: dict[str, int] = {}  # the target's files, at the last `look`
        self._staged: dict[str, int] = {}

    def refuse_file(self) -> None:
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
        self._present = self.target.sizes()
        if self._within:
            inside = [name for name in self._present if name.startswith(f"{STAGE}/")]
            self._staged = {name[len(STAGE) + 1 :]: self._present.pop(name) for name in inside}
        else:
            self._staged = self.stage.sizes()

    def journal(self) -> tuple[bytes | None, bool]:
        """The latest journal, and whether its commit has begun to change the target."""
        shown = self.target.read(MARKER) if MARKER in self._present else None
        latest = self.stage.read(JOURNAL) if JOURNAL in self._staged else shown
        return latest, latest == shown

    # Before the work

    def refuse_content(self) -> None:
        """Raise unless everything in the target may be replaced, and can be."""
        target, overwrite = self.folder.target, self.folder.overwrite
        interrupted = MARKER in self._present or JOURNAL in self._staged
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
            logging.getLogger(__name__).warning(
                "%s holds the work of an interrupted run, which this job will replace.", target
            )

    def prepare(self, owner: str | None) -> None:
        """Clear what earlier runs left, unless it is the work of the job `owner`."""
        if not (owner and OWNER in self._staged and self.stage.read(OWNER) == owner.encode()):
            self._clear_stage(self._inherited)
        self.stage.make_folder(FILES)
        # A store may let us write, and refuse to copy or to delete. Find that out now.
        self.stage.put(TRIAL, (owner or "").encode())
        self.stage.take(self.folder.stage / TRIAL, OWNER, 0)
        self.stage.remove([TRIAL])
        if self._within and not self._old:  # pyarrow would read the target as an empty dataset
            self.target.put(FIRST_MARKER, NOTICE.encode())

    def abandon(self, keep_work: bool) -> None:
        """Remove what this run wrote. With `keep_work`, only if no task has finished a file."""
        self.look()
        if keep_work and any(name.startswith(FILES) for name in self._staged):
            return
        self._clear_stage(self._inherited)
        if not (self._inherited or MARKER in self._present):
            self.unmark()

    # After it

    def change(self, files: Iterable[Staged]) -> Change:
        files = list(files)
        names = Counter(file.name for file in files)
        names.update({folder for file in files for folder in folders_of(file.name)})
        for name, count in names.items():
            if count > 1:
                raise OutputError(
                    f"Two files would be {self.folder.target / name}. Rename one input."
                )
        return Change(self._old, files)

    def record(self, journal: bytes) -> None:
        (self.folder.stage / JOURNAL).write(journal)

    def has(self, change: Change, begun: bool) -> bool:
        """Whether every new file is in the stage or, once moving has `begun`, in its place."""
        return all(
            self._is_staged(file) or (begun and self._is_in_place(file)) for file in change.new
        )

    def plan(self, change: Change, begun: bool) -> None:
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

    def mark(self) -> None:
        self.target.make_folder("")
        if JOURNAL in self._staged:
            self.target.take(self.folder.stage / JOURNAL, MARKER, self._staged[JOURNAL])
        # Where a file gives way to a folder, or a folder to a file, no marker fits in yet.
        files = self._new.keys() | self._outdated
        self._put_markers(name for name in files if files.isdisjoint(folders_of(name)))

    def replace(self, moved: Callable[[], None]) -> None:
        """The old files go first, so that a file of the right name and size is a new one."""
        self.target.remove(self._outdated)
        self.target.prune(filter(self._blocks, self.target.folders()))
        self._put_markers(self._new)

        def move_in(file: Staged) -> None:
            if self._is_staged(file):
                self.target.take(self.folder.stage / file.key, file.name, file.size)
            moved()

        concurrently(move_in, self._new.values())

    def verify(self) -> None:
        """Wait until each file has its size. Azure may answer before it has made a copy."""
        fewest, deadline = len(self._new) + 1, 0.0
        while True:
            self.look()
            short = [file for file in self._new.values() if not self._is_in_place(file)]
            if not short:
                return
            if len(short) < fewest:
                fewest, deadline = len(short), time.monotonic() + COPY_SECONDS * self.target.flat
            if time.monotonic() >= deadline:
                raise OutputError(f"{self.folder.target / short[0].name} was not stored whole.")
            time.sleep(min(1.0, COPY_SECONDS / 10))

    def unmark(self) -> None:
        self.target.remove([name for name in self._present if is_marker(name) and name != MARKER])

    def clear(self) -> None:
        self._clear_stage(())

    def end(self) -> None:
        self.target.remove([MARKER])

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
        for path in map(self.target.path, self._old):
            folder = os.stat(os.path.dirname(path))
            sticky = folder.st_mode & stat.S_ISVTX
            if sticky and os.geteuid() not in (0, folder.st_uid, os.stat(path).st_uid):
                yield path

    def _is_data(self, name: str) -> bool:
        linked = self.folder.target.local and os.path.islink(self.target.path(name))
        return not linked and self.folder.replaceable(name)

    def _is_staged(self, file: Staged) -> bool:
        return self._staged.get(file.key) == file.size

    def _is_in_place(self, file: Staged) -> bool:
        return self._present.get(file.name) == file.size

    def _blocks(self, name: str) -> bool:
        """Whether this path, or a folder on the way to it, is where a new file is to go."""
        return any(path in self._new for path in (name, *folders_of(name)))

    def _put_markers(self, names: Iterable[str]) -> None:
        markers = [name for name in markers_for(names) if not self._present.get(name)]
        concurrently(lambda name: self.target.put(name, NOTICE.encode()), markers)
        self._present |= dict.fromkeys(markers, len(NOTICE))

    def _clear_stage(self, kept: Collection[str]) -> None:
        names = {name for name in self._staged if not (name.startswith(PREFIX) or name in kept)}
        if JOURNAL in names:  # first, since it promises that the others are there
            self.stage.remove([JOURNAL])
        self.stage.remove(names - {JOURNAL})
        self.stage.prune([FILES])
