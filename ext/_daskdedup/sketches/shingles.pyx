"""Shingles from the hashes of words."""

import numpy as np

from libc.stdint cimport int64_t, uint64_t

from _daskdedup.common.mixing cimport GOLDEN, scramble
from _daskdedup.sketches.ragged cimport Ragged, Run, ragged_of, read_run, total_size


def shingle(word_hashes, starts, int64_t n):
    """A hash of each `n` consecutive words of a document, and where each document's hashes start.

    The words are the coefficients of a polynomial, which rolls along at the same cost for any `n`.
    """
    if n < 1:
        raise ValueError("a shingle has at least one word")
    cdef Ragged documents = ragged_of(word_hashes, starts)
    shingles = np.empty(total_size(&documents, n - 1), np.uint64)
    shingle_starts = np.zeros(len(starts), np.int64)
    cdef uint64_t[::1] out = shingles
    cdef int64_t[::1] bounds = shingle_starts
    cdef uint64_t rolling, change, first_weight = pow(<object>GOLDEN, <object>n, 1 << 64)
    cdef int64_t document, i, done = 0
    cdef Run words
    with nogil:
        for document in range(documents.count):
            read_run(&documents, document, &words)
            if words.size >= n:
                rolling = 0
                for i in range(n):
                    rolling = rolling * GOLDEN + words.values[i]
                out[done] = scramble(rolling)
                done += 1
                for i in range(n, words.size):
                    change = words.values[i] - words.values[i - n] * first_weight
                    rolling = rolling * GOLDEN + change
                    out[done] = scramble(rolling)
                    done += 1
            bounds[document + 1] = done
    return shingles, shingle_starts
