"""The tasks that receive a shuffle by key. Each gets one range of the keys."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from _daskdedup.keys.rows import run_starts
from daskdedup.engine.graph.routing import Sending
from daskdedup.engine.progress import Tracker
from daskdedup.engine.shuffle.groups import whole_keys
from daskdedup.engine.shuffle.mapping import allocate
from daskdedup.engine.shuffle.pages import Pages
from daskdedup.methods.core.documents import Rows
from daskdedup.methods.core.references import REFERENCE
from daskdedup.methods.core.stages import Blocks, Finder, KeyLayout
from daskdedup.stored.index import Index


@dataclass(frozen=True)
class References:
    """A step's references, in `against` and in indexes, as the find stage looks keys up there."""

    layout: KeyLayout
    indexes: tuple[Index, ...]

    def find(self, finder: Finder, bucket: int, keys: Rows | Pages) -> Iterator[Rows]:
        """Have `finder` judge the corpus's own rows among `keys`, and yield its results.

        For each row it also gets the first reference that has the key, from the rows of `against`
        among `keys`, or else from an index.
        """
        width = self.layout.key_columns
        if not isinstance(keys, Pages):
            own, against = _split_off(keys, width)
            yield finder.find(own, self._or_indexed(against, bucket, own))
        elif (first := next(iter(blocks := OwnRows(keys, width)), None)) is not None:
            against = np.array([blocks.first_reference()], np.uint64)
            yield from finder.find_frequent(blocks, self._or_indexed(against, bucket, first[:1]))

    def _or_indexed(self, known: Rows, bucket: int, keys: Rows) -> Rows:
        hashes = np.ascontiguousarray(keys[:, : self.layout.hash_columns])
        for index in self.indexes:
            known = np.where(known, known, index.holders(bucket, hashes))
        return known


@dataclass(frozen=True)
class OwnRows:
    """The blocks of one key's rows, without the rows of references. It can be read many times."""

    blocks: Blocks
    key_columns: int

    def __iter__(self) -> Iterator[Rows]:
        for block in self.blocks:
            if len(own := block[block[:, self.key_columns] < REFERENCE]):
                yield own

    def first_reference(self) -> int:
        """The number of the first reference that has the key, or 0."""
        documents = (block[:, self.key_columns] for block in self.blocks)
        return next((int(d[d >= REFERENCE][0]) for d in documents if d[-1] >= REFERENCE), 0)


def find(
    received: Pages,
    key_columns: int,
    finder: Finder,
    references: References | None,
    tracker: Tracker,
    number: int,
) -> Sending:
    yield from _empty_result(received, finder.find, number)
    for bucket, keys in tracked(received, key_columns, tracker, number):
        if references:
            yield from references.find(finder, bucket, keys)
        elif isinstance(keys, Pages):
            yield from finder.find_frequent(keys, None)
        else:
            yield finder.find(keys)


def by_key(
    received: Pages,
    key_columns: int,
    function: Callable[[Rows], Rows],
    frequent: Callable[[Blocks], Iterator[Rows]] | None,
    tracker: Tracker,
    number: int,
) -> Sending:
    yield from _empty_result(received, function, number)
    for _, keys in tracked(received, key_columns, tracker, number):
        if not isinstance(keys, Pages):
            yield function(keys)
        else:
            yield from frequent(keys) if frequent else [function(_in_one_array(keys))]


def tracked(
    received: Pages, key_columns: int, tracker: Tracker, number: int
) -> Iterator[tuple[int, Rows | Pages]]:
    """Yield what `whole_keys` does, and report to `tracker` the progress of task `number`."""
    done, total = 0, received.nbytes + 1
    for bucket, keys in whole_keys(received, key_columns):
        tracker.advance(number, done / total)
        done += keys.nbytes
        yield bucket, keys
    tracker.advance(number)


def _empty_result(received: Pages, function: Callable[[Rows], Rows], number: int) -> Sending:
    """In task number 0, yield what `function` returns for no rows.

    Even if no task has a row to judge, the next stage must learn the number of columns.
    """
    if number == 0 and received.columns > 0:
        yield function(np.empty((0, received.columns), np.uint64))


def _split_off(keys: Rows, key_columns: int) -> tuple[Rows, Rows]:
    """Separate sorted key rows into the corpus's own and those of references.

    Returns the corpus's rows, and for each the first reference that has its key, or 0.
    """
    documents, runs = keys[:, key_columns], run_starts(keys, key_columns).cumsum()
    own = documents < REFERENCE
    firsts = np.zeros(len(keys) + 1, np.uint64)
    found, places = np.unique(runs[~own], return_index=True)
    firsts[found] = documents[~own][places]
    return keys[own], firsts[runs[own]]


def _in_one_array(keys: Pages) -> Rows:
    """All the rows of a frequent key. The array lies on disk if it is large."""
    rows, done = allocate((keys.nbytes // (8 * keys.columns), keys.columns), np.uint64), 0
    for block in keys:
        rows[done : done + len(block)] = block
        done += len(block)
    return rows
