"""Sentences from the tokens of any segmenter."""

import numpy as np

from libc.stdint cimport int64_t, uint8_t

from _daskdedup.common.buffers cimport (
    Buffer, Strings, append, append_int, release, strings_of, to_numpy, to_strings
)
from _daskdedup.common.utf8 cimport Text, strip, text_at
from _daskdedup.sentences.sentencizer cimport Sentencizer, feed


def find_ends(
    texts, const int64_t[:, ::1] tokens, const int64_t[::1] firsts, const uint8_t[::1] marks
):
    """The byte at which each sentence ends in its text, and the index of each text's first one.

    Text i has `tokens[firsts[i]:firsts[i + 1]]`, which are rows of start and end.
    """
    cdef Strings view = strings_of(texts)
    result = np.zeros(view.count + 1, np.int64)
    cdef int64_t[::1] starts = result
    cdef Buffer ends = Buffer(NULL, 0, 0)
    cdef Sentencizer sentencizer
    cdef Text text
    cdef int64_t i, j
    check_rows(firsts, view.count, tokens.shape[0])
    try:
        with nogil:
            for i in range(view.count):
                text = text_at(&view, i)
                sentencizer = Sentencizer(&marks[0], &ends, text.start, text.start, False)
                for j in range(firsts[i], firsts[i + 1]):
                    feed(&sentencizer, part(text, tokens[j, 0], tokens[j, 1]))
                if firsts[i] < firsts[i + 1]:
                    append_int(&ends, sentencizer.last - text.start)
                starts[i + 1] = ends.size // sizeof(int64_t)
        return to_numpy(&ends, np.int64), result
    finally:
        release(&ends)


def stripped(texts, const int64_t[::1] ends, const int64_t[::1] firsts):
    """The stripped sentences that are not empty, and the index of each text's first one.

    The sentences of text i end at `ends[firsts[i]:firsts[i + 1]]`.
    """
    cdef Strings view = strings_of(texts)
    result = np.zeros(view.count + 1, np.int64)
    cdef int64_t[::1] starts = result
    cdef Buffer data = Buffer(NULL, 0, 0), offsets = Buffer(NULL, 0, 0)
    cdef Text sentence
    cdef int64_t i, j
    check_rows(firsts, view.count, ends.shape[0])
    try:
        with nogil:
            append_int(&offsets, 0)
            for i in range(view.count):
                for j in range(firsts[i], firsts[i + 1]):
                    sentence = part(text_at(&view, i), ends[j - 1] if j > firsts[i] else 0, ends[j])
                    sentence = strip(sentence.start, sentence.end)
                    if sentence.start < sentence.end:
                        append(&data, sentence.start, sentence.end - sentence.start)
                        append_int(&offsets, data.size)
                starts[i + 1] = offsets.size // sizeof(int64_t) - 1
        return to_strings(&data, &offsets), result
    finally:
        release(&data)
        release(&offsets)


cdef check_rows(const int64_t[::1] firsts, int64_t documents, int64_t rows):
    if firsts.shape[0] != documents + 1 or np.diff(firsts, prepend=0, append=rows).min() < 0:
        raise ValueError("the rows do not belong to these texts")


cdef inline Text part(Text text, int64_t start, int64_t end) noexcept nogil:
    end = max(0, min(end, text.end - text.start))
    return Text(text.start + max(0, min(start, end)), text.start + end)
