"""A hash of each word, where words are found without knowing the language.

Indexes store what comes of these hashes, so neither the cuts nor the hashes may ever change.
"""

import numpy as np

cimport cython
from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from _daskdedup.common.buffers cimport Buffer, Strings, release, reserve, strings_of, to_numpy
from _daskdedup.common.mixing cimport GOLDEN, fold, scramble
from _daskdedup.common.utf8 cimport CODE_POINTS, Char, Text, decode, text_at
from _daskdedup.common.xxh cimport XXH3_64bits
from _daskdedup.normalize.rewrite cimport Rewriter


cdef extern from "_daskdedup/tokenize/find_words.h" nogil:
    enum:
        WORDS_REACH
    const uint64_t NOT_PLAIN
    ctypedef struct Words:
        uint8_t* copy
        uint16_t* edges
        int64_t count
        int64_t unusual
    void prepare_find_words()
    void find_words(const uint8_t* text, int64_t size, bint any_ascii, bint lower, Words* words)

prepare_find_words()


cpdef enum Role:
    LETTER  # a run of these is a word
    GAP  # lies between words
    ALONE  # is a word of its own
    IDEOGRAPH  # a run of these is cut between five of eight pairs of neighbours
    UNSPACED  # and a run of these between three of eight


cdef enum:
    SHORT = 16  # a word of up to this many bytes is hashed without a branch
    UNUSUAL_SHARE = 16  # with over one such byte in so many, it is faster to rewrite all at once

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


cdef inline bint is_plain(const uint8_t* copy, int64_t size) noexcept nogil:
    """Of a word in the copy that `find_words` makes. One that is not SHORT does not count."""
    cdef uint64_t head, tail
    memcpy(&head, copy, 8)
    memcpy(&tail, copy + 8, 8)
    return size <= SHORT and not (head & MASKS[size][0] | tail & MASKS[size][1]) & NOT_PLAIN


@cython.final
cdef class Splitter:
    """Adds the hashes of words to `hashes`.

    Most normalisations do nothing to ASCII but turn it to lower case, and its punctuation to
    spaces. Then the plain words are taken straight from the text, and only the others rewritten.
    """

    cdef Rewriter rewriter
    cdef const uint8_t* roles
    cdef Buffer hashes, rewritten

    def __dealloc__(self):
        release(&self.hashes)
        release(&self.rewritten)

    cdef int add_text(self, Text text) except -1 nogil:
        cdef Text rest = text
        if self.rewriter.ascii.others_are_spaces and not self.rewriter.ascii.stop_at_digits:
            while rest.start < rest.end and self.add_some(&rest, &text):
                pass
        self.rewrite(&rest, text)
        while rest.start < rest.end:
            if not self.add_some(&rest, NULL):
                self.add_by_roles(&rest, rest.start + min(rest.end - rest.start, WORDS_REACH))
        return 0

    cdef bint add_some(self, Text* rest, const Text* original) except -1 nogil:
        """Take words from the start of `rest`, unless too few are plain.

        `rest` is part of the `original` text, or without one has been rewritten.
        """
        cdef Words words
        cdef Text word
        cdef int64_t i, start, size, reach = min(rest.end - rest.start, WORDS_REACH)
        cdef bint lower = original and self.rewriter.ascii.lower_letters
        find_words(rest.start, reach, original != NULL, lower, &words)
        if words.unusual * UNUSUAL_SHARE > reach:
            return False
        if rest.start + reach < rest.end and words.count and words.edges[words.count - 1] == reach:
            words.count -= 2  # that word may go on
            reach = words.edges[words.count]
        cdef uint64_t* out = self.room(words.count)
        for i in range(0, words.count, 2):
            start, size = words.edges[i], words.edges[i + 1] - words.edges[i]
            if is_plain(words.copy + start, size):
                out[0] = hash_short(words.copy + start, size)
                out += 1
                continue
            self.hashes.size = <uint8_t*>out - self.hashes.data
            word = Text(rest.start + start, rest.start + start + size)
            if original:
                self.rewrite(&word, original[0])
            self.add_by_roles(&word, word.end)
            out = self.room(words.count)
        self.hashes.size = <uint8_t*>out - self.hashes.data
        rest.start += reach
        return reach > 0

    cdef int add_by_roles(self, Text* rest, const uint8_t* stop) except -1 nogil:
        """Take words from the start of `rest`, which has been rewritten, until `stop` is reached."""
        cdef uint64_t* out = self.room(stop - rest.start)
        cdef Text word = Text(rest.start, rest.start)
        while word.end < stop:
            word = next_word(self.roles, word.end, rest.end)
            if word.start < word.end:
                out[0] = hash_word(word, self.rewritten.data + self.rewritten.size + SHORT)
                out += 1
        self.hashes.size = <uint8_t*>out - self.hashes.data
        rest.start = word.end
        return 0

    cdef int rewrite(self, Text* part, Text text) except -1 nogil:
        """Point `part` at its result, which holds until the next call. SHORT bytes follow it."""
        self.rewritten.size = 0
        self.rewriter.append(part[0], text, &self.rewritten)
        reserve(&self.rewritten, SHORT)
        part[0] = Text(self.rewritten.data, self.rewritten.data + self.rewritten.size)
        return 0

    cdef uint64_t* room(self, int64_t hashes) except NULL nogil:
        reserve(&self.hashes, (hashes + 1) * sizeof(uint64_t))
        return <uint64_t*>(self.hashes.data + self.hashes.size)


def split_and_hash(texts, Rewriter rewriter not None, const uint8_t[::1] roles):
    """The hashes of the words of all texts once they are rewritten, and where each text's start.

    `roles` has the Role of every code point. ASCII letters and digits must be LETTER, and the space
    a GAP.
    """
    if len(roles) != CODE_POINTS:
        raise ValueError("every code point needs a role")
    cdef Strings view = strings_of(texts)
    starts = np.zeros(view.count + 1, np.int64)
    cdef int64_t[::1] bounds = starts
    cdef Splitter splitter = Splitter()
    splitter.rewriter, splitter.roles = rewriter, &roles[0]
    cdef int64_t i
    with nogil:
        splitter.room((view.offsets[view.count] - view.offsets[0]) // 4)  # enough for prose
        for i in range(view.count):
            splitter.add_text(text_at(&view, i))
            bounds[i + 1] = splitter.hashes.size // sizeof(uint64_t)
    return to_numpy(&splitter.hashes, np.uint64), starts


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
