"""A system dictionary in Sudachi's format 1, read in place. Every offset in it is checked."""

from libc.stdint cimport int8_t, int16_t, int64_t, uint8_t, uint16_t, uint32_t


cdef enum:
    NOWHERE = -1
    SHORT_STRING = 19  # the longest whose length needs no further bits


cdef struct Entry:
    uint16_t left, right  # its column and row among the costs of connections
    int16_t cost, part_of_speech
    uint32_t headword, reading  # pointers to strings
    uint32_t normalized, lemma  # the numbers of other entries
    int16_t size  # the word's bytes in UTF-8, or 0 in an entry that stands for unknown words
    # How many long, middle and short units follow the entry. -1 means the same units as at the
    # level before.
    int8_t units[3]
    int8_t unused[3]


cdef struct Block:
    const uint8_t* data
    int64_t size


cdef struct Dictionary:
    Block trie, lists, entries, strings
    # The cost of two neighbours, indexed by the second's `left` and then the first's `right`.
    const int16_t* connections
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
    """The child of `node` for a byte in the double-array trie, or NOWHERE.

    `found` gets the offset of the list of entries that end at the child, or NOWHERE.
    """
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
    """Read the varint at `at`, and move `at` past it.

    A list is its length, followed by the differences between the numbers of its entries.
    """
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
    """Set `out` to the entry's normalised form, in UTF-16.

    A string's pointer holds its length and its offset. For a long string, some bits of the offset
    serve for the length.
    """
    cdef uint32_t pointer = entry_at(self, entry.normalized).headword
    cdef int spare = max(<int>(pointer >> 27) - SHORT_STRING - 1, 0)
    cdef int64_t offset = (pointer & 0x7FFFFFF >> spare) << spare
    out.count = pointer >> 27
    if out.count > SHORT_STRING:
        out.count = SHORT_STRING + (1 << spare | (pointer & 0x7FFFFFF) >> 27 - spare)
    out.units = <const uint16_t*>_within(self.strings, 2 * offset, 2 * out.count)
    return 0
