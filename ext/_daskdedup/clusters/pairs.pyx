"""Pairs of documents that share a key."""

import numpy as np

from libc.stdint cimport UINT64_MAX, int64_t, uint8_t, uint64_t

from _daskdedup.common.buffers cimport Buffer, append, release, to_numpy


def pair_neighbours(
    const uint64_t[:, :] keys, int64_t words, const uint8_t[:] indexed, bint index_only
):
    """Pair the document of each sorted key row with that of the row before, if the keys are equal.

    A key is the first `words` columns, and the document is the next. Returns rows
    `[earlier, document]`. `indexed` marks the rows whose key is in an index: the first document of
    such a key is paired with 2**64 - 1. With `index_only`, only marked rows give pairs.
    """
    if not 0 <= words < keys.shape[1] or indexed is not None and len(indexed) != keys.shape[0]:
        raise ValueError("each key needs a document, and with an index a mark")
    cdef bint has_index = indexed is not None, repeats
    cdef Buffer out = Buffer(NULL, 0, 0)
    cdef uint64_t[2] pair
    cdef int64_t i, column
    try:
        with nogil:
            for i in range(keys.shape[0]):
                column = 0
                while i and column < words and keys[i, column] == keys[i - 1, column]:
                    column += 1
                repeats = i and column == words
                if repeats and not index_only or has_index and indexed[i]:
                    pair[0] = keys[i - 1, words] if repeats else UINT64_MAX
                    pair[1] = keys[i, words]
                    append(&out, pair, sizeof(pair))
        return to_numpy(&out, np.uint64).reshape(-1, 2)
    finally:
        release(&out)
