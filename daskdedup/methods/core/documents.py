"""A batch of documents as the methods see it."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise
from typing import Any, Self, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from _daskdedup.hashing.digests import xxh128
from daskdedup.errors import DataError
from daskdedup.text.arrow import offsets_of

MAX_DOCUMENT_BYTES = 256 * 2**20  # eighty copies of War and Peace

# Kernels work on slices of a batch. Long slices are faster, because the Python code between two
# kernels holds the GIL. Shorter ones are used only where threads would otherwise be idle.
SLICE_BYTES, LONG_SLICE_BYTES = 2**19, 12 * 2**20
SLICES_A_THREAD = 4
ROW_BYTES = 64  # what a row counts for in the size of a slice, besides its text

ROW_BITS = 40  # in a job, a document's number is `partition << ROW_BITS | row as read`

Rows = NDArray[np.uint64]
Mask = NDArray[np.bool_]

S = TypeVar("S")
T = TypeVar("T")


class RowError(DataError):
    """A `DataError` about one row of a batch. The batch's reader adds the file and the line."""

    def __init__(self, message: str, row: int = 0) -> None:
        super().__init__(message)
        self.row = row


@cache
def reuse_freed_memory() -> None:
    """Make malloc keep freed memory, so that each kernel call need not fault in new pages.

    glibc returns freed memory to the system once there is twice as much as the largest block that
    was ever freed, up to 32 MiB (mallopt(3), M_MMAP_THRESHOLD). So this frees one such block.
    """
    np.empty(31 * 2**20, np.uint8)


def slice_bytes(total: int, threads: int) -> int:
    """The bytes of text for one kernel call, when `total` bytes are shared among `threads`."""
    share = max(total // (threads * SLICES_A_THREAD), SLICE_BYTES)
    return min(share, LONG_SLICE_BYTES) if threads > 1 else LONG_SLICE_BYTES


def map_on_threads(function: Callable[[S], T], items: Sequence[S], threads: int) -> list[T]:
    """Call `function` on each item, and return the results in order."""
    if threads == 1 or len(items) == 1:
        return [function(item) for item in items]
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(function, items))


def digest_rows(rows: Rows, bounds: NDArray[np.int64]) -> Rows:
    """An XXH3-128 hash for each run of rows. Run i is `rows[bounds[i]:bounds[i + 1]]`."""
    data = pa.py_buffer(np.ascontiguousarray(rows, "<u8").reshape(-1))
    offsets = pa.py_buffer(bounds * 8 * rows.shape[1])
    return xxh128(pa.LargeStringArray.from_buffers(len(bounds) - 1, offsets, data))


def _bounds(lists: pa.LargeListArray) -> NDArray[np.int64]:
    """Where each list starts in `lists.flatten()`, and where the last ends."""
    offsets: NDArray[np.int64] = lists.offsets.to_numpy()
    return offsets - offsets[:1]


def is_among(numbers: NDArray[np.integer], ascending: NDArray[np.integer]) -> Mask:
    """`np.isin` for a sorted second array, which NumPy would hash anew at each call."""
    return ascending.searchsorted(numbers) < ascending.searchsorted(numbers, "right")


def rows_about(numbers: Rows, rows: Rows) -> tuple[NDArray[np.intp], Rows]:
    """Pick those of the sorted `rows` whose first column is among the ascending `numbers`.

    Returns the position in `numbers` of each row that was picked, and those rows.
    """
    if not len(numbers):
        return np.zeros(0, np.intp), rows[:0]
    column = rows[:, 0]  # NumPy's own search would first copy it whole
    rows = rows[bisect_left(column, numbers[0]) : bisect_right(column, numbers[-1])]
    places = numbers.searchsorted(rows[:, 0])
    found = numbers[places] == rows[:, 0]
    return places[found], rows[found]


