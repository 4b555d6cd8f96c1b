"""Builds clusters from pairs of documents, by one of two rules. In both, the pairs' order matters.

The pairs come in blocks, and none is stored. The forest takes only 8 bytes for each document that
is in a pair, and 16 for each cluster.
"""

import numpy as np

cimport cython
from libc.stdint cimport UINT64_MAX, int64_t, uint8_t, uint64_t
from libc.stdlib cimport free

from _daskdedup.clusters.ranks cimport Ranks, add_document, assign_ranks, rank_of
from _daskdedup.common.builtins cimport prefetch


cdef extern from * nogil:
    "#define NUMBERED (INT64_MIN / 2)"
    const int64_t NUMBERED


cdef enum:
    LANES = 32  # pairs that are looked up together, so that their waits for memory overlap

cdef enum:
    SURVIVOR, SIZE


@cython.final
cdef class Forest:
    """A tree for each cluster, over the documents in the first two columns of the blocks `parts`.

    Call `join` or `attach` on the same pairs, then `number` on each block of `documents`, and then
    ask for `members`. The document 2**64 - 1 stands for an index, and always survives. `allocate`
    makes the large arrays, as `np.empty` does.
    """

    cdef Ranks ranks
    # One for each node. A node is a document's position among the sorted documents (see ranks.pxd).
    # A child holds its parent's node. A root holds minus the size of its tree, and after `number`
    # it holds NUMBERED minus its cluster's id.
    cdef int64_t[::1] links
    cdef int64_t index  # the node of the document 2**64 - 1, or -1 if no pair has it
    cdef uint64_t[:, ::1] clusters
    cdef uint64_t[::1] preferences  # for each cluster, the rank of its survivor so far
    cdef readonly int64_t numbered  # how many clusters have been given an id
    cdef uint64_t best  # the similarity by which the last document was attached
    cdef object allocate

    def __init__(self, parts, allocate=np.empty):
        cdef const uint64_t[:, :] pairs
        cdef int64_t i, count
        cdef bint indexed = False
        for pairs in parts:
            check_width(pairs, 2)
            with nogil:
                for i in range(pairs.shape[0]):
                    add_document(&self.ranks, pairs[i, 0])
                    add_document(&self.ranks, pairs[i, 1])
                    indexed |= max(pairs[i, 0], pairs[i, 1]) == UINT64_MAX
        with nogil:
            count = assign_ranks(&self.ranks)
        links = allocate((count,), np.int64)
        links.fill(-1)
        self.links, self.allocate = links, allocate
        self.index = count - 1 if indexed else -1
        self.clusters, self.preferences = None, None

    def __dealloc__(self):
        free(self.ranks.blocks)

    cdef inline int64_t root(self, int64_t node) noexcept nogil:
        cdef int64_t top = node, parent
        while self.links[top] >= 0:
            top = self.links[top]
        while node != top:
            parent = self.links[node]
            if parent != top:  # a page that stays clean need not be written to disk
                self.links[node] = top
            node = parent
        return top

    cdef inline int64_t cluster_of(self, uint64_t document) noexcept nogil:
        """The id of the document's cluster, or a negative number if it is in none."""
        return NUMBERED - self.links[self.root(rank_of(&self.ranks, document))]

    def join(self, const uint64_t[:, :] pairs):
        """Apply datatrove's union-find, in which pairs chain into clusters.

        Returns a mask of the pairs that joined two trees.
        """
        check_width(pairs, 2)
        result = np.empty(pairs.shape[0], np.bool_)
        cdef uint8_t[::1] joined = result.view(np.uint8)
        cdef int64_t[2 * LANES] nodes
        cdef int64_t i, lane, a, b
        with nogil:
            for i in range(pairs.shape[0]):
                if i % LANES == 0:
                    for lane in range(2 * min(<int64_t>LANES, pairs.shape[0] - i)):
                        nodes[lane] = rank_of(&self.ranks, pairs[i + lane // 2, lane % 2])
                        prefetch(&self.links[nodes[lane]])
                a, b = self.root(nodes[i % LANES * 2]), self.root(nodes[i % LANES * 2 + 1])
                joined[i] = a != b
                if a != b:
                    # The index wins, then the larger tree, then the pair's first document.
                    if b == self.index or (a != self.index and self.links[b] < self.links[a]):
                        a, b = b, a
                    self.links[a] += self.links[b]
                    self.links[b] = a
        return result

    def attach(self, const uint64_t[:, :] pairs):
        """Attach each document to its most similar survivor.

        The rows are `[later, earlier, similarity]`, sorted by the order in which the later
        documents are judged. Of equally similar survivors, the first wins. An attached document is
        no longer a survivor, so matches never chain.
        """
        check_width(pairs, 3)
        cdef int64_t i, later, earlier
        with nogil:
            for i in range(pairs.shape[0]):
                later = rank_of(&self.ranks, pairs[i, 0])
                earlier = rank_of(&self.ranks, pairs[i, 1])
                if self.links[earlier] >= 0 or self.links[later] >= 0 and pairs[i, 2] <= self.best:
                    continue
                if self.links[later] >= 0:
                    self.links[self.links[later]] += 1
                self.links[later], self.best = earlier, pairs[i, 2]
                self.links[earlier] -= 1

    def attached(self, const uint64_t[:, :] pairs):
        """A mask of the pairs that `attach` chose."""
        check_width(pairs, 2)
        result = np.empty(pairs.shape[0], np.bool_)
        cdef uint8_t[::1] chosen = result.view(np.uint8)
        cdef int64_t i, later
        with nogil:
            for i in range(pairs.shape[0]):
                later = rank_of(&self.ranks, pairs[i, 0])
                chosen[i] = self.links[later] == rank_of(&self.ranks, pairs[i, 1])
        return result

    def are_attached(self, const uint64_t[:] documents):
        """A mask of the documents that `attach` has given to a survivor."""
        result = np.empty(documents.shape[0], np.bool_)
        cdef uint8_t[::1] out = result.view(np.uint8)
        cdef int64_t i
        with nogil:
            for i in range(documents.shape[0]):
                out[i] = self.links[rank_of(&self.ranks, documents[i])] >= 0
        return result

    def documents(self, int64_t most):
        """Yield the pairs' documents in ascending order, about `most` at a time, without 2**64 - 1.

        It yields at least one block, which may be empty.
        """
        cdef uint64_t[:, ::1] bitmaps = np.empty((self.ranks.used, 2), np.uint64)
        cdef int64_t i, count = 0
        for i in range(self.ranks.capacity):
            if self.ranks.blocks[i].members:
                bitmaps[count, 0] = self.ranks.blocks[i].base
                bitmaps[count, 1] = self.ranks.blocks[i].members
                count += 1
        bases, members = np.asarray(bitmaps).T
        order, step = bases.argsort(), max(most // 64, 1)
        for start in range(0, max(count, 1), step):
            chosen = order[start : start + step]
            bits = np.unpackbits(members[chosen].astype("<u8").view(np.uint8), bitorder="little")
            places = np.flatnonzero(bits).view(np.uint64)
            documents = bases[chosen][places >> np.uint64(6)] + (places & np.uint64(63))
            yield documents[documents != UINT64_MAX]

    def number(self, const uint64_t[:] documents, bint first_survives):
        """Give the next free ids to the clusters of these documents, and choose their survivors.

        With `first_survives` the survivor is a cluster's first member. Otherwise it is the root of
        the tree.
        """
        cdef int64_t i, node, top, count = 0
        if self.clusters is None:
            with nogil:
                for node in range(self.links.shape[0]):
                    count += self.links[node] < -1
            self.clusters = self.allocate((count, 2), np.uint64)
        with nogil:
            for i in range(documents.shape[0]):
                node = rank_of(&self.ranks, documents[i])
                top = self.root(node)
                if NUMBERED < self.links[top] < -1:
                    self.clusters[self.numbered, SURVIVOR] = (
                        UINT64_MAX if top == self.index else documents[i]
                    )
                    self.clusters[self.numbered, SIZE] = -self.links[top]  # the index counts
                    self.links[top] = NUMBERED - self.numbered
                    self.numbered += 1
                elif node == top and self.links[top] <= NUMBERED and not first_survives:
                    self.clusters[NUMBERED - self.links[top], SURVIVOR] = documents[i]

    def prefer(self, const uint64_t[:, :] pairs):
        """Make each cluster's member of least rank its survivor.

        The rows are `[a, b, a's rank, b's rank]`, with the ranks that `keep` gives.
        """
        check_width(pairs, 4)
        if self.preferences is None:
            preferences = self.allocate((self.numbered,), np.uint64)
            preferences.fill(UINT64_MAX)
            self.preferences = preferences
        cdef int64_t i, side, cluster
        with nogil:
            for i in range(pairs.shape[0]):
                cluster = self.cluster_of(pairs[i, 1])
                if cluster >= 0 and self.clusters[cluster, SURVIVOR] != UINT64_MAX:
                    for side in range(2):
                        if pairs[i, 2 + side] < self.preferences[cluster]:
                            self.preferences[cluster] = pairs[i, 2 + side]
                            self.clusters[cluster, SURVIVOR] = pairs[i, side]

    def members(self, const uint64_t[:] documents):
        """A row `[document, survivor, cluster_id, cluster_size]` for each document in a cluster."""
        result = np.empty((documents.shape[0], 4), np.uint64)
        cdef uint64_t[:, ::1] out = result
        cdef int64_t i, cluster, count = 0
        with nogil:
            for i in range(documents.shape[0]):
                cluster = self.cluster_of(documents[i])
                if cluster >= 0:
                    out[count, 0], out[count, 1] = documents[i], self.clusters[cluster, SURVIVOR]
                    out[count, 2], out[count, 3] = cluster, self.clusters[cluster, SIZE]
                    count += 1
        return result[:count]


cdef check_width(const uint64_t[:, :] pairs, int64_t least):
    if pairs.shape[1] < least:
        raise ValueError(f"pairs need {least} columns, not {pairs.shape[1]}")
