"""Words that spaCy's rules leave as they are, which is nearly all of a normalised text.

No prefix, suffix or infix can match in a text of inert characters. Such a chunk is therefore one
token, unless a special case says otherwise, and those that could are the exceptions.
"""

from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.string cimport memcpy

from buffers cimport Buffer, reserve
from utf8 cimport Char, Text, decode


cdef extern from * nogil:
    int trailing_zeros "__builtin_ctzll"(uint64_t bits)


cdef enum:
    FILTER_BITS = 17


cdef struct PlainWords:
    const uint8_t* inert  # by code point. It includes a to z
    uint64_t[1 << FILTER_BITS >> 6] exceptions  # a bit for the hash of each: others may share it


cdef inline void add_exception(PlainWords* self, const uint8_t* word, int64_t size) noexcept nogil:
    cdef uint64_t head = 0
    memcpy(&head, word, min(8, size))
    cdef uint64_t bit = _hash(head, size)
    self.exceptions[bit >> 6] |= 1ULL << (bit & 63)


cdef inline const uint8_t* skip_plain_words(
    const PlainWords* self, Text text, int64_t offset, Buffer* ends
) except NULL nogil:
    """Pass plain words with a space after each, and list their ends, counting from `offset`.

    The last chunk is never passed.
    """
    reserve(ends, (text.end - text.start) // 2 * sizeof(int64_t))
    cdef int64_t* out = <int64_t*>(ends.data + ends.size)
    cdef const uint8_t* at = text.start
    cdef uint64_t head, tail
    cdef int64_t size
    cdef Char found
    while text.end - at > 17:
        memcpy(&head, at, 8)
        memcpy(&tail, at + 8, 8)
        size = _leading_letters(head)
        size += _leading_letters(tail) & -(size >> 3)
        if at[size] != c" ":
            found = decode(at + size, text.end)
            while self.inert[found.code] and text.end - at > size + found.size + 1:
                size += found.size
                found = decode(at + size, text.end)
            if found.code != c" ":
                break
        if size == 0 or _may_be_exception(self, _hash(head, size)):
            break
        at += size + 1
        out[0] = offset + (at - text.start)
        out += 1
    ends.size = <uint8_t*>out - ends.data
    return at


cdef inline bint _may_be_exception(const PlainWords* self, uint64_t bit) noexcept nogil:
    return self.exceptions[bit >> 6] >> (bit & 63) & 1


cdef inline int64_t _leading_letters(uint64_t eight) noexcept nogil:
    """How many of eight little-endian bytes are a to z before the first that is not."""
    # Adding 0x1F sets a byte's top bit from "a" on, and adding 0x05 from "{" on. Only a byte that
    # is no letter can carry, and what comes after it does not count.
    cdef uint64_t letters = (eight + 0x1F1F1F1F1F1F1F1FULL) & ~(eight + 0x0505050505050505ULL | eight)
    cdef uint64_t others = ~letters & 0x8080808080808080ULL
    return (trailing_zeros(others) if others else 64) >> 3


cdef inline uint64_t _hash(uint64_t head, int64_t size) noexcept nogil:
    """A hash of a word's size and of as much of it as `head`, its first eight bytes, holds."""
    head &= ~0ULL >> (64 - 8 * min(size, 8))
    return (head + size) * 0x9E3779B97F4A7C15ULL >> (64 - FILTER_BITS)