@dataclass(frozen=True)
class Documents:
    """A batch of documents, in ascending order of their numbers. A null text is held as ""."""

    texts: pa.LargeStringArray
    present: Mask  # False where the text is null
    numbers: Rows
    groups: Rows | None = None  # only documents of one group are compared
    languages: pa.LargeStringArray | None = None  # a label for each, "" where it is null
    # For a method that reads vectors, whose texts are empty: a row of numbers for each document.
    # A null is all zeros. In a batch of nothing but nulls, the rows have no columns.
    vectors: NDArray[np.float32] | None = None
    # For texts that were put together from several strings: an array for each column, in which
    # each document has a list of its strings, as structs of `role`, `text` and `literal`. A
    # literal stands for a value that is not text, and may only be compared for equality.
    fields: tuple[pa.LargeListArray, ...] = ()
    known_digests: Rows | None = None  # what `digests()` gives, if that has been worked out

    @classmethod
    def of(cls, texts: pa.LargeStringArray, first: int = 0, **more: Any) -> Self:
        """Make documents of `texts`, which may hold nulls, and number them from `first`.

        `more` has values for the other fields, such as `groups`.
        """
        present = np.ones(len(texts), np.bool_)
        if texts.null_count:
            present = texts.is_valid().to_numpy(zero_copy_only=False)
            texts = texts.fill_null("")
        documents = cls(
            texts, present, np.arange(first, first + len(texts), dtype=np.uint64), **more
        )
        if (size := documents.sizes.max(initial=0)) > MAX_DOCUMENT_BYTES:
            raise RowError(
                f"A document has {size:,} bytes, and the limit is {MAX_DOCUMENT_BYTES:,}. "
                "Split it or leave it out.",
                int(documents.sizes.argmax()),
            )
        return documents

    def __len__(self) -> int:
        return len(self.texts)

    def __getitem__(self, rows: slice | NDArray[np.intp]) -> Self:
        def pick(array: pa.Array) -> pa.Array:
            return array[rows] if isinstance(rows, slice) else array.take(rows)

        return replace(
            self,
            texts=pick(self.texts),
            present=self.present[rows],
            numbers=self.numbers[rows],
            groups=None if self.groups is None else self.groups[rows],
            languages=None if self.languages is None else pick(self.languages),
            vectors=None if self.vectors is None else self.vectors[rows],
            fields=tuple(map(pick, self.fields)),
            known_digests=None if self.known_digests is None else self.known_digests[rows],
        )

    @property
    def sizes(self) -> NDArray[np.int64]:
        """The bytes in each text."""
        return np.diff(offsets_of(self.texts))

    @property
    def language(self) -> str | None:
        """The first document's language label, or None without a language column.

        Use it within `map`, where all the documents of a call share their label.
        """
        return self.languages[0].as_py() if self.languages is not None and len(self) else None

    @property
    def unlabelled(self) -> Self:
        """The documents without language labels, so that `map` gives their slices in order."""
        return replace(self, languages=None)

    def digests(self, normalize: Callable[[pa.Array], pa.Array] | None = None) -> Rows:
        """A hash of 128 bits of each document's text or vector.

        If a text was put together from several columns or messages, two hashes are equal only if
        each of those strings is. `normalize` is applied to each string first. A document whose
        strings are all empty has the hash of an empty text.
        """
        if not normalize and self.known_digests is not None:
            return self.known_digests
        if self.vectors is not None:
            data = pa.py_buffer(np.ascontiguousarray(self.vectors, "<f4").reshape(-1))
            offsets = pa.py_buffer(np.arange(len(self) + 1) * 4 * self.vectors.shape[1])
            digests = xxh128(pa.LargeStringArray.from_buffers(len(self), offsets, data))
            return digests * self.present[:, np.newaxis]  # a null's width depends on its batch
        if not self.fields:
            return xxh128(normalize(self.texts) if normalize else self.texts)
        columns, sizes = [], np.zeros(len(self), np.int64)
        for lists in self.fields:
            roles, texts, literal = lists.flatten().flatten()
            if normalize:
                texts = pc.if_else(literal, texts, normalize(texts))
            hashes = np.column_stack([xxh128(roles), xxh128(texts)])
            hashes[:, 0] += np.asarray(literal)
            bounds = _bounds(lists)
            columns.append(digest_rows(hashes, bounds))
            sizes += np.diff(offsets_of(texts)[bounds])
        digests = digest_rows(
            np.column_stack(columns)[sizes > 0], np.append(0, np.cumsum(sizes > 0))
        )
        if len(self.fields) == 1:  # a chat or a list with only a prompt equals that prompt
            rows = np.flatnonzero(np.diff(bounds) == 1)
            asks = pc.is_in(roles.take(bounds[rows]), pa.array(["", "user"], roles.type))
            rows = rows[np.asarray(asks) & ~np.asarray(literal)[bounds[rows]]]
            digests[rows] = xxh128(texts.take(bounds[rows]))
        return digests

    def literal_hashes(self) -> Rows:
        """A hash of all the literals of each document, or 0 for a document that has none."""
        hashes = np.zeros(len(self), np.uint64)
        for column, lists in enumerate(self.fields):
            _, texts, literal = lists.flatten().flatten()
            if literal.true_count:
                rows = np.column_stack(
                    [xxh128(texts.filter(literal)), np.full(literal.true_count, column, np.uint64)]
                )
                bounds = np.r_[0, np.cumsum(literal)][_bounds(lists)]
                hashes += digest_rows(rows, bounds)[:, 0] * (np.diff(bounds) > 0)
        return hashes

    def key_rows(self, hashes: Rows) -> Rows:
        """Make a key row `[hash..., group, document]` from each document's row of `hashes`.

        The group is there only if the step has `group_by`.
        """
        groups = [] if self.groups is None else [self.groups]
        return np.column_stack([hashes, *groups, self.numbers])

    def judged(self, verdicts: Rows) -> tuple[NDArray[np.intp], Rows]:
        """Pick those of the sorted `verdicts` that are about these documents.

        Returns the position in this batch of each verdict's document, and the verdicts.
        """
        return rows_about(self.numbers, verdicts)

    def differing(self, texts: pa.LargeStringArray) -> NDArray[np.intp]:
        """The positions at which `texts` is not null, and differs from the document's text."""
        differs = pc.not_equal(self.texts, texts).fill_null(False)
        return np.flatnonzero(differs.to_numpy(zero_copy_only=False))

    def with_nulls(self, texts: pa.LargeStringArray) -> pa.LargeStringArray:
        """Return new `texts` for these documents, with a null wherever the old text was null."""
        if self.present.all():
            return texts
        validity = np.packbits(np.pad(self.present, (texts.offset, 0)), bitorder="little")
        buffers = [pa.py_buffer(validity), *texts.buffers()[1:]]
        return pa.Array.from_buffers(texts.type, len(texts), buffers, offset=texts.offset)

    def map(self, function: Callable[[Self], T], threads: int = 1) -> list[T]:
        """Call `function` on slices of the batch, each of one language, and return the results.

        There is at least one slice. The slices are in order unless languages are mixed.
        """
        slices = [part for same in self._by_language() for part in same._slices(threads)]
        return map_on_threads(function, slices, threads)

    def map_rows(self, function: Callable[[Self], pa.Array], threads: int = 1) -> pa.ChunkedArray:
        """Call `function` on slices of the batch, and return its values in the documents' order.

        `function` gives one value for each document of its slice.
        """
        numbers, parts = zip(*self.map(lambda d: (d.numbers, function(d)), threads), strict=True)
        values = pa.chunked_array(parts)
        return values if self.languages is None else values.take(np.concatenate(numbers).argsort())

    def _by_language(self) -> Iterator[Self]:
        if self.languages is None or not len(self):
            yield self
            return
        labels = self.languages.dictionary_encode().indices.to_numpy()
        order = np.argsort(labels, kind="stable")
        for rows in np.split(order, np.flatnonzero(np.diff(labels[order])) + 1):
            yield self if len(rows) == len(self) else self[rows]

    def _slices(self, threads: int) -> list[Self]:
        filled = np.cumsum(self.sizes + ROW_BYTES)
        if (total := int(filled.max(initial=0))) > SLICE_BYTES:
            reuse_freed_memory()
        filled //= slice_bytes(total, threads)
        bounds = [0, *(np.flatnonzero(np.diff(filled)) + 1), len(self)]
        return [self[start:stop] for start, stop in pairwise(bounds)]
