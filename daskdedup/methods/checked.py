"""Checked clusters: a document goes only for a kept one that is similar enough. Nothing chains.

Each member of a bucket is paired with the bucket's first only, so a bucket of any size costs no
more than its members. A pair is `[later, earlier]` in the order of judging, followed by their two
ranks if documents are ranked, and once it has passed the check by its similarity.
"""

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from _daskdedup.hashing.digests import xxh128
from _daskdedup.keys.rows import run_starts, sort_rows
from daskdedup.methods.documents import Documents, Rows
from daskdedup.methods.references import REFERENCE
from daskdedup.methods.sketches import Ragged, keep_in_order
from daskdedup.methods.survivors import Members

FLIP = np.uint64(REFERENCE)  # with this bit flipped, the references are judged first


def with_short_texts(shingles: Ragged, documents: Documents) -> Ragged:
    """Give a text without a shingle the two halves of its digest, which only a copy shares."""
    short = (shingles.sizes == 0) & (documents.sizes > 0)
    if not short.any():
        return shingles
    digests = xxh128(documents.texts.filter(short)).ravel()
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


def members(blocks: Iterable[Rows]) -> Iterator[Rows]:
    """The `Members` of all clusters, by document, from the pairs that have passed."""
    pairs = np.concatenate([*blocks] or [np.empty((0, 3), np.uint64)])
    order = pairs[:, -3:-1] ^ FLIP
    judged = keep_in_order(sort_rows(np.column_stack([order, pairs[:, -1]])))
    places, firsts = np.unique(order, return_index=True)
    removed, survivors = pairs[:, :2].ravel()[firsts[places.searchsorted(judged[:, :2])]].T
    similarities = judged[:, 2]  # the bits of positive floats sort as the floats do

    kept, clusters, counts = np.unique(survivors, return_inverse=True, return_counts=True)
    ids = _minima(kept, clusters, removed).argsort().argsort().astype(np.uint64)
    least = _minima(np.full_like(kept, ~np.uint64(0)), clusters, similarities)
    sizes = (counts + 1).astype(np.uint64)
    rows = [
        Members(removed, survivors, ids[clusters], sizes[clusters], similarities, least[clusters]),
        Members(kept, kept, ids, sizes, least, least),
    ]
    removals, own = map(np.column_stack, rows)
    yield sort_rows(np.concatenate([removals, own[kept < REFERENCE]]))


def _minima(initial: Rows, clusters: NDArray[np.intp], values: Rows) -> Rows:
    least = initial.copy()
    np.minimum.at(least, clusters, values)
    return least
