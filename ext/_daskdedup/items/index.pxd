"""Where a hash stands in an array of hashes, and a filter that spares most of the searches.

An entry is the high half of a hash with its place as the low half, so one plain sort orders the
places by hash. A directory, by the top bits, says where the entries of a hash begin.
"""

from libc.stdint cimport int64_t, uint32_t, uint64_t, uintptr_t

from _daskdedup.common.mixing cimport high_product


cdef struct Index:
    const uint64_t* hashes
    const uint64_t* entries
    const uint32_t* directory
    int64_t slots


cdef struct Search:
    const uint64_t* hashes
    const uint64_t* entry
    const uint64_t* end
    uint64_t hash


cdef inline const void* address(array) except? NULL:
    return <const void*><uintptr_t>array.ctypes.data


cdef inline Index index_of(index) except *:
    """View what `make_index` returned, which the caller keeps alive."""
    hashes, entries, directory = index
    return Index(
        <const uint64_t*>address(hashes),
        <const uint64_t*>address(entries),
        <const uint32_t*>address(directory),
        len(directory) - 1,
    )


cdef inline uint64_t slot_of(uint64_t hash, int64_t slots) noexcept nogil:
    return (hash >> 32) * slots >> 32


cdef inline Search search_for(const Index* index, uint64_t hash) noexcept nogil:
    cdef const uint32_t* bounds = index.directory + slot_of(hash, index.slots)
    return Search(index.hashes, index.entries + bounds[0], index.entries + bounds[1], hash)


cdef inline int64_t next_place(Search* search) noexcept nogil:
    """The places of the hash in ascending order, then -1."""
    cdef uint64_t entry
    while search.entry < search.end:
        entry = search.entry[0]
        search.entry += 1
        if (entry ^ search.hash) >> 32 == 0 and search.hashes[<uint32_t>entry] == search.hash:
            return <uint32_t>entry
    return -1


cdef inline uint64_t filter_word(uint64_t hash, int64_t words) noexcept nogil:
    return high_product(hash, words)


cdef inline uint64_t filter_bits(uint64_t hash) noexcept nogil:
    """A Bloom filter's three bits, all in one word so that a test is one load."""
    return 1ULL << (hash & 63) | 1ULL << (hash >> 6 & 63) | 1ULL << (hash >> 12 & 63)


cdef inline int64_t last_start(const int64_t* starts, int64_t count, int64_t place) noexcept nogil:
    """The last of `count` ascending starts that is not beyond `place`."""
    cdef int64_t half, first = 0
    while count > 1:
        half = count // 2
        first += half if starts[first + half] <= place else 0
        count -= half
    return first
