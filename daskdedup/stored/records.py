"""Files of fixed-width records on any file system, read in bounded chunks as rows of uint64.

Every read is one ranged request, so no file stays open and any number of them can be merged.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from heapq import heappop, heappush
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from _daskdedup.keys.rows import run_starts, sort_rows
from _daskdedup.keys.sieve import may_repeat
from daskdedup.errors import DataError
from daskdedup.files.commit.markers import MARKER
from daskdedup.files.errors import explained
from daskdedup.files.storage.location import Location
from daskdedup.methods.core.documents import Mask, Rows

ALL_HASHES = range(2**64)


@dataclass(frozen=True, kw_only=True)
class RecordReadSizes:
    """How much of a record file is read at a time. No result depends on it."""

    remote_bytes: int = 2**22  # the most in one read of a remote file
    local_bytes: int = 2**18  # the most in one read of a local file, so that it stays in the cache
    merge_bytes: int = 2**25  # the most in one read of every file of a merge, all together
    least_bytes: int = 2**14  # the least that is worth a request. It overrides `merge_bytes`


@dataclass(frozen=True)
class RecordField:
    name: str  # what an error message calls it
    bits: int
    count: int = 1


@dataclass(frozen=True)
class RecordLayout:
    """The fields of a record, as packed little-endian unsigned integers. Each becomes a column."""

    fields: tuple[RecordField, ...]
    ordered: bool = True  # whether the records of a file are in lexicographic order

    @cached_property
    def dtype(self) -> np.dtype[np.void]:
        return np.dtype([(f.name, f"<u{f.bits // 8}", (f.count,)) for f in self.fields])

    @property
    def columns(self) -> int:
        return sum(field.count for field in self.fields)

    def decode(self, data: bytes) -> Rows:
        records = np.frombuffer(data, self.dtype)
        return np.concatenate([records[f.name] for f in self.fields], axis=1, dtype=np.uint64)

    def encode(self, rows: Rows) -> bytes:
        records = np.empty(len(rows), self.dtype)
        for field in self.fields:
            values, rows = rows[:, : field.count], rows[:, field.count :]
            if field.bits < 64 and (most := int(values.max(initial=0))) >> field.bits:
                raise DataError(
                    f"datatrove's files hold no {field.name} above {2**field.bits - 1:,}, and here "
                    f"is {most:,}. daskdedup's own jobs have no such limit."
                )
            records[field.name] = values
        return records.tobytes()


@dataclass(frozen=True)
class RecordFile:
    """A file of fixed-width records of unsigned integers, which is read by range."""

    location: Location
    layout: RecordLayout
    size: int  # in bytes
    reads: RecordReadSizes = RecordReadSizes()

    def __post_init__(self) -> None:
        if self.size % (width := self.layout.dtype.itemsize):
            raise DataError(
                f"{self.location} is truncated, or was made with other settings: its "
                f"{self.size:,} bytes are not whole records of {width}. Make it again."
            )

    @classmethod
    def find(cls, location: Location, layout: RecordLayout, reads: RecordReadSizes) -> Self | None:
        """The file at `location`, or None if there is none."""
        with explained(DataError, f"Cannot read {location}"), suppress(FileNotFoundError):
            return cls(location, layout, location.info()["size"], reads)
        return None

    def __len__(self) -> int:
        return self.size // self.layout.dtype.itemsize

    def read(self, start: int = 0, stop: int | None = None) -> Rows:
        """The records from `start` to `stop`, in one request."""
        width = self.layout.dtype.itemsize
        start, stop = start * width, self.size if stop is None else stop * width
        fs, path = self.location.fs, self.location.path
        with explained(DataError, f"Cannot read {self.location}"):
            data = fs.cat_file(path, start=start, end=stop) if start < stop else b""
        if len(data) != stop - start:
            raise DataError(f"{self.location} was truncated while it was in use. Make it again.")
        rows = self.layout.decode(data)
        if self.layout.ordered and not _is_sorted(rows):
            raise self._unsorted()
        return rows

    def chunks(self, hashes: range = ALL_HASHES, among: int = 1) -> Iterator[Rows]:
        """Yield the records whose first column lies in `hashes`, one chunk at a time.

        `among` is the number of files that are being read at once, and so share the memory. The
        reads for adjoining ranges of hashes overlap, so together they validate the order of the
        whole file.
        """
        most = self.reads.local_bytes if self.location.local else self.reads.remote_bytes
        size = min(max(self.reads.merge_bytes // among, self.reads.least_bytes), most)
        step = max(1, size // self.layout.dtype.itemsize)
        first, end = self._seek(hashes)
        last: list[int] = []
        for start in range(first, end, step):
            rows = self.read(start, min(start + step, end))
            if self.layout.ordered:
                if rows[0].tolist() < last:
                    raise self._unsorted()
                last = rows[-1].tolist()
            if hashes != ALL_HASHES:
                column = rows[:, 0]
                rows = rows[bisect_left(column, hashes.start) : bisect_left(column, hashes.stop)]
            if len(rows):
                yield rows

    def first_hash(self, record: int) -> int:
        return int(self.read(record, record + 1)[0, 0])

    def _seek(self, hashes: range) -> tuple[int, int]:
        """The positions `(start, stop)` of the records whose first column may lie in `hashes`.

        They may take in up to `least_bytes` of other records at each end.
        """
        step = max(1, self.reads.least_bytes // self.layout.dtype.itemsize)
        probes = range(step, len(self), step)
        start, stop = 0, len(probes)
        if hashes.start > ALL_HASHES.start:
            start = bisect_left(probes, hashes.start, key=self.first_hash)
        if hashes.stop < ALL_HASHES.stop:
            stop = bisect_left(probes, hashes.stop, key=self.first_hash)
        return start * step, min((stop + 1) * step, len(self))

    def _unsorted(self) -> DataError:
        return DataError(
            f"{self.location} is not sorted, so it is damaged or was made with other settings. "
            "Make it again."
        )


def _is_sorted(rows: Rows) -> bool:
    before, after = rows[:-1], rows[1:]
    while before.size:
        unsettled = np.flatnonzero(before[:, 0] >= after[:, 0])
        before, after = before[unsettled], after[unsettled]
        if (before[:, 0] > after[:, 0]).any():
            return False
        before, after = before[:, 1:], after[:, 1:]
    return True


def list_sizes(folder: Location) -> dict[str, int]:
    """The size of each file below `folder`, by relative path in plain string order."""
    with explained(DataError, f"Cannot list {folder}"):
        folder.fs.invalidate_cache()
        root = folder.resolve().path
        found = folder.fs.find(root, detail=True)
        if any(MARKER in path for path in found):
            raise DataError(f"{folder} is unfinished. Run the command that writes it again.")
        return {
            path.removeprefix(f"{root}/"): folder.fs.size(path)
            if info.get("islink")
            else info["size"]
            for path, info in sorted(found.items())
            if path != root and not path.endswith("/")
        }


def contains(files: Sequence[RecordFile], wanted: Rows) -> Mask:
    """A mask of the sorted rows `wanted` that are among the records of any of the `files`."""
    found = np.zeros(len(wanted), np.bool_)
    if not (files and len(wanted)):
        return found
    keys = _as_scalars(wanted)
    for file in files:
        for rows in file.chunks(range(int(wanted[0, 0]), int(wanted[-1, 0]) + 1)):
            known = _as_scalars(rows)
            near = slice(keys.searchsorted(known[0]), keys.searchsorted(known[-1], "right"))
            found[near] |= known[known.searchsorted(keys[near])] == keys[near]
    return found


def _as_scalars(rows: Rows) -> NDArray[Any]:
    """One scalar for each row. The scalars sort in the same order as the rows."""
    if rows.shape[1] == 1:
        return np.ascontiguousarray(rows[:, 0])
    return rows.astype(">u8", order="C").view(f"S{8 * rows.shape[1]}")[:, 0]


class Merged(NamedTuple):
    """One chunk of the sorted rows that `merge` yields. The caller may change the rows.

    The rows of one key may lie in several chunks.
    """

    rows: Rows
    overlap: int  # 1 if the first row is the last of the chunk before, else 0

    def firsts(self, key_columns: int) -> Mask:
        """A mask of the rows that are the first of their key in the whole merge."""
        firsts = run_starts(self.rows, key_columns)
        firsts[: self.overlap] = False
        return firsts


def merge(
    files: Sequence[RecordFile],
    hashes: range = ALL_HASHES,
    tag: Callable[[Rows, int], None] | None = None,
    *,
    sieve: bool = False,
) -> Iterator[Merged]:
    """Yield the records of all `files` whose first column lies in `hashes`, in sorted chunks.

    Each chunk starts with the last row of the chunk before. `tag` gets a chunk of one file and that
    file's position in `files`. It writes the position into the rows, and must keep their order.
    `sieve` leaves out most rows whose first column is unique, so that they need not be sorted.
    """
    streams = [file.chunks(hashes, among=len(files)) for file in files]
    # A heap of the last row read from each file. No unread row is less than the least of these.
    fronts: list[tuple[list[int], int]] = [([], source) for source in range(len(files))]
    held: list[Rows] = []
    last: list[Rows] = []
    while fronts:
        for _ in range(len(fronts)):
            source = heappop(fronts)[1]
            if (rows := next(streams[source], None)) is not None:
                if tag:
                    tag(rows, source)
                held.append(rows)
                heappush(fronts, (rows[-1].tolist(), source))
        front = fronts[0][0] if fronts else [2**64]
        cuts = [(rows, bisect_right(rows, front, key=np.ndarray.tolist)) for rows in held]
        held = [rows[cut:] for rows, cut in cuts if cut < len(rows)]
        if ready := [rows[:cut] for rows, cut in cuts if cut]:
            rows = np.concatenate(last + ready)
            if sieve:
                # The hash at the front may come again in the next chunk.
                wanted = may_repeat(rows[:, 0]) | (rows[:, 0] == front[0])
                wanted[: len(last)] = True
                rows = rows.compress(wanted, axis=0)
            rows = sort_rows(rows)
            overlap, last = len(last), [rows[-1:].copy()]
            yield Merged(rows, overlap)


def distinct(files: Sequence[RecordFile], key_columns: int) -> Iterator[Rows]:
    """Yield the distinct keys of all `files` in order. A key is a record's first columns."""
    for merged in merge(files):
        yield merged.rows[merged.firsts(key_columns), :key_columns]
