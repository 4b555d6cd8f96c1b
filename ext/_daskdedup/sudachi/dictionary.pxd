"""A system dictionary in Sudachi's format 1, read in place. Every offset in it is checked."""

from libc.stdint cimport int8_t, int16_t, int64_t, uint8_t, uint16_t, uint32_t


cdef enum:
    NOWHERE = -1
    SHORT_STRING = 19  # the longest whose length needs no further bits


cdef struct Entry:
    uint16_t left, right  # its column and row among the costs of connections
    int16_t cost, part_of_speech
    uint32_t headword, reading  # strings
    uint32_t normalized, lemma  # entries
    int16_t size  # in UTF-8. 0 in the entries that stand for unknown words
    int8_t units[3]  # how many long, middle and short ones follow. -1 is "as the longer ones"
    int8_t unused[3]


cdef struct Block:
    const uint8_t* data
    int64_t size


cdef struct Dictionary:
    Block trie, lists, entries, strings
    const int16_t* connections  # by an entry's left, then by the right of the entry before it
    int64_t lefts, rights


cdef struct Numbers:
    const uint32_t* values
    int count


cdef struct String:
    const uint16_t* units
    int count


cdef inline int _refuse() except -1 with gil:
    raise ValueError("it is damaged")


cdef inline const void* _within(Block block, int64_t start, int64_t size) except NULL nogil:
    if start + size > block.size:
        _refuse()
    return block.data + start


cdef inline int64_t root(const Dictionary* self) except -2 nogil:
    return _children(_unit(self, 0))


cdef inline int64_t follow(
    const Dictionary* self, int64_t node, uint8_t byte, int64_t* found
) except -2 nogil:
    """A step in the double array. `found` gets the list of entries that end here, or NOWHERE."""
    cdef uint32_t unit = _unit(self, node ^ byte)
    if unit & 0x800000FFU != byte:
        return NOWHERE
    node ^= byte ^ _children(unit)
    found[0] = _unit(self, node) & 0x7FFFFFFF if unit & 0x100 else NOWHERE
    return node


cdef inline int64_t _unit(const Dictionary* self, int64_t index) except -1 nogil:
    return (<const uint32_t*>_within(self.trie, 4 * index, 4))[0]


cdef inline int64_t _children(uint32_t unit) noexcept nogil:
    return <int64_t>(unit >> 10) << (8 if unit & 0x200 else 0)


cdef inline int64_t next_in_list(const Dictionary* self, int64_t* at) except -1 nogil:
    """A list is varints: its length, then the differences between the numbers of its entries."""
    cdef int64_t value = 0, byte
    cdef int shift
    for shift in range(0, 35, 7):
        byte = (<const uint8_t*>_within(self.lists, at[0], 1))[0]
        at[0] += 1
        value |= (byte & 0x7F) << shift
        if byte < 0x80:
            break
    return value


cdef inline const Entry* entry_at(const Dictionary* self, int64_t number) except NULL nogil:
    return <const Entry*>_within(self.entries, 8 * number, sizeof(Entry))


cdef inline const int16_t* connections_to(
    const Dictionary* self, const Entry* entry
) except NULL nogil:
    if entry.left >= self.lefts or entry.right >= self.rights:
        _refuse()
    return self.connections + entry.left * self.rights


cdef inline int short_units(
    const Dictionary* self, const Entry* entry, Numbers* out
) except -1 nogil:
    """The entries into which mode A splits a word."""
    cdef int64_t before = 0
    cdef int level
    out.count = 0
    for level in range(3):
        if entry.units[level] >= 0:
            before += out.count
            out.count = entry.units[level]
    if out.count:
        before = <const uint8_t*>(entry + 1) - self.entries.data + 4 * before
        out.values = <const uint32_t*>_within(self.entries, before, 4 * out.count)
    return 0


cdef inline int normalized_form(
    const Dictionary* self, const Entry* entry, String* out
) except -1 nogil:
    """In UTF-16. A longer string's pointer gives bits of its offset to its length."""
    cdef uint32_t pointer = entry_at(self, entry.normalized).headword
    cdef int spare = max(<int>(pointer >> 27) - SHORT_STRING - 1, 0)
    cdef int64_t offset = (pointer & 0x7FFFFFF >> spare) << spare
    out.count = pointer >> 27
    if out.count > SHORT_STRING:
        out.count = SHORT_STRING + (1 << spare | (pointer & 0x7FFFFFF) >> 27 - spare)
    out.units = <const uint16_t*>_within(self.strings, 2 * offset, 2 * out.count)
    return 0
