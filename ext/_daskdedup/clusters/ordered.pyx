"""The decision in which nothing chains: a document goes only for a match that stays."""

import numpy as np

from libc.stdint cimport int64_t, uint64_t

from _daskdedup.common.mixing cimport GOLDEN, high_product, scramble


cdef enum:
    LATER, EARLIER, SIMILARITY


cdef inline uint64_t* slot_of(uint64_t* table, uint64_t size, uint64_t document) noexcept nogil:
    """Where a hash set has the document, or else 0. Document 0 is never the later one of a pair."""
    cdef uint64_t slot = high_product(scramble(document * GOLDEN), size)
    while table[slot] and table[slot] != document:
        slot = slot + 1 if slot + 1 < size else 0
    return table + slot


cdef int64_t count_later(const uint64_t[:, ::1] pairs) except -1 nogil:
    cdef int64_t i, count = 0
    cdef uint64_t previous = 0
    for i in range(pairs.shape[0]):
        if pairs[i, LATER] < previous or pairs[i, LATER] <= pairs[i, EARLIER]:
            raise ValueError("pairs must be sorted, and each must start with its later document")
        count += pairs[i, LATER] != previous
        previous = pairs[i, LATER]
    return count


def keep_in_order(const uint64_t[:, ::1] pairs):
    """`[removed, survivor, similarity]` from sorted matches `[later, earlier, similarity]`.

    In ascending order, a document is removed if it matches one that is kept. Its survivor is the
    most similar such, and the earliest of equals. A similarity is the bits of a float64, which
    order as the numbers do, since none is negative.
    """
    if pairs.shape[1] != 3:
        raise ValueError("a pair has three columns")
    cdef int64_t candidates, best, i = 0, done = 0
    with nogil:
        candidates = count_later(pairs)
    verdicts = np.empty((candidates, 3), np.uint64)
    cdef uint64_t[:, ::1] out = verdicts
    cdef uint64_t later, size = candidates + candidates // 2 + 1
    cdef uint64_t[::1] removed = np.zeros(size, np.uint64)
    with nogil:
        while i < pairs.shape[0]:
            later, best = pairs[i, LATER], -1
            while i < pairs.shape[0] and pairs[i, LATER] == later:
                if best < 0 or pairs[i, SIMILARITY] > pairs[best, SIMILARITY]:
                    if not slot_of(&removed[0], size, pairs[i, EARLIER])[0]:
                        best = i
                i += 1
            if best >= 0:
                slot_of(&removed[0], size, later)[0] = later
                out[done, LATER] = later
                out[done, EARLIER] = pairs[best, EARLIER]
                out[done, SIMILARITY] = pairs[best, SIMILARITY]
                done += 1
    return verdicts[:done]
