"""datatrove's clusters: equal keys give pairs, and pairs chain.

The order of the pairs decides the survivors. It is datatrove's: by bucket, key, then document.
A pair is `[first, second]`, and where documents are ranked `[first, second, rank, rank]`.
"""

from collections.abc import Sequence

import numpy as np

from _daskdedup.clusters import forest
from _daskdedup.clusters.pairs import pair_neighbours
from daskdedup.methods.documents import Rows
from daskdedup.methods.indexed import INDEX
from daskdedup.methods.survivors import Members


def neighbours(keys: Rows, words: int, indexed: Rows | None, index_only: bool) -> Rows:
    """Pair each document with the one before it under its key, and the first with `INDEX`."""
    found = None if indexed is None else indexed != 0
    pairs = pair_neighbours(keys, words, found, index_only)
    if keys.shape[1] == words + 1:
        return pairs
    ranks = pair_neighbours(np.delete(keys, words, axis=1), words, found, index_only)
    return np.column_stack([pairs, ranks])


def thin(pairs: Sequence[Rows]) -> Rows:
    """Concatenate `pairs`, without those that close a cycle.

    Such a pair finds its documents joined already, whatever other pairs come before or between
    these. What is left is no longer than the number of documents that will be removed.
    """
    joining = forest.joining([part[:, :2] for part in pairs])
    kept = [part[mask] for part, mask in zip(pairs, joining, strict=True)]
    return np.concatenate(kept) if kept else np.empty((0, 2), np.uint64)


def cluster(pairs: Sequence[Rows]) -> Rows:
    """The `Members` of all clusters, by document. A survivor is the root of the union-find."""
    return forest.verdicts([part[:, :2] for part in pairs])


def keep_best(verdicts: Rows, pairs: Sequence[Rows]) -> None:
    """Make the member of least rank each cluster's survivor, or without ranks the first."""
    members = Members(*verdicts.T)
    documents = np.ascontiguousarray(members.document)
    ranks = np.append(documents, np.uint64(INDEX))
    for part in pairs:
        if part.shape[1] > 2:
            ranks[documents.searchsorted(part[:, :2])] = part[:, 2:]
    order = np.lexsort([ranks[:-1], members.cluster_id])
    best = order[np.unique(members.cluster_id[order], return_index=True)[1]]
    own = members.survivor != INDEX  # a match with an index beats every rule
    members.survivor[own] = documents[best[members.cluster_id[own]]]
