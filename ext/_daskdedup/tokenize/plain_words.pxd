"""Skips plain words, which spaCy's rules leave as they are. Nearly all normalised words are plain.

A chunk of one character cannot be cut. Nor can a chunk of inert characters, among which no prefix,
suffix or infix can match. Such a chunk is one token, unless it is part of a special case. If that
special case also has a chunk that is not plain, the tokenizer finds it from there. If it has none,
its first word is listed as an exception, and is not skipped.
"""

from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.string cimport memcpy

from _daskdedup.common.buffers cimport Buffer, reserve
from _daskdedup.common.builtins cimport trailing_zeros
from _daskdedup.common.utf8 cimport Char, Text, decode, is_space


cdef enum:
    FILTER_BITS = 17


cdef struct PlainWords:
    const uint8_t* inert  # by code point. It includes a to z
    # A filter with a bit for each exception's hash. Other words may share that bit.
    uint64_t[1 << FILTER_BITS >> 6] exceptions


cdef inline void add_exception(PlainWords* self, const uint8_t* word, int64_t size) noexcept nogil:
    cdef uint64_t head = 0
    memcpy(&head, word, min(8, size))
    cdef uint64_t bit = _hash(head, size)
    self.exceptions[bit >> 6] |= 1ULL << (bit & 63)


cdef inline const uint8_t* skip_plain_words(
    const PlainWords* self, Text text, int64_t offset, Buffer* ends
) except NULL nogil:
    """Skip the plain words at the start of `text` that have a space after them, but never the last.

    Appends to `ends` where each space ends, plus `offset`. Returns the address of the first chunk
    that was not skipped.
    """
    reserve(ends, (text.end - text.start) // 2 * sizeof(int64_t))
    cdef int64_t* out = <int64_t*>(ends.data + ends.size)
    cdef const uint8_t* at = text.start
    cdef uint64_t head, stops = 0  # bit i: at[i] is known to be none of a to z
    cdef int64_t size
    while text.end - at > 8:
        if not stops and text.end - at > 64:
            stops = _stops(at)
        size = trailing_zeros(stops) if stops else 0
        if at[size] != c" " or size == 0:
            size = _plain_size(self, Text(at, text.end), size)
            if size == 0:
                break
        memcpy(&head, at, 8)
        if _may_be_exception(self, _hash(head, size)):
            break
        stops = stops >> size >> 1 if size < 64 else 0
        at += size + 1
        out[0] = offset + (at - text.start)
        out += 1
    ends.size = <uint8_t*>out - ends.data
    return at


cdef inline int64_t _plain_size(const PlainWords* self, Text text, int64_t size) noexcept nogil:
    """The bytes in the first word of `text`, or 0 if it is not plain or is the last.

    Its first `size` bytes are known to be inert.
    """
    cdef Char found = decode(text.start + size, text.end)
    cdef bint passes = self.inert[found.code] or size == 0 and not is_space(found.code)
    while passes and text.end - text.start > size + found.size + 1:
        size += found.size
        passes = self.inert[found.code]
        found = decode(text.start + size, text.end)
        passes &= self.inert[found.code]
    return size if found.code == c" " else 0


cdef inline bint _may_be_exception(const PlainWords* self, uint64_t bit) noexcept nogil:
    return self.exceptions[bit >> 6] >> (bit & 63) & 1


cdef inline uint64_t _stops(const uint8_t* at) noexcept nogil:
    """A bit for each of 64 bytes, set unless the byte is one of a to z. Needs a little-endian CPU.
    """
    cdef uint64_t ones = 0x0101010101010101ULL, letters = 0, eight, low
    cdef int i
    for i in range(0, 64, 8):
        memcpy(&eight, at + i, 8)
        low = eight & 0x7F * ones
        # Adding 0x1F sets a byte's top bit from "a" on, and adding 0x05 sets it from "{" on.
        eight = (low + 0x1F * ones) & ~(low + 0x05 * ones | eight) & 0x80 * ones
        letters |= eight * 0x0002040810204081ULL >> 56 << i  # gathers the eight top bits
    return ~letters


cdef inline uint64_t _hash(uint64_t head, int64_t size) noexcept nogil:
    """A hash of a word's size and of as much of it as `head`, its first eight bytes, holds."""
    head &= ~0ULL >> (64 - 8 * min(size, 8))
    return (head + size) * 0x9E3779B97F4A7C15ULL >> (64 - FILTER_BITS)
