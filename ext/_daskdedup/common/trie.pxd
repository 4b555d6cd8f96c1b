"""A trie of words in one hash table. A node is the slot of the edge that leads to it."""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t

from _daskdedup.common.buffers cimport Strings, strings_of
from _daskdedup.common.utf8 cimport Char, decode


cdef enum:
    ROOT = -1
    NOWHERE = -2


cdef struct Edge:
    int32_t parent  # NOWHERE in a free slot
    uint32_t code
    int32_t value  # of the word that ends here, or -1
    # A bit for each child's code modulo 32, so that most failing searches end early.
    uint32_t children


cdef struct Trie:
    Edge* edges
    uint64_t size


cdef inline uint32_t _bit(uint32_t code) noexcept nogil:
    return <uint32_t>1 << (code & 31)


cdef inline Edge* _slot(const Trie* trie, int32_t node, uint32_t code) noexcept nogil:
    cdef uint64_t key = (<uint64_t><uint32_t>node << 21 | code) * 0x9E3779B97F4A7C15ULL
    cdef uint64_t i = (key >> 32) * trie.size >> 32
    while trie.edges[i].parent != NOWHERE:
        if trie.edges[i].parent == node and trie.edges[i].code == code:
            break
        i = i + 1 if i + 1 < trie.size else 0
    return trie.edges + i


cdef inline int32_t follow(const Trie* trie, int32_t node, uint32_t code) noexcept nogil:
    """The child of `node` for a character, or NOWHERE."""
    if node != ROOT and not trie.edges[node].children & _bit(code):
        return NOWHERE
    cdef Edge* edge = _slot(trie, node, code)
    return NOWHERE if edge.parent == NOWHERE else edge - trie.edges


cdef inline bint has_word(const Trie* trie, const uint8_t* at, const uint8_t* end) noexcept nogil:
    cdef int32_t node = ROOT
    cdef Char found
    while at < end and node != NOWHERE:
        found = decode(at, end)
        node = follow(trie, node, found.code)
        at += found.size
    return node >= 0 and trie.edges[node].value >= 0


cdef inline object build_trie(Trie* trie, words, const int64_t* values=NULL):
    """Fill `trie` from a large_string array, and return an array that the caller must keep alive.

    Word i gets `values[i]`, or 0 without `values`. A word that is listed twice has its last value.
    """
    import numpy as np

    cdef Strings view = strings_of(words)
    words.validate(full=True)
    # There is at most one edge for each character, so a free slot always ends a search.
    text = np.frombuffer(words.buffers()[2] or b"", np.uint8)
    trie.size = 1 + text.size // 8 + np.count_nonzero(text & 0xC0 != 0x80)
    memory = np.full((trie.size, sizeof(Edge) // 4), NOWHERE, np.int32)
    cdef int32_t[:, ::1] slots = memory
    trie.edges = <Edge*>&slots[0, 0]

    cdef const uint8_t* at
    cdef const uint8_t* end
    cdef Edge* edge
    cdef Char found
    cdef int32_t node
    cdef int64_t i
    for i in range(view.count):
        at, end, node = view.data + view.offsets[i], view.data + view.offsets[i + 1], ROOT
        while at < end:
            found = decode(at, end)
            at += found.size
            edge = _slot(trie, node, found.code)
            if edge.parent == NOWHERE:
                edge[0] = Edge(node, found.code, -1, 0)
            if node != ROOT:
                trie.edges[node].children |= _bit(found.code)
            if at == end:
                edge.value = values[i] if values else 0
            node = edge - trie.edges
    return memory
