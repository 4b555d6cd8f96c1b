"""datatrove's union-find, whose survivors depend on the order of the pairs."""

import numpy as np

cimport cython
from libc.stdint cimport UINT64_MAX, int64_t, uint8_t, uint64_t
from libc.stdlib cimport free

from _daskdedup.clusters.ranks cimport Block, Ranks, add_document, assign_ranks, rank_of


cdef enum:
    DOCUMENT, SURVIVOR, CLUSTER_ID, CLUSTER_SIZE


@cython.final
cdef class Forest:
    cdef Ranks ranks
    cdef int64_t[::1] links  # by rank: a parent's rank, or minus the size of the tree at a root
    cdef int64_t index  # the rank of the sentinel, or -1

    def __init__(self, parts):
        cdef const uint64_t[:, :] pairs
        cdef int64_t i, count
        cdef bint indexed = False
        for pairs in parts:
            check_width(pairs)
            with nogil:
                for i in range(pairs.shape[0]):
                    add_document(&self.ranks, pairs[i, 0])
                    add_document(&self.ranks, pairs[i, 1])
                    indexed |= max(pairs[i, 0], pairs[i, 1]) == UINT64_MAX
        with nogil:
            count = assign_ranks(&self.ranks)
        self.links = np.full(count, -1, np.int64)
        self.index = count - 1 if indexed else -1

    def __dealloc__(self):
        free(self.ranks.blocks)

    cdef inline int64_t root(self, int64_t node) noexcept nogil:
        cdef int64_t top = node, parent
        while self.links[top] >= 0:
            top = self.links[top]
        while node != top:
            parent = self.links[node]
            self.links[node] = top
            node = parent
        return top

    cdef join(self, const uint64_t[:, :] pairs):
        """Join some of the pairs that the forest was made for. Mark those that changed it."""
        result = np.empty(pairs.shape[0], np.bool_)
        cdef uint8_t[::1] joined = result.view(np.uint8)
        cdef int64_t i, a, b
        with nogil:
            for i in range(pairs.shape[0]):
                a = self.root(rank_of(&self.ranks, pairs[i, 0]))
                b = self.root(rank_of(&self.ranks, pairs[i, 1]))
                joined[i] = a != b
                if a != b:
                    # The sentinel wins, then the larger tree, then the pair's first document.
                    if b == self.index or (a != self.index and self.links[b] < self.links[a]):
                        a, b = b, a
                    self.links[a] += self.links[b]
                    self.links[b] = a
        return result

    cdef verdicts(self):
        result = np.empty((self.links.shape[0], 4), np.uint64)
        cdef uint64_t[:, ::1] out = result
        cdef int64_t i, bit, node, top, clusters = 0
        cdef Block block
        with nogil:
            for i in range(self.ranks.capacity):
                block = self.ranks.blocks[i]
                node = block.rank
                for bit in range(64 if block.members else 0):
                    if block.members >> bit & 1:
                        out[node, DOCUMENT] = block.base + bit
                        out[node, CLUSTER_ID] = UINT64_MAX
                        node += 1
            for node in range(out.shape[0]):
                top = self.root(node)
                if out[top, CLUSTER_ID] == UINT64_MAX:
                    out[top, CLUSTER_ID] = clusters
                    clusters += 1
                out[node, SURVIVOR] = out[top, DOCUMENT]
                out[node, CLUSTER_ID] = out[top, CLUSTER_ID]
                out[node, CLUSTER_SIZE] = -self.links[top]  # with the sentinel, as in datatrove
        return result if self.index < 0 else result[: self.index]


cdef check_width(const uint64_t[:, :] pairs):
    if pairs.shape[1] != 2:
        raise ValueError(f"pairs have 2 columns, not {pairs.shape[1]}")


def joining(parts):
    """For each matrix of pairs, the mask of those that no earlier pairs have already joined."""
    parts = list(parts)
    cdef Forest forest = Forest(parts)
    return [forest.join(pairs) for pairs in parts]


def verdicts(parts):
    """`[document, survivor, cluster_id, cluster_size]` for each document of the pairs, in order.

    The document 2**64 - 1 always survives, and gets no row.
    """
    parts = list(parts)
    cdef Forest forest = Forest(parts)
    for pairs in parts:
        forest.join(pairs)
    return forest.verdicts()
