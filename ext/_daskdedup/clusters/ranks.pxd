"""Numbers the documents of a set 0, 1, 2, ... in ascending order.

Here "rank" means that position, and has nothing to do with `keep`. Document numbers come in dense
runs that lie far apart. A hash table of 64-bit bitmaps holds such a set in a byte or two a
document, so it fits in the CPU's cache where a table of the numbers would not.
"""

from libc.stdint cimport int64_t, uint64_t
from libc.stdlib cimport calloc, free, qsort

from _daskdedup.common.builtins cimport count_ones


cdef struct Block:
    uint64_t base  # a multiple of 64
    uint64_t members  # bit i stands for document base + i; 0 in a free slot
    int64_t rank  # the rank of its first member


cdef struct Ranks:
    # Start with all zeros, add every document, call assign_ranks(), and free `blocks` in the end.
    Block* blocks
    int64_t capacity  # a power of two
    int64_t used


cdef inline Block* _block_of(const Ranks* ranks, uint64_t document) noexcept nogil:
    cdef uint64_t base = document >> 6 << 6
    cdef uint64_t slot = (base ^ base >> 29) * 0x9E3779B97F4A7C15ULL
    slot = (slot ^ slot >> 32) & (ranks.capacity - 1)
    while ranks.blocks[slot].members and ranks.blocks[slot].base != base:
        slot = (slot + 1) & (ranks.capacity - 1)
    return &ranks.blocks[slot]


cdef inline int _rebuild(Ranks* ranks, int64_t capacity) except -1 nogil:
    """Move the blocks, wherever they lie, into a new table."""
    cdef Ranks rebuilt = Ranks(<Block*>calloc(capacity, sizeof(Block)), capacity, ranks.used)
    cdef int64_t i
    if rebuilt.blocks == NULL:
        raise MemoryError()
    for i in range(ranks.capacity):
        if ranks.blocks[i].members:
            _block_of(&rebuilt, ranks.blocks[i].base)[0] = ranks.blocks[i]
    free(ranks.blocks)
    ranks[0] = rebuilt
    return 0


cdef inline int add_document(Ranks* ranks, uint64_t document) except -1 nogil:
    if 2 * ranks.used >= ranks.capacity:
        _rebuild(ranks, max(2 * ranks.capacity, 16))
    cdef Block* block = _block_of(ranks, document)
    ranks.used += block.members == 0
    block.base = document >> 6 << 6
    block.members |= 1ULL << (document & 63)
    return 0


cdef inline int _compare_bases(const void* a, const void* b) noexcept nogil:
    cdef uint64_t first = (<const Block*>a).base, second = (<const Block*>b).base
    return (first > second) - (first < second)


cdef inline int64_t assign_ranks(Ranks* ranks) except -1 nogil:
    """Give every block its rank, and return the number of documents."""
    cdef int64_t i, count = 0
    if ranks.capacity > 0:
        qsort(ranks.blocks, ranks.capacity, sizeof(Block), _compare_bases)
        for i in range(ranks.capacity):
            ranks.blocks[i].rank = count
            count += count_ones(ranks.blocks[i].members)
        _rebuild(ranks, ranks.capacity)
    return count


cdef inline int64_t rank_of(const Ranks* ranks, uint64_t document) noexcept nogil:
    cdef const Block* block = _block_of(ranks, document)
    return block.rank + count_ones(block.members & ((1ULL << (document & 63)) - 1))
