"""Each document's set of shingles, and the exact similarity of two."""

import numpy as np

from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcmp

from _daskdedup.common.buffers cimport Buffer, release
from _daskdedup.sketches.lists cimport compare_pairs
from _daskdedup.sketches.ragged cimport Ragged, Run, ragged_of, read_run, total_size
from _daskdedup.sketches.similarity cimport similarity
from _daskdedup.sketches.sorting cimport sort_distinct


cdef enum:
    STRIDE = 32  # the steps between two tests of whether the threshold can still be reached


def distinct(shingles, starts):
    """Each document's shingles in ascending order and without repeats, and where they start."""
    cdef Ragged documents = ragged_of(shingles, starts)
    sets = np.empty(total_size(&documents, 0), np.uint64)
    set_starts = np.zeros(len(starts), np.int64)
    cdef uint64_t[::1] out = sets
    cdef int64_t[::1] bounds = set_starts
    cdef Buffer scratch = Buffer(NULL, 0, 0)
    cdef int64_t document, done = 0
    cdef Run run
    try:
        with nogil:
            for document in range(documents.count):
                read_run(&documents, document, &run)
                if run.size:
                    done += sort_distinct(run, &out[done], &scratch)
                bounds[document + 1] = done
        return sets[:done], set_starts
    finally:
        release(&scratch)


cdef double compare(Run left, Run right, double threshold) except? -1 nogil:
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


def jaccard(left, right, double threshold=0):
    """The similarity of each set in the `Lists` on the left to its counterpart on the right.

    The sets are as `distinct` gives them. The comparison of a pair stops as soon as it cannot reach
    `threshold`, and then gives some value below that. So its steps are at most the size of the
    smaller set, divided by `threshold`.
    """
    return compare_pairs(left, right, compare, threshold)
