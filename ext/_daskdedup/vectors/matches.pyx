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
    MOST_REFUSALS = 64  # after the guards have refused so many pairs, only copies are sought
    SPAN = 32  # products that are tested together, in a loop that the compiler vectorizes
    WORD_HASHES = 128
    ORDER_HASHES = 64


cdef struct Guard:  # of one part of a text. It is `GUARD` of `daskdedup.methods.semantic.guards`
    uint64_t wording
    uint32_t opposites[2]
    uint32_t orders[ORDER_HASHES]
    uint32_t words[WORD_HASHES]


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


cdef inline double least_cosine(
    const int16_t* a, const int16_t* b, int64_t parts, int64_t width
) noexcept nogil:
    """The least cosine of two documents' parts. It is 0 if a part is empty in only one of them."""
    cdef double least = 1, first, second
    cdef int64_t _
    for _ in range(parts):
        first, second = dot(a, a, width), dot(b, b, width)
        if first and second:
            least = min(least, dot(a, b, width) / sqrt(first * second))
        elif first or second:
            return 0
        a, b = a + width, b + width
    return least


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


cdef bint any_reversed(const uint32_t* a, const uint32_t* b) noexcept nogil:
    """Whether a hash of `a` differs from one of `b` in its last bit alone. Zeros end a set."""
    cdef int64_t i = 0, j = 0
    while i < ORDER_HASHES and j < ORDER_HASHES and a[i] and b[j]:
        if a[i] ^ b[j] == 1:
            return True
        i, j = i + (a[i] <= b[j]), j + (b[j] <= a[i])
    return False


cdef inline bint are_copies(const Guard* a, const Guard* b, int64_t parts) noexcept nogil:
    cdef int64_t i
    for i in range(parts):
        if a[i].wording != b[i].wording:
            return False
    return True


cdef bint refuses(const Guard* a, const Guard* b, int64_t parts, double most_shared) noexcept nogil:
    """Whether a guard keeps any part from its counterpart."""
    cdef int64_t i
    for i in range(parts):
        if a[i].wording == b[i].wording:
            continue
        if a[i].opposites[0] & b[i].opposites[1] or a[i].opposites[1] & b[i].opposites[0]:
            return True
        if most_shared < 1 and (
            any_reversed(a[i].orders, b[i].orders)
            or shared_words(a[i].words, b[i].words, WORD_HASHES) >= most_shared
        ):
            return True
    return False


def find_matches(
    const float[:, ::1] products,
    const int16_t[:, :] vectors,
    const uint64_t[:, :] guards,
    uint8_t[::1] states,
    float least_product,
    double threshold,
    double most_shared,
    int64_t window,
):
    """Judge the last documents in order, and set their `states`. A state of 0 means dropped.

    `products` has a row for each of those, with its coarse products with all the documents. The
    other arrays have a row for every document. That of `guards` has a `Guard` for each part of a
    text, and that of `vectors` the parts' vectors one after another. Without guards it is one part.

    A pair whose product reaches `least_product` is a match if the cosine of each part reaches
    `threshold`, and no guard refuses it. If `most_shared` is 1, texts may share any words in any
    order. A document is compared with the `window` latest that are not dropped.

    Returns the positions of each match's later and earlier document, and their least cosine.
    """
    cdef int64_t total = states.shape[0], first = total - products.shape[0]
    if first < 0 or {products.shape[1], len(vectors), len(guards)} != {total}:
        raise ValueError("the arrays must describe the same documents")
    if vectors.strides[1] != sizeof(int16_t) or guards.size and guards.strides[1] != 8:
        raise ValueError("each document's vectors and guards must be contiguous")
    cdef int64_t guarded = 8 * guards.shape[1] // sizeof(Guard), parts = max(guarded, 1)
    cdef int64_t width = vectors.shape[1] // parts
    if guarded * sizeof(Guard) != 8 * guards.shape[1] or parts * width != vectors.shape[1]:
        raise ValueError("each part must have one guard and one vector")
    cdef const Guard* ours = NULL
    cdef const Guard* theirs = NULL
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
                        if guarded:
                            ours = <const Guard*>&guards[later, 0]
                            theirs = <const Guard*>&guards[earlier, 0]
                        if refusals >= MOST_REFUSALS and not are_copies(ours, theirs, guarded):
                            continue
                        match = Match(
                            later,
                            earlier,
                            least_cosine(&vectors[later, 0], &vectors[earlier, 0], parts, width),
                        )
                        if match.cosine < threshold:
                            continue
                        if refuses(ours, theirs, guarded, most_shared):
                            refusals += 1
                        else:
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
