"""spaCy's sentencizer, fed one token at a time."""

from libc.stdint cimport uint8_t

from _daskdedup.common.buffers cimport Buffer, append_int
from _daskdedup.common.utf8 cimport Char, Text, decode


cdef enum:
    # The bits of daskdedup.text.languages.spacy.sentencizer.marks()
    PUNCTUATION = 1
    TERMINAL = 2


cdef struct Sentencizer:
    const uint8_t* marks
    Buffer* ends  # of sentences, in bytes from `start`
    const uint8_t* start  # of the document
    const uint8_t* last  # the end of the latest token
    bint closing  # whether the sentence has had its terminal


cdef inline int feed(Sentencizer* self, Text token) except -1 nogil:
    cdef Char first
    if token.start < token.end:
        first = decode(token.start, token.end)
        if self.marks[first.code] & TERMINAL and token.start + first.size == token.end:
            self.closing = True
        elif self.closing and not _is_punctuation(self.marks, token):
            self.closing = False
            append_int(self.ends, self.last - self.start)
    self.last = token.end
    return 0


cdef inline bint _is_punctuation(const uint8_t* marks, Text token) noexcept nogil:
    cdef Char found
    while token.start < token.end:
        found = decode(token.start, token.end)
        if not marks[found.code] & PUNCTUATION:
            return False
        token.start += found.size
    return True
