"""A hash of each word, where words are found without knowing the language.

Indexes store what comes of these hashes, so neither the cuts nor the hashes may ever change.
"""

import numpy as np

from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from _daskdedup.common.buffers cimport Buffer, Strings, release, reserve, strings_of, to_numpy
from _daskdedup.common.mixing cimport GOLDEN, fold, scramble
from _daskdedup.common.utf8 cimport CODE_POINTS, Char, Text, decode, text_at
from _daskdedup.common.xxh cimport XXH3_64bits


cdef extern from "_daskdedup/tokenize/find_spaces.h" nogil:
    enum:
        SPACES_ROOM
    int64_t find_spaces(const uint8_t* text, int64_t size, uint16_t* spaces)


cpdef enum Role:
    LETTER  # a run of these is a word
    GAP  # lies between words
    ALONE  # is a word of its own
    IDEOGRAPH  # a run of these is cut between five of eight pairs of neighbours
    UNSPACED  # and a run of these between three of eight


cdef enum:
    SHORT = 16  # a word of up to this many bytes is hashed without a branch
    PAUSE = 8  # words taken singly after a search for plain ones has failed, as it will in code

cdef uint64_t[SHORT + 1][2] MASKS  # by size, for the bytes of a short word
for length in range(SHORT + 1):
    memset(MASKS[length], 0xFF, length)


cdef inline uint64_t hash_short(const uint8_t* word, int64_t size) noexcept nogil:
    """SHORT bytes must be readable. UTF-8 has no byte 0xFF, so neither factor can be 0."""
    cdef uint64_t head, tail
    memcpy(&head, word, 8)
    memcpy(&tail, word + 8, 8)
    head = head & MASKS[size][0] ^ 0xA0761D64FFBD642FULL
    tail = tail & MASKS[size][1] ^ 0x8EBC6AF0FF88C6E3ULL
    return fold(head, tail) + size


cdef inline uint64_t hash_word(Text word, const uint8_t* readable) noexcept nogil:
    cdef int64_t size = word.end - word.start
    cdef uint8_t[SHORT] padded
    if size > SHORT:
        return XXH3_64bits(word.start, size)
    if readable - word.start >= SHORT:
        return hash_short(word.start, size)
    memset(padded, 0, SHORT)
    memcpy(padded, word.start, size)
    return hash_short(padded, size)


cdef inline bint cuts_between(uint32_t before, uint32_t after, uint8_t role) noexcept nogil:
    """The two characters alone decide, so an edit moves no cut but those beside it."""
    cdef uint64_t eighth = scramble((<uint64_t>before << 32 | after) * GOLDEN) >> 61
    return eighth < (5 if role == IDEOGRAPH else 3)


cdef inline Text next_word(
    const uint8_t* roles, const uint8_t* at, const uint8_t* end
) noexcept nogil:
    """The first word from `at` on, or an empty one at `end`."""
    cdef Char found = Char(0, 0)
    cdef uint32_t before
    cdef uint8_t role = GAP
    while role == GAP:
        at += found.size
        if at == end:
            return Text(end, end)
        found = decode(at, end)
        role = roles[found.code]
    cdef Text word = Text(at, at + found.size)
    while role != ALONE and word.end < end:
        before = found.code
        found = decode(word.end, end)
        if roles[found.code] != role or role != LETTER and cuts_between(before, found.code, role):
            break
        word.end += found.size
    return word


cdef int hash_text(
    const uint8_t* roles, Text text, const uint8_t* readable, Buffer* hashes
) except -1 nogil:
    """Take plain words many at a time, and each of the others by the roles of its characters."""
    cdef uint16_t[SPACES_ROOM] spaces
    cdef const uint8_t* at = text.start
    cdef const uint8_t* base
    cdef uint64_t* out
    cdef int64_t i, size, count, pause = 0
    cdef Text word
    while at < text.end:
        reserve(hashes, SPACES_ROOM * sizeof(uint64_t))
        out = <uint64_t*>(hashes.data + hashes.size)
        pause -= 1
        if pause < 0 and at[0] < 0x80:
            base, count = at, find_spaces(at, text.end - at - SHORT, spaces)
            pause = PAUSE if count < 2 else 0
            for i in range(count):
                size = base + spaces[i] - at
                if 0 < size <= SHORT:
                    out[0] = hash_short(at, size)
                    out += 1
                elif size:
                    out[0] = hash_word(Text(at, at + size), readable)
                    out += 1
                at += size + 1
        word = next_word(roles, at, text.end)
        if word.start < word.end:
            out[0] = hash_word(word, readable)
            out += 1
        at = word.end + (word.end < text.end and word.end[0] == c" ")
        hashes.size = <uint8_t*>out - hashes.data
    return 0


def split_and_hash(texts, const uint8_t[::1] roles):
    """The hashes of the words of all texts, and where each text's start.

    `roles` has the Role of every code point. ASCII letters and digits must be LETTER, and the space
    a GAP.
    """
    if len(roles) != CODE_POINTS:
        raise ValueError("every code point needs a role")
    cdef Strings view = strings_of(texts)
    starts = np.zeros(view.count + 1, np.int64)
    cdef int64_t[::1] bounds = starts
    cdef Buffer hashes = Buffer(NULL, 0, 0)
    cdef const uint8_t* readable = view.data + view.offsets[view.count]
    cdef int64_t i
    try:
        with nogil:
            reserve(&hashes, 2 * (view.offsets[view.count] - view.offsets[0]))  # enough for prose
            for i in range(view.count):
                hash_text(&roles[0], text_at(&view, i), readable, &hashes)
                bounds[i + 1] = hashes.size // sizeof(uint64_t)
        return to_numpy(&hashes, np.uint64), starts
    finally:
        release(&hashes)


def hash_each(words):
    """The same hash of words that are already apart, less the one space after each."""
    cdef Strings view = strings_of(words)
    hashes = np.empty(view.count, np.uint64)
    cdef uint64_t[::1] out = hashes
    cdef const uint8_t* readable = view.data + view.offsets[view.count]
    cdef int64_t i
    cdef Text word
    with nogil:
        for i in range(view.count):
            word = text_at(&view, i)
            word.end -= word.start < word.end
            out[i] = hash_word(word, readable)
    return hashes
