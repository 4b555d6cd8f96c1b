"""What the fourth MinHash stage reads: one task's removals, cluster ids and cluster sizes."""

from bisect import bisect_left
from collections.abc import Iterator
from typing import Any

import numpy as np

from daskdedup.errors import DataError
from daskdedup.files.storage.location import Location
from daskdedup.methods.core.documents import Mask, Rows
from daskdedup.stored import layouts
from daskdedup.stored.layouts import IDS_SUFFIX, REMOVALS_SUFFIX, SIZES_SUFFIX
from daskdedup.stored.records import RecordFile, RecordReadSizes


class TaskVerdicts:
    """A reader of what datatrove's third stage decided about one task's documents, in order."""

    def __init__(
        self, folder: Location, rank: int, reads: RecordReadSizes, *, ids: bool, sizes: bool
    ) -> None:
        def cursor(suffix: str) -> _RecordCursor:
            location = folder / layouts.verdicts_name(rank, suffix)
            return _RecordCursor(
                location, RecordFile.find(location, layouts.VERDICTS[suffix], reads)
            )

        self._removals = cursor(REMOVALS_SUFFIX)
        self._marks = {}  # for each mark, its cursor and its value for a document in no cluster
        if ids:
            self._marks["minhash_cluster_id"] = cursor(IDS_SUFFIX), -1
        if sizes:
            self._marks["minhash_cluster_size"] = cursor(SIZES_SUFFIX), 1
        self.removes_any = self._removals.exists
        absent = [each.location for each, _ in self._marks.values() if not each.exists]
        # A task that has a removal has a cluster too, so its files of marks should exist.
        self.missing = absent if self.removes_any else []

    def take(self, numbered: Mask) -> tuple[Mask, dict[str, Any]]:
        """Read the verdicts on the next rows. Returns a keep mask, and an array for each mark.

        `numbered` marks the rows that datatrove counts as documents. The others stay, in no
        cluster.
        """
        places = np.flatnonzero(numbered)
        keep = np.ones(len(numbered), np.bool_)
        keep[places[self._removals.take(len(places))[:, 0]]] = False
        marks = {}
        for name, (cursor, alone) in self._marks.items():
            rows = cursor.take(len(places))
            marks[name] = np.full(len(numbered), alone, np.int64)
            marks[name][places[rows[:, 0]]] = rows[:, -1]
        return keep, marks

    def require_used_up(self) -> None:
        """Fail if the documents ran out before the removals did."""
        if len(self._removals.take(2**32)):
            raise DataError(
                f"{self._removals.location} names more documents than its task has. Give the same "
                "input and number of tasks as for the signatures."
            )


class _RecordCursor:
    """A position in a file whose records start with a document's number, in ascending order.

    A missing file counts as empty.
    """

    def __init__(self, location: Location, file: RecordFile | None) -> None:
        self.location, self.exists = location, file is not None
        self._chunks: Iterator[Rows] = iter(()) if file is None else file.chunks()
        self._held = next(self._chunks, np.empty((0, 1), np.uint64))
        self._first = 0

    def take(self, count: int) -> Rows:
        """The records of the next `count` documents. The first of those documents gets number 0."""
        first, self._first = self._first, self._first + count
        while not (len(self._held) and self._held[-1, 0] >= self._first):
            if (more := next(self._chunks, None)) is None:
                break
            self._held = np.concatenate([self._held, more])
        cut = bisect_left(self._held[:, 0], self._first)
        rows, self._held = self._held[:cut].copy(), self._held[cut:]
        rows[:, 0] -= np.uint64(first)
        return rows
