"""The ends of Thai sentences as PyThaiNLP's crfcut finds them, by a CRF over five tokens."""

import numpy as np

from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.string cimport memchr, memset

from _daskdedup.common.buffers cimport Buffer, Strings, append, release, strings_of
from _daskdedup.common.utf8 cimport Text, strip, text_at
from _daskdedup.tokenize.hash_table cimport (
    Entry, Table, close_table, fill_table, look_up, values_of
)
from _daskdedup.tokenize.viterbi cimport Scores, add, advance, last_label


cdef enum:
    REACH = 2  # the tokens in the window on each side of the middle one
    WINDOW = 2 * REACH + 1
    LONGEST = 3  # the tokens in the longest n-gram
    KINDS = 2  # of listed words: those that often end a sentence, and those that often start one

# The length of each n-gram in the window, and its start relative to the token.
NGRAMS = [(n, start - REACH) for n in range(1, LONGEST + 1) for start in range(WINDOW + 1 - n)]


cdef struct Token:
    # The number of each n-gram that starts with this token, or 0 if it is unknown.
    int32_t ngrams[LONGEST]
    int32_t kinds  # a bit for each kind of listed word that the token is


cdef class Tagger:
    cdef Table numbers, kinds
    cdef const double[:, :, ::1] ngram_weights
    cdef const double[:, :, :, ::1] kind_weights
    cdef const double[:, ::1] bias, transitions
    cdef int last

    def __init__(self, ngrams, ngram_weights, kinds, kind_weights, bias, transitions, int last):
        """`ngrams` are tokens joined by "|", and numbered from 1. `kinds` are two sets of tokens.

        `ngram_weights` has the axes (n-gram's number, place in NGRAMS, label). `kind_weights` has
        the axes (place in NGRAMS, kind, bits, label), where bit i says whether token i of the
        n-gram is of that kind. `last` is the label of a sentence's last token.
        """
        fill_table(&self.numbers, {ngram.encode(): [i] for i, ngram in enumerate(ngrams, 1)})
        bits = {word: (word in kinds[0]) | (word in kinds[1]) << 1 for word in kinds[0] | kinds[1]}
        fill_table(&self.kinds, {word.encode(): [value] for word, value in bits.items()})
        self.ngram_weights, self.kind_weights = ngram_weights, kind_weights
        self.bias, self.transitions, self.last = bias, transitions, last

    def __dealloc__(self):
        close_table(&self.numbers)
        close_table(&self.kinds)

    def ends(self, tokens, const int64_t[::1] starts):
        """Whether each token ends a sentence. Text i has `tokens[starts[i]:starts[i + 1]]`."""
        cdef Strings view = strings_of(tokens), own
        result = np.zeros(view.count, np.uint8)
        cdef uint8_t[::1] ends = result
        cdef Buffer key = Buffer(NULL, 0, 0)
        cdef int64_t i
        try:
            with nogil:
                for i in range(starts.shape[0] - 1):
                    own = Strings(view.data, view.offsets + starts[i], starts[i + 1] - starts[i])
                    if own.count:
                        self.tag(&own, &key, &ends[starts[i]])
        finally:
            release(&key)
        return result.view(np.bool_)

    cdef int tag(self, const Strings* tokens, Buffer* key, uint8_t* ends) except -1 nogil:
        cdef Token window[WINDOW]
        cdef const Scores* transitions = <const Scores*>&self.transitions[0, 0]
        cdef Scores paths = Scores(0, 0)
        cdef int64_t i
        cdef int j, label
        memset(window, 0, sizeof(window))
        for i in range(-2 * REACH, tokens.count):
            for j in range(WINDOW - 1):
                window[j] = window[j + 1]
            self.describe(tokens, i + REACH, key, &window[WINDOW - 1])
            if i == 0:
                paths = self.score(window)
            elif i > 0:
                ends[i] = advance(&paths, transitions, self.score(window))

        label = last_label(paths)
        for i in range(tokens.count - 1, -1, -1):
            ends[i], label = label == self.last or is_terminal(tokens, i), ends[i] >> label & 1
        ends[tokens.count - 1] = True
        return 0

    cdef int describe(
        self, const Strings* tokens, int64_t i, Buffer* key, Token* out
    ) except -1 nogil:
        cdef Text token, ngram
        cdef int n
        out.kinds = value_of(&self.kinds, padded(tokens, i))
        key.size = 0
        for n in range(LONGEST):
            token = padded(tokens, i + n)
            append(key, b"|", n > 0)
            append(key, token.start, min(token.end - token.start, self.numbers.longest + 1))
            # CRFsuite reads an attribute as a C string.
            ngram = Text(key.data, <const uint8_t*>memchr(key.data, 0, key.size))
            ngram.end = ngram.end or key.data + key.size
            out.ngrams[n] = value_of(&self.numbers, ngram)
        return 0

    cdef Scores score(self, const Token* window) noexcept nogil:
        """The weights of the middle token, summed in crfcut's order."""
        cdef Scores total = Scores(self.bias[0, 0], self.bias[0, 1])
        cdef int place = 0, n, start, kind, bits, j
        for n in range(LONGEST):
            for start in range(WINDOW - n):
                add(&total, <const Scores*>&self.ngram_weights[window[start].ngrams[n], place, 0])
                for kind in range(KINDS):
                    bits = 0
                    for j in range(n + 1):
                        bits |= (window[start + j].kinds >> kind & 1) << j
                    add(&total, <const Scores*>&self.kind_weights[place, kind, bits, 0])
                place += 1
        return total


cdef inline Text padded(const Strings* tokens, int64_t i) noexcept nogil:
    cdef const uint8_t* padding = b"xxpad"
    return text_at(tokens, i) if 0 <= i < tokens.count else Text(padding, padding + 5)


cdef inline int32_t value_of(const Table* table, Text key) noexcept nogil:
    cdef const Entry* entry = look_up(table, key)
    return values_of(entry)[0] if entry else 0


cdef inline bint is_terminal(const Strings* tokens, int64_t i) noexcept nogil:
    cdef Text token = text_at(tokens, i)
    token = strip(token.start, token.end)
    return token.start < token.end and (token.end - 1)[0] in b"!.?"
