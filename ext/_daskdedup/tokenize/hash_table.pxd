"""A hash table of fixed capacity, from bytes to a few integers."""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcmp, memcpy, memset

from _daskdedup.common.buffers cimport Buffer, release, reserve
from _daskdedup.common.utf8 cimport Text


cdef extern from "xxhash.h" nogil:
    uint64_t XXH3_64bits(const void* data, size_t size)


cdef struct Slot:
    uint32_t tag  # 0 in a free slot
    uint32_t entry


cdef struct Entry:
    int32_t key_size
    int32_t count
    # That many values follow, then the key.


cdef struct Table:
    Buffer slots
    Buffer entries
    uint64_t mask
    int64_t room  # how many more entries fit
    int64_t longest  # the bytes in the longest key


cdef inline int clear_table(Table* self, int64_t capacity) except -1 nogil:
    """Empty a table, which may be zeroed or in use, and give it room for `capacity` entries."""
    cdef int64_t slots = 2
    while slots < 2 * capacity:
        slots *= 2
    reserve(&self.slots, slots * sizeof(Slot))
    memset(self.slots.data, 0, slots * sizeof(Slot))
    self.entries.size = 0
    self.mask = slots - 1
    self.room = capacity
    self.longest = 0
    return 0


cdef inline void close_table(Table* self) noexcept nogil:
    release(&self.slots)
    release(&self.entries)


cdef inline const Entry* look_up(const Table* self, Text key) noexcept nogil:
    """The entry for `key`, good until the table changes, or NULL."""
    cdef int64_t size = key.end - key.start
    if size > self.longest:
        return NULL
    cdef const Slot* slots = <const Slot*>self.slots.data
    cdef const Entry* entry
    cdef uint64_t hashed = XXH3_64bits(key.start, size), i = hashed & self.mask
    while slots[i].tag:
        if slots[i].tag == _tag(hashed):
            entry = <const Entry*>(self.entries.data + slots[i].entry)
            if entry.key_size == size and memcmp(_key(entry), key.start, size) == 0:
                return entry
        i = (i + 1) & self.mask
    return NULL


cdef inline const int32_t* values_of(const Entry* entry) noexcept nogil:
    return <const int32_t*>(entry + 1)


cdef inline int32_t* insert(Table* self, Text key, int count) except NULL nogil:
    """Add a new key to a table that has room, and return the place for its `count` values."""
    cdef int64_t size = key.end - key.start
    cdef int64_t entry_size = sizeof(int32_t) * (2 + count + (size + 3) // 4)
    reserve(&self.entries, entry_size)
    cdef Entry* entry = <Entry*>(self.entries.data + self.entries.size)
    entry.key_size = size
    entry.count = count
    memcpy(<void*>_key(entry), key.start, size)

    cdef Slot* slots = <Slot*>self.slots.data
    cdef uint64_t hashed = XXH3_64bits(key.start, size), i = hashed & self.mask
    while slots[i].tag:
        i = (i + 1) & self.mask
    slots[i] = Slot(_tag(hashed), self.entries.size)
    self.entries.size += entry_size
    self.room -= 1
    self.longest = max(self.longest, size)
    return <int32_t*>values_of(entry)


cdef inline int fill_table(Table* self, dict items) except -1:
    """Make the table of a dict from bytes to sequences of integers."""
    cdef bytes key
    cdef const uint8_t* start
    cdef int32_t* values
    cdef int i
    clear_table(self, len(items))
    for key, numbers in items.items():
        start = key
        values = insert(self, Text(start, start + len(key)), len(numbers))
        for i, number in enumerate(numbers):
            values[i] = number
    return 0


cdef inline uint32_t _tag(uint64_t hashed) noexcept nogil:
    return hashed >> 32 | 1


cdef inline const void* _key(const Entry* entry) noexcept nogil:
    return values_of(entry) + entry.count
