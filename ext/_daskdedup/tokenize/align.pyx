"""Finds sentences and words in the texts that they came from."""

import numpy as np

from libc.stdint cimport int64_t, uint8_t

from _daskdedup.common.bounds cimport append_bounds, count_bounds, to_bounds
from _daskdedup.common.buffers cimport Buffer, Strings, release, strings_of
from _daskdedup.common.utf8 cimport Text, first_word, text_at


cdef extern from "<string.h>" nogil:
    const uint8_t* memmem(const void* haystack, size_t size, const void* needle, size_t needle_size)


def sentence_ends(texts, sentences, const int64_t[::1] starts):
    """Where each sentence ends in its text. Text i has `sentences[starts[i]:starts[i + 1]]`.

    As datatrove's `simple_span_tokenize` does, it takes the next copy of each sentence.
    """
    cdef Strings documents = strings_of(texts), pieces = strings_of(sentences), own
    result = np.empty(pieces.count, np.int64)
    cdef int64_t[::1] ends = result
    cdef Text text
    cdef int64_t i
    with nogil:
        for i in range(documents.count):
            text = text_at(&documents, i)
            own = rows(pieces, starts[i], starts[i + 1])
            if own.count == 1:
                ends[starts[i]] = text.end - text.start
            elif own.count and not find_whole(text, own, &ends[starts[i]]):
                find_by_words(text, own, &ends[starts[i]])
    return result


cdef inline const uint8_t* end_of(
    Text needle, const uint8_t* at, const uint8_t* end
) noexcept nogil:
    """Where the next copy of `needle` ends, or NULL."""
    at = memmem(at, end - at, needle.start, needle.end - needle.start)
    return NULL if at == NULL else at + (needle.end - needle.start)


cdef bint find_whole(Text text, Strings sentences, int64_t* ends) noexcept nogil:
    cdef const uint8_t* at = text.start
    cdef int64_t i
    for i in range(sentences.count):
        at = end_of(text_at(&sentences, i), at, text.end)
        if at == NULL:
            return False
        ends[i] = at - text.start
    return True


cdef void find_by_words(Text text, Strings sentences, int64_t* ends) noexcept nogil:
    """Find the sentences word by word, for a splitter that changed their whitespace.

    datatrove raises an error there. If the splitter changed a word too, that sentence takes the
    rest of the text.
    """
    cdef const uint8_t* at = text.start
    cdef Text sentence, word
    cdef int64_t i
    for i in range(sentences.count):
        sentence = text_at(&sentences, i)
        word = first_word(sentence.start, sentence.end)
        while word.start < sentence.end:
            at = end_of(word, at, text.end)
            if at == NULL:
                at = text.end
            word = first_word(word.end, sentence.end)
        ends[i] = at - text.start


def token_bounds(texts, words, const int64_t[::1] starts):
    """spaCy's tokens for these words, as rows of start and end, and each text's first row.

    Text i has `words[starts[i]:starts[i + 1]]`, each with one space added after it.
    """
    cdef Strings documents = strings_of(texts), pieces = strings_of(words)
    result = np.zeros(documents.count + 1, np.int64)
    cdef int64_t[::1] firsts = result
    cdef Buffer bounds = Buffer(NULL, 0, 0)
    cdef int64_t i
    try:
        with nogil:
            for i in range(documents.count):
                align(text_at(&documents, i), rows(pieces, starts[i], starts[i + 1]), &bounds)
                firsts[i + 1] = count_bounds(&bounds)
        return to_bounds(&bounds), result
    finally:
        release(&bounds)


cdef int align(Text text, Strings words, Buffer* bounds) except -1 nogil:
    cdef const uint8_t* at = text.start
    cdef const uint8_t* end
    cdef Text word
    cdef int64_t i
    for i in range(words.count):
        word = text_at(&words, i)
        word.end -= word.end > word.start  # its added space
        end = end_of(word, at, text.end)
        if end == NULL:
            break
        add_gap(bounds, text, at, end - (word.end - word.start))
        add_token(bounds, text, end - (word.end - word.start), end)
        at = end
    return add_gap(bounds, text, at, text.end)


cdef inline int add_gap(
    Buffer* bounds, Text text, const uint8_t* start, const uint8_t* end
) except -1 nogil:
    """As in spaCy, a word owns one space after it, and the rest of a gap is a token."""
    return add_token(bounds, text, start + (text.start < start < end and start[0] == ord(" ")), end)


cdef inline int add_token(
    Buffer* bounds, Text text, const uint8_t* start, const uint8_t* end
) except -1 nogil:
    if start < end:
        append_bounds(bounds, text, Text(start, end))
    return 0


cdef inline Strings rows(Strings strings, int64_t first, int64_t last) noexcept nogil:
    return Strings(strings.data, strings.offsets + first, last - first)
