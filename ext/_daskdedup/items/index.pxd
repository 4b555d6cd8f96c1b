"""An index from hashes to numbers, and a filter that spares most of the searches in it.

An entry has a hash's key as its high half and a number as its low half, so one plain sort orders
the entries by key. A directory, by the top bits, says where the entries of a key begin. Other
hashes may have the same key, so the caller verifies what it finds.
"""

from libc.stdint cimport int64_t, uint32_t, uint64_t, uintptr_t


cdef struct Index:
    const uint64_t* entries
    const uint32_t* directory
    int64_t slots


cdef struct Search:
    const uint64_t* entry
    const uint64_t* end
    uint32_t key


cdef inline Index index_of(index) except *:
    """View what `make_index` returned, which the caller keeps alive."""
    entries, directory = index
    return Index(
        <const uint64_t*><uintptr_t>entries.ctypes.data,
        <const uint32_t*><uintptr_t>directory.ctypes.data,
        len(directory) - 1,
    )


cdef inline uint32_t key_of(uint64_t hash) noexcept nogil:
    """The key of a hash, or of an entry."""
    return hash >> 32


cdef inline uint64_t slot_of(uint32_t key, uint32_t slots) noexcept nogil:
    return <uint64_t>key * slots >> 32


cdef inline Search search_for(const Index* index, uint32_t key) noexcept nogil:
    cdef const uint32_t* bounds = index.directory + slot_of(key, index.slots)
    return Search(index.entries + bounds[0], index.entries + bounds[1], key)


cdef inline int64_t next_number(Search* search) noexcept nogil:
    """The numbers that have the key in ascending order, then -1."""
    cdef uint64_t entry
    while search.entry < search.end:
        entry = search.entry[0]
        search.entry += 1
        if key_of(entry) == search.key:
            return <uint32_t>entry
    return -1


cdef inline uint64_t filter_bits(uint32_t key) noexcept nogil:
    """A Bloom filter's three bits, all in one word so that a test is one load."""
    key *= <uint32_t>0x9E3779B1U
    return 1ULL << (key >> 26) | 1ULL << (key >> 20 & 63) | 1ULL << (key >> 14 & 63)


cdef inline int64_t last_start(const int64_t* starts, int64_t count, int64_t place) noexcept nogil:
    """The last of `count` ascending starts that is not beyond `place`."""
    cdef int64_t half, first = 0
    while count > 1:
        half = count // 2
        first += half if starts[first + half] <= place else 0
        count -= half
    return first
