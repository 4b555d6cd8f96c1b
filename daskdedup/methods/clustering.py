"""datatrove's clusters: equal keys give pairs, and pairs chain.

The order of the pairs decides the survivors. It is datatrove's: by bucket, key, then document.
A pair is `[first, second]`, and where documents are ranked `[first, second, rank, rank]`.
"""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from _daskdedup.clusters.forest import Forest
from _daskdedup.clusters.pairs import pair_neighbours
from daskdedup.methods.documents import Rows
from daskdedup.methods.plans import Allocate

DOCUMENTS_AT_ONCE = 2**19


def neighbours(keys: Rows, words: int, known: Rows | None, known_only: bool) -> Rows:
    """Pair each document with the one before it under its key, and the first with `UNNAMED`."""
    found = None if known is None else known != 0
    pairs = pair_neighbours(keys, words, found, known_only)
    if keys.shape[1] == words + 1:
        return pairs
    ranks = pair_neighbours(np.delete(keys, words, axis=1), words, found, known_only)
    return np.column_stack([pairs, ranks])


def neighbours_of_one_key(
    keys: Iterable[Rows], words: int, known: Rows | None, known_only: bool
) -> Iterator[Rows]:
    last: list[Rows] = []  # the row before the block
    for block in keys:
        rows = np.concatenate([*last, block])
        marks = None if known is None else known.repeat(len(rows))
        yield neighbours(rows, words, marks, known_only)[bool(last and np.any(known)) :]
        last = [rows[-1:]]


def thin(pairs: Sequence[Rows]) -> Rows:
    """Concatenate `pairs`, without those that close a cycle.

    Such a pair finds its documents joined already, whatever other pairs come before or between
    these. What is left is no longer than the number of documents that will be removed.
    """
    forest = Forest(pairs)
    kept = [part[forest.join(part)] for part in pairs]
    return np.concatenate(kept) if kept else np.empty((0, 2), np.uint64)


def members(
    pairs: Iterable[Rows], allocate: Allocate = np.empty, by_rank: bool = False
) -> Iterator[Rows]:
    """The `Members` of all clusters, by document. A survivor is the root of the union-find.

    With `by_rank` it is the member of least rank, or without ranks the first. A match with an
    index beats every rule.
    """
    forest, ranked = Forest(pairs, allocate), False
    for part in pairs:
        forest.join(part)
        ranked = part.shape[1] > 2
    for documents in forest.documents(DOCUMENTS_AT_ONCE):
        forest.number(documents, by_rank)
    for part in pairs if ranked else ():
        forest.prefer(part)
    yield from map(forest.members, forest.documents(DOCUMENTS_AT_ONCE))


def cluster(pairs: Sequence[Rows]) -> Rows:
    """All `members` at once."""
    return np.concatenate(list(members(pairs)))
