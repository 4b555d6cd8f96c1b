"""Finds each document's matches among the earlier ones of its cell.

A thousand near-copies make half a million pairs, of which the decision needs only a few. So each
document gets a state, and only some are compared with later ones:

- A leader matches no earlier leader, so it is likely to stay.
- A follower matches a leader. It may yet stay, if that leader has a match in another cell.
- A dropped document has a leader and `MOST_MATCHES` matches, so it is all but certain to go.
"""

import numpy as np

from libc.math cimport sqrt
from libc.stdint cimport int16_t, int32_t, int64_t, uint8_t, uint32_t, uint64_t

from _daskdedup.common.buffers cimport Buffer, append, release, to_numpy


cdef enum:
    DROPPED, FOLLOWER, LEADER

cdef enum:
    MOST_MATCHES = 6  # of one document, with leaders and again with followers
    MOST_REFUSALS = 64  # after so many pairs with too many shared words, only copies are sought
    SPAN = 32  # products that are tested together, in a loop that the compiler vectorizes


cdef struct Match:
    int64_t later
    int64_t earlier
    double cosine


cdef inline double dot(const int16_t* a, const int16_t* b, int64_t width) noexcept nogil:
    cdef int32_t total = 0  # no partial sum exceeds the product of the lengths, 2**30
    cdef int64_t i
    for i in range(width):
        total += a[i] * b[i]
    return total


cdef inline double cosine(const int16_t* a, const int16_t* b, int64_t width) noexcept nogil:
    return min(dot(a, b, width) / sqrt(dot(a, a, width) * dot(b, b, width)), 1.0)


cdef inline bint any_reaches(const float* products, int64_t count, float least) noexcept nogil:
    cdef int32_t found = 0
    cdef int64_t i
    for i in range(count):
        found |= products[i] >= least
    return found


cdef double shared_words(const uint32_t* a, const uint32_t* b, int64_t width) noexcept nogil:
    """The Jaccard similarity of two sets, from the least hashes of each. Zeros end a short set."""
    cdef int64_t i = 0, j = 0, both = 0
    while i < width and j < width and a[i] and b[j]:
        both += a[i] == b[j]
        i, j = i + (a[i] <= b[j]), j + (b[j] <= a[i])
    if i < width and j < width:  # one set has ended, so the rest of the other is not shared
        while i < width and a[i]:
            i += 1
        while j < width and b[j]:
            j += 1
    return <double>both / (i + j - both) if i + j else 1.0


def find_matches(
    const float[:, ::1] products,
    const int16_t[:, :] vectors,
    const uint32_t[:, :] words,
    const uint64_t[:] digests,
    uint8_t[::1] states,
    float least_product,
    double threshold,
    double most_shared,
    int64_t window,
):
    """Judge the last documents in order, and set their `states`. A state of 0 means dropped.

    `products` has a row for each of those, with its coarse products with all the documents. The
    other arrays have a row for every document. A pair whose product reaches `least_product` is a
    match if its cosine reaches `threshold`, and if either its digests are equal, or it has no
    `words`, or shares under `most_shared` of them. A document is compared with the `window` latest
    that are not dropped.

    Returns the positions of each match's later and earlier document, and their cosine.
    """
    cdef int64_t total = states.shape[0], first = total - products.shape[0]
    if first < 0 or {products.shape[1], len(vectors), len(words), len(digests)} != {total}:
        raise ValueError("the arrays must describe the same documents")
    if vectors.strides[1] != sizeof(int16_t) or words.size and words.strides[1] != sizeof(uint32_t):
        raise ValueError("each vector and each set of words must be contiguous")
    cdef int64_t later, earlier, span, stop, refusals, oldest = 0, held = first
    cdef int64_t[3] found  # by the state of the earlier document
    cdef const float* row
    cdef Match match
    cdef Buffer out = Buffer(NULL, 0, 0)
    try:
        with nogil:
            for later in range(first, total):
                while held > window:
                    held -= states[oldest] != DROPPED
                    oldest += 1
                row, stop = &products[later - first, 0], oldest
                found[DROPPED], found[FOLLOWER], found[LEADER], refusals = MOST_MATCHES, 0, 0, 0
                while stop < later:
                    span, stop = stop, min(stop + SPAN, later)
                    if not any_reaches(row + span, stop - span, least_product):
                        continue
                    for earlier in range(span, stop):
                        if row[earlier] < least_product or found[states[earlier]] == MOST_MATCHES:
                            continue
                        if words.shape[1] and digests[later] != digests[earlier] and (
                            refusals >= MOST_REFUSALS
                            or shared_words(&words[later, 0], &words[earlier, 0], words.shape[1])
                            >= most_shared
                        ):
                            refusals += 1
                            continue
                        match = Match(
                            later,
                            earlier,
                            cosine(&vectors[later, 0], &vectors[earlier, 0], vectors.shape[1]),
                        )
                        if match.cosine >= threshold:
                            found[states[earlier]] += 1
                            append(&out, &match, sizeof(match))
                if not found[LEADER]:
                    states[later] = LEADER
                elif found[LEADER] + found[FOLLOWER] < MOST_MATCHES:
                    states[later] = FOLLOWER
                else:
                    states[later] = DROPPED
                held += states[later] != DROPPED
        matches = to_numpy(&out, np.int64).reshape(-1, 3)
        return matches[:, 0], matches[:, 1], matches[:, 2].view(np.float64)
    finally:
        release(&out)
