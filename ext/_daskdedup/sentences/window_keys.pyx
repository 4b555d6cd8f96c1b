"""The key rows of sentence windows."""

import numpy as np

from libc.stdint cimport int64_t, uint64_t

from _daskdedup.common.buffers cimport Strings, strings_of


def window_keys(
    sentences,
    const int64_t[::1] starts,
    int64_t n,
    const uint64_t[::1] hashes,
    const uint64_t[:, ::1] labels,
):
    """A key row `[hash, labels..., window]` for each window of `n` sentences that is not blank.

    Document i has `sentences[starts[i]:starts[i + 1]]`, each of which ends in one space.
    `labels[i]` are the columns to copy into its rows, such as its group and its number. `hashes`
    has a hash for every window, blank or not.
    """
    cdef Strings view = strings_of(sentences)
    if n < 1 or len(starts) != labels.shape[0] + 1:
        raise ValueError("each document needs a label, and a window a sentence")
    result = np.empty((len(hashes), labels.shape[1] + 2), np.uint64)
    cdef uint64_t[:, ::1] out = result
    cdef int64_t document, i, column, seen = 0, kept = 0
    with nogil:
        for document in range(labels.shape[0]):
            for i in range(starts[document], starts[document + 1] - n + 1):
                if i < 0 or i + n > view.count or seen == hashes.shape[0]:
                    raise ValueError("there must be one hash for each window")
                out[kept, 0] = hashes[seen]
                for column in range(labels.shape[1]):
                    out[kept, 1 + column] = labels[document, column]
                out[kept, 1 + labels.shape[1]] = i - starts[document]
                seen += 1
                # The sentences are stripped, so a blank window is just the spaces after them.
                kept += view.offsets[i + n] - view.offsets[i] > n
    return result[:kept]
