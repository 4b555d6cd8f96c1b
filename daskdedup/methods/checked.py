"""Checked clusters: a document goes only for a kept one that is similar enough. Nothing chains.

Each member of a bucket is paired with the bucket's first only, so a bucket of any size costs no
more than its members. A pair is `[later, earlier]` in the order of judging, followed by their two
ranks if documents are ranked. One that has passed the check is a match.
"""

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from _daskdedup.clusters.forest import Forest
from _daskdedup.keys.rows import run_starts
from daskdedup.methods.clustering import DOCUMENTS_AT_ONCE
from daskdedup.methods.documents import Documents, Rows
from daskdedup.methods.plans import Allocate
from daskdedup.methods.references import REFERENCE, turns
from daskdedup.methods.sketches import Ragged
from daskdedup.methods.survivors import Members


def with_short_texts(shingles: Ragged, documents: Documents) -> Ragged:
    """Give a text without a shingle the two halves of its digest, which only a copy shares."""
    short = (shingles.sizes == 0) & (documents.sizes > 0)
    if not short.any():
        return shingles
    digests = documents[np.flatnonzero(short)].digests().ravel()
    values = np.insert(shingles.values, shingles.starts[:-1][short].repeat(2), digests)
    return Ragged(values, shingles.starts + 2 * np.append(0, short.cumsum()))


def pair_with_firsts(keys: Rows, words: int, known: Rows | None, known_only: bool) -> Rows:
    """Pair each document with the first that has its key, and with any `known` reference."""
    firsts = run_starts(keys, words)
    shared = ~(firsts & np.roll(firsts, -1)) & (not known_only)
    members, starts = keys[shared, words:], np.flatnonzero(firsts[shared])
    sizes, order = np.diff(starts, append=len(members)), members[:, -1]
    best = order == np.minimum.reduceat(order, starts).repeat(sizes)
    pairs = [_pairs(members, members[best].repeat(sizes, axis=0))[~best]]
    if known is not None:
        rows = np.flatnonzero(known)
        pairs.append(_pairs(keys[rows, words:], known[rows, np.newaxis]))
    return np.concatenate(pairs)


def pair_with_first(
    keys: Iterable[Rows], words: int, known: Rows | None, known_only: bool
) -> Iterator[Rows]:
    """The same for one key, whose rows come in blocks."""
    bests = (block[block[:, -1].argmin(), words:] for block in keys)
    best = np.array(min((each.tolist() for each in bests), key=lambda row: row[-1]), np.uint64)
    for block in keys:
        members = block[:, words:]
        if not known_only:
            yield _pairs(members[members[:, 0] != best[0]], best[np.newaxis])
        if known is not None and known[0]:
            yield _pairs(members, known[:, np.newaxis])


def _pairs(later: Rows, earlier: Rows) -> Rows:
    """From rows `[document]` or `[document, rank]`. A reference's rank is its number."""
    pairs = np.empty((len(later), 2 * later.shape[1]), np.uint64)
    pairs[:, ::2], pairs[:, 1::2] = later, earlier
    return pairs


def matches(pairs: Rows, similarities: NDArray[np.float64]) -> Rows:
    """`[two places in the order of judging, later, earlier, similarity]`.

    The similarity is the bits of a float, which sort as positive floats do.
    """
    places = pairs[:, -2], turns(pairs[:, -1])
    return np.column_stack([*places, pairs[:, :2], similarities.view(np.uint64)])


def members(ordered: Iterable[Rows], allocate: Allocate) -> Iterator[Rows]:
    """The `Members` of all clusters, from the sorted `matches`."""
    forest = Forest((block[:, 2:] for block in ordered), allocate)
    for block in ordered:
        forest.attach(block[:, 2:])
    for documents in forest.documents(DOCUMENTS_AT_ONCE):
        forest.number(documents, first_survives=False)

    def removals() -> Iterator[Members]:
        for block in ordered:
            documents, _, similarities = block[forest.attached(block[:, 2:]), 2:].T
            yield Members(*forest.members(documents).T)._replace(similarity=similarities)

    least = allocate((forest.numbered,), np.uint64)
    least.fill(~np.uint64(0))
    for each in removals():
        np.minimum.at(least, each.cluster_id, each.similarity)
    for each in removals():
        yield np.column_stack([*each[:-1], least[each.cluster_id]])
    for documents in forest.documents(DOCUMENTS_AT_ONCE):
        rows = forest.members(documents[documents < REFERENCE])
        own = Members(*rows[rows[:, 0] == rows[:, 1]].T)
        yield np.column_stack([*own[:-2], least[own.cluster_id], least[own.cluster_id]])
