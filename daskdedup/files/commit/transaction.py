"""One commit for all that a job writes.

When the work is done, a journal is stored in the staging folder of the first output. Up to that
write, a failure leaves the old data. From then on the commit only goes forward: each phase can be
repeated, and a run of the same job that finds the journal repeats them in place of the work.

1. Markers go into every folder, and make readers fail. One of them holds a copy of the journal.
2. The old files are removed, and the staged ones moved in. The new data is whole throughout.
3. When every folder has all its files, the markers go, and the summary and the report are written.
4. The staging folders are removed, and the copy of the journal last of all.

So whatever can be read at one moment is either all old or all new. A run holds a `Lease` on its
folders, and makes each change through a `Fence`, which fails once another run has taken over.
"""

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from threading import Lock
from typing import Any, Self, TypeVar

from xxhash import xxh3_128_hexdigest

from daskdedup import __version__
from daskdedup.errors import OutputError
from daskdedup.files.commit.interrupts import CommitState, commit_state, signals_deferred
from daskdedup.files.commit.journal import Journal
from daskdedup.files.commit.lease import DEFAULT_TIMING, Lease, Timing
from daskdedup.files.commit.replacement import Replacement
from daskdedup.files.commit.staging import Staged, StagedFolder
from daskdedup.files.commit.text_files import TextFiles, replaced_files
from daskdedup.files.storage.location import Location
from daskdedup.files.storage.tree import Tree

T = TypeVar("T")


@dataclass(frozen=True)
class Finished:
    """What a job's work leaves for the commit."""

    files: Sequence[Iterable[Staged]]  # the whole new content of each folder
    result: dict[str, Any] = field(default_factory=dict)  # JSON data, which `resume` returns too
    texts: dict[str, str] = field(default_factory=dict)  # the content of the commit's `text_files`


