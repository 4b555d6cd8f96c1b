"""The exact similarity of two sets of shingles."""

from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcmp

from _daskdedup.sketches.ragged cimport Run
from _daskdedup.sketches.similarity cimport similarity


cdef enum:
    STRIDE = 32  # the steps between two tests of whether the threshold can still be reached


cdef inline double compare_sets(Run left, Run right, double threshold) except? -1 nogil:
    """The Jaccard similarity of two sorted sets, or a bound on it that is below `threshold`.

    A step of a merge has to wait for the one before it, so two merges run at once, one from each
    end.
    """
    cdef const uint64_t* a = left.values
    cdef const uint64_t* b = right.values
    cdef int64_t a_low = 0, a_high = left.size - 1, b_low = 0, b_high = right.size - 1
    cdef int64_t shared = 0, sizes = left.size + right.size, open, _
    cdef uint64_t x, y
    if left.size == right.size > 0 and memcmp(a, b, left.size * sizeof(uint64_t)) == 0:
        return 1
    while True:
        open = min(a_high - a_low, b_high - b_low) + 1
        if open == 0 or similarity(shared + open, sizes) < threshold:
            return similarity(shared + open, sizes)
        for _ in range(min(open // 2, STRIDE)):
            x, y = a[a_high], b[b_high]
            shared += x == y
            a_high -= x >= y
            b_high -= y >= x
            x, y = a[a_low], b[b_low]
            shared += x == y
            a_low += x <= y
            b_low += y <= x
        if open == 1:
            x, y = a[a_low], b[b_low]
            shared += x == y
            a_low += x <= y
            b_low += y <= x
