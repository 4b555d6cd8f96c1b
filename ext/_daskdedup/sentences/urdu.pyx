"""Sentences as UrduHack's `sentence_tokenizer` gives them.

Each has two words or more, with single spaces between them.
"""

from libc.stdint cimport int64_t, uint8_t

from _daskdedup.common.piecewriter cimport (
    Writer, discard, extend, extend_by_space, finish, split_all
)
from _daskdedup.common.trie cimport Trie, build_trie, has_word
from _daskdedup.common.utf8 cimport Char, Text, decode, first_word


cdef enum:
    COMMA = 0x60C
    QUESTION_MARK = 0x61F
    FULL_STOP = 0x6D4


cdef struct Rules:
    Trie closers
    Trie conjunctions


cdef class UrduSplitter:
    cdef Rules rules
    cdef object memory

    def __init__(self, closers, conjunctions):
        self.memory = (
            build_trie(&self.rules.closers, closers),
            build_trie(&self.rules.conjunctions, conjunctions),
        )

    def split(self, texts):
        return split_all(texts, split, &self.rules, spaced=False)


cdef int split(const void* rules, Text text, Writer* out) except -1 nogil:
    cdef const uint8_t* at = text.start
    cdef Char found
    while at < text.end:
        found = decode(at, text.end)
        at += found.size
        if found.code in (FULL_STOP, QUESTION_MARK) or at == text.end:
            split_clauses(<const Rules*>rules, Text(text.start, at), out)
            text.start = at
    return 0


cdef inline bint is_lone_mark(Text word) noexcept nogil:
    return word.end - word.start == 2 and decode(word.start, word.end).code in (FULL_STOP, COMMA)


cdef int split_clauses(const Rules* rules, Text text, Writer* out) except -1 nogil:
    """Cut after a closing verb and a mark that follows it, unless a conjunction comes next."""
    cdef Text word = first_word(text.start, text.end), following
    cdef int64_t count = 0
    cdef bint closed = False
    while word.start < text.end:
        extend(out, word.start, word.end)
        extend_by_space(out)
        count += 1
        following = first_word(word.end, text.end)
        if not closed and has_word(&rules.closers, word.start, word.end):
            closed = not has_word(&rules.conjunctions, following.start, following.end)
            if is_lone_mark(following):
                word = following
                continue
        if closed or following.start == text.end:
            if count < 2:
                discard(out)
            finish(out)
            count, closed = 0, False
        word = following
    return 0