class Commit:
    """Holds `folders` while a job writes its staged files, and then puts those files in place.

        with Commit(folders, job=token) as commit:
            if (result := commit.resume()) is None:
                result = commit.finish(work())

    Entering the block refuses folders that may not be replaced. Leaving it before `finish` has
    stored the journal keeps the old data. The staged files stay only if the job is `resumable`.

    `job` is a token of all that decides what is written. `text_files` names small files, such as a
    summary. `progress` follows the commit to a remote store, where copying may take minutes.
    """

    def __init__(
        self,
        folders: Sequence[StagedFolder],
        *,
        job: str,
        text_files: Mapping[str, Location] | None = None,
        resumable: bool = False,
        progress: Callable[[str, float], None] | None = None,
        timing: Timing = DEFAULT_TIMING,
    ) -> None:
        text_files = text_files or {}
        identity = (__version__, job, [str(each.target) for each in folders], sorted(text_files))
        self._job, self._resumable = xxh3_128_hexdigest(ascii(identity).encode()), resumable
        staging = {folder.target: Tree(folder.staging) for folder in folders}
        self._lease = Lease(staging, replaced_files(text_files) if folders else (), timing)
        self._parts = [Replacement(each, self._lease.fences[each.target]) for each in folders]
        self._texts = TextFiles(text_files, self._lease)
        self._progress = None if all(folder.target.local for folder in folders) else progress
        self._interrupted: tuple[Journal, bool] | None = None  # and whether its commit has begun
        self._working = False  # whether this run may have staged files that no journal records
        self._ended = False

    def __enter__(self) -> Self:
        commit_state.set(CommitState.UNCHANGED)
        _each(Replacement.refuse_file, self._parts)
        try:
            self._lease.acquire()
            _each(Replacement.look, self._parts)
            self._interrupted = self._find_interrupted()
            if not self._interrupted:
                self._prepare()
        except BaseException as error:
            self._leave(error)
            raise
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if not self._ended:
            self._leave(error)

    def resume(self) -> dict[str, Any] | None:
        """Complete the commit that an earlier run of this job left, and return that run's result.

        Returns None if there is no such commit, and so the work is still to be done.
        """
        if not self._interrupted:
            return None
        journal, begun = self._interrupted
        with signals_deferred():
            self._complete(journal, begun, self._is_replaced(journal))
        logging.getLogger(__name__).warning(
            "Completed %s from the finished work of an earlier run.", self._parts[0].folder.target
        )
        return journal.result

    def finish(self, finished: Finished) -> dict[str, Any]:
        """Put the staged files in place, and return the work's result."""
        assert not self._interrupted, "an earlier run's work is staged: call `resume`"
        with signals_deferred():
            if not self._parts:
                self._texts.write(finished.texts)
                self._end()
                return finished.result
            changes = _each(Replacement.change, self._parts, finished.files)
            journal = Journal(self._job, changes, finished.result, finished.texts)
            _each(Replacement.record, self._parts[:1], [journal])
            self._working = False
            self._complete(journal, begun=False, replaced=False)
        return finished.result

    def _find_interrupted(self) -> tuple[Journal, bool] | None:
        """The journal that an earlier run of this job left, if its commit can be completed."""
        for journal, begun in _each(Replacement.journal, self._parts[:1]):
            if journal is None or journal.job != self._job:
                return None
            if self._is_replaced(journal) or not self._lacking(journal, begun):
                return journal, begun
        return None

    def _prepare(self) -> None:
        _each(Replacement.refuse_content, self._parts)
        self._working = True
        _each(lambda part: part.prepare(self._job if self._resumable else None), self._parts)
        self._texts.try_out()

    def _complete(self, journal: Journal, begun: bool, replaced: bool) -> None:
        commit_state.set(CommitState.PENDING)
        with self._promising_completion():
            if not replaced:
                self._replace(journal, begun)
            self._texts.write(journal.texts)
            _each(Replacement.clear, self._parts)
            self._end()

    def _replace(self, journal: Journal, begun: bool) -> None:
        parts, changes = self._parts, journal.changes
        _each(Replacement.record, parts[1:], journal.excerpts(str(parts[0].folder.target)))
        _each(Replacement.look, parts)
        if lacking := self._lacking(journal, begun):
            self._abandon(keep_work=False)  # no later run could complete this journal
            raise lacking.missing()
        _each(Replacement.discard_others, parts, changes)
        _each(partial(Replacement.choose_outdated, begun=begun), parts, changes)
        if not begun:
            self._texts.remove()
        _each(Replacement.put_markers, parts)
        _each(partial(Replacement.replace, moved=self._counter(journal)), parts)
        _each(Replacement.await_files, parts)
        _each(Replacement.remove_markers, parts)
        _each(Replacement.end, parts[1:])

    def _end(self) -> None:
        """Remove the journal only after the lease, so that `resume` clears up after any kill."""
        self._lease.release()
        _each(Replacement.end, self._parts[:1])
        self._ended = True
        commit_state.set(CommitState.COMPLETE)

    def _counter(self, journal: Journal) -> Callable[[], None]:
        total, lock, moved = sum(len(change.new) for change in journal.changes), Lock(), count(1)

        def advance() -> None:
            if self._progress:
                with lock:
                    self._progress("commit", next(moved) / total)

        return advance

    def _is_replaced(self, journal: Journal) -> bool:
        """Whether an earlier run put all files in place, and had begun to clear up."""
        replaced = map(Replacement.is_replaced, self._parts, journal.changes)
        return not self._parts[0].has_journal() and all(replaced)

    def _lacking(self, journal: Journal, begun: bool) -> StagedFolder | None:
        """The first folder that lacks one of the journal's new files, or None if all are there."""
        pairs = zip(self._parts, journal.changes, strict=True)
        return next((part.folder for part, change in pairs if not part.has(change, begun)), None)

    def _leave(self, error: BaseException | None) -> None:
        """Clear up after a commit that was not completed.

        If the lease was lost, that is raised in place of `error`, which is only a consequence.
        """
        try:
            loss = self._lease.loss()
            if self._working:
                self._abandon(keep_work=self._resumable)
        finally:
            with suppress(Exception):
                self._lease.release()
        if loss and self._working:
            for part in self._parts:
                with suppress(Exception):
                    part.remove_orphans()
        if loss and isinstance(error, Exception):
            raise loss from None

    def _abandon(self, keep_work: bool) -> None:
        """Remove what this run wrote. It raises nothing, so as not to hide why the run failed."""
        commit_state.set(CommitState.UNCHANGED)
        for part in self._parts:
            with suppress(Exception):
                part.abandon(keep_work)

    @contextmanager
    def _promising_completion(self) -> Iterator[None]:
        """Add to an error from the block that the same command can still complete the output."""
        try:
            yield
        except OutputError as error:
            if commit_state.get() is not CommitState.PENDING:
                raise
            raise OutputError(f"{error} {CommitState.PENDING.value}") from None


def _each(
    method: Callable[..., T], parts: Sequence[Replacement], *others: Iterable[Any]
) -> list[T]:
    """Call a method of each folder's `Replacement`, with its item from each of `others`."""
    results = []
    for part, *arguments in zip(parts, *others, strict=True):
        with part.folder.explained():
            results.append(method(part, *arguments))
    return results
