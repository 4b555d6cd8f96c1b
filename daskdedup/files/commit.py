"""One commit for all that a job writes.

When the work is done, a journal is stored in the stage of the first folder. Up to that write, a
failure leaves the old data. From then on the commit only goes forward: each step can be repeated,
and a run of the same job that finds the journal repeats them in place of the work.

1. Markers go into every folder, and make readers fail.
2. The old files are removed, and the staged ones moved in. The new data is whole throughout.
3. When every folder has all its files, the markers go, and the summary and the report are written.
4. The stages are removed, and the journal last of all.

So whatever can be read at one moment is either all old or all new.
"""

import logging
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from threading import Lock
from typing import Any, TypeVar

from xxhash import xxh3_128_hexdigest

from daskdedup import __version__
from daskdedup.errors import OutputError
from daskdedup.files.interrupts import Outcome, outcome, signals_deferred
from daskdedup.files.journal import Journal
from daskdedup.files.lease import Lease
from daskdedup.files.location import Location
from daskdedup.files.markers import NOTICE
from daskdedup.files.replacement import Replacement
from daskdedup.files.staging import Staged, StagedFolder

T = TypeVar("T")


@dataclass(frozen=True)
class Finished:
    """What a job's work leaves for the commit."""

    files: Sequence[Iterable[Staged]]  # the whole new content of each folder
    result: dict[str, Any] = field(default_factory=dict)  # JSON data
    texts: dict[str, str] = field(default_factory=dict)  # under the keys of `text_files`


def run_and_commit(
    work: Callable[[], Finished],
    folders: Sequence[StagedFolder],
    *,
    job: str,
    text_files: Mapping[str, Location] | None = None,
    resumable: bool = False,
    progress: Callable[[str, float], None] | None = None,
) -> dict[str, Any]:
    """Call `work`, which stages files in `folders`, commit them, and return its result.

    `job` is a token of all that decides what is written. If an earlier run of that job was
    interrupted in its commit, that is completed and `work` is not called. `text_files` names small
    files, such as a summary. A `resumable` job keeps its stages after a failure or a kill.
    `progress` follows the commit to a remote store, where copying may take minutes.
    """
    text_files = text_files or {}
    outcome.set(Outcome.UNCHANGED)
    if not folders:
        finished = work()
        with signals_deferred():
            _write_texts(finished.texts, text_files)
            outcome.set(Outcome.COMPLETE)
        return finished.result
    identity = (__version__, job, [str(folder.target) for folder in folders], sorted(text_files))
    token = xxh3_128_hexdigest(ascii(identity).encode())
    remote = not all(folder.target.local for folder in folders)
    return _Commit(folders, token, text_files, resumable, progress if remote else None).run(work)


class _Commit:
    def __init__(
        self,
        folders: Sequence[StagedFolder],
        job: str,
        text_files: Mapping[str, Location],
        resumable: bool,
        progress: Callable[[str, float], None] | None,
    ) -> None:
        self._parts = [Replacement(folder) for folder in folders]
        self._job, self._text_files, self._resumable = job, text_files, resumable
        self._lease = Lease({part.folder.target: part.stage for part in self._parts})
        self._progress = progress
        self._recorded = False

    def run(self, work: Callable[[], Finished]) -> dict[str, Any]:
        _each(Replacement.refuse_file, self._parts)
        try:
            self._lease.acquire()
            _each(Replacement.look, self._parts)
            return (self._resume() or self._start(work)).result
        except BaseException:
            with suppress(Exception):
                self._lease.release()
            raise

    def _resume(self) -> Journal | None:
        """Complete the commit that an earlier run of this job left, if there is one."""
        [(data, begun)] = _each(Replacement.journal, self._parts[:1])
        journal = Journal.decode(data, self._job)
        if journal is None or self._lacking(journal, begun):
            return None
        with signals_deferred():
            self._complete(journal, begun)
        logging.getLogger(__name__).warning(
            "Completed %s from the finished work of an earlier run.", self._parts[0].folder.target
        )
        return journal

    def _start(self, work: Callable[[], Finished]) -> Journal:
        _each(Replacement.refuse_content, self._parts)
        try:
            _each(lambda part: part.prepare(self._job if self._resumable else None), self._parts)
            finished = work()
            with signals_deferred():
                changes = _each(Replacement.change, self._parts, finished.files)
                journal = Journal(self._job, changes, finished.result, finished.texts)
                self._lease.check()
                _each(lambda part: part.record(journal.encode()), self._parts[:1])
                self._complete(journal, begun=False)
        except BaseException:
            if not self._recorded:
                self._abandon(keep_work=self._resumable)
            raise
        return journal

    def _complete(self, journal: Journal, begun: bool) -> None:
        parts, changes = self._parts, journal.changes
        self._set_recorded(True)
        with self._promising_completion():
            pointer = f"{NOTICE}Its journal is with {parts[0].folder.target}\n"
            _each(lambda part: part.record(os.fsencode(pointer)), parts[1:])
            _each(Replacement.look, parts)
            if lacking := self._lacking(journal, begun):
                self._abandon(keep_work=False)  # no later run could complete this journal
                raise lacking.missing()
            _each(partial(Replacement.plan, begun=begun), parts, changes)
            for file in self._text_files.values():
                file.remove()
            _each(Replacement.mark, parts)
            _each(partial(Replacement.replace, moved=self._counter(journal)), parts)
            _each(Replacement.verify, parts)
            _each(Replacement.unmark, parts)
            _each(Replacement.end, parts[1:])
            _write_texts(journal.texts, self._text_files)
            _each(Replacement.clear, parts)
            self._lease.release()
            _each(Replacement.end, parts[:1])
        outcome.set(Outcome.COMPLETE)

    def _counter(self, journal: Journal) -> Callable[[], None]:
        total, lock, moved = sum(len(change.new) for change in journal.changes), Lock(), count(1)

        def advance() -> None:
            if self._progress:
                with lock:
                    self._progress("commit", next(moved) / total)

        return advance

    def _lacking(self, journal: Journal, begun: bool) -> StagedFolder | None:
        pairs = zip(self._parts, journal.changes, strict=True)
        return next((part.folder for part, change in pairs if not part.has(change, begun)), None)

    def _abandon(self, keep_work: bool) -> None:
        """It raises nothing, so as not to hide why the run failed."""
        self._set_recorded(False)
        for part in self._parts:
            with suppress(Exception):
                if self._lease.holds(part.folder.target):
                    part.abandon(keep_work)

    def _set_recorded(self, recorded: bool) -> None:
        self._recorded = recorded
        outcome.set(Outcome.PENDING if recorded else Outcome.UNCHANGED)

    @contextmanager
    def _promising_completion(self) -> Iterator[None]:
        try:
            yield
        except OutputError as error:
            if not self._recorded:
                raise
            raise OutputError(f"{error} {Outcome.PENDING.value}") from None


def _each(step: Callable[..., T], parts: Sequence[Replacement], *others: Iterable[Any]) -> list[T]:
    """Take a step in every folder before the next step is taken in any."""
    results = []
    for part, *arguments in zip(parts, *others, strict=True):
        with part.folder.explained():
            results.append(step(part, *arguments))
    return results


def _write_texts(texts: Mapping[str, str], files: Mapping[str, Location]) -> None:
    for key, file in files.items():
        file.write(texts[key].encode())
