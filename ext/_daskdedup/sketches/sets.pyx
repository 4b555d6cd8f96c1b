"""Each document's set of shingles, and the exact similarity of two."""

import numpy as np

from libc.stdint cimport int64_t, uint64_t

from _daskdedup.common.buffers cimport Buffer, append, release, to_numpy
from _daskdedup.sketches.lists cimport compare_pairs, runs_of
from _daskdedup.sketches.merging cimport compare_sets
from _daskdedup.sketches.parts cimport count_lists, whole_of
from _daskdedup.sketches.ragged cimport Ragged, Run, ragged_of, read_run, total_size
from _daskdedup.sketches.sorting cimport sort_distinct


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


def jaccard(left, right, double threshold=0):
    """The similarity of each set in the `Lists` on the left to its counterpart on the right.

    The sets are as `distinct` gives them, or in parts. The comparison of a pair stops as soon as it
    cannot reach `threshold`, and then gives some value below that. So its steps are at most the size
    of the smaller set, divided by `threshold`.
    """
    return compare_pairs(left, right, compare_sets, threshold)


def whole_sets(features):
    """From the `Lists` that `jaccard` takes, the set of each whole text, and where each starts."""
    starts = np.zeros(len(features) + 1, np.int64)
    cdef int64_t[::1] bounds = starts
    cdef Buffer room = Buffer(NULL, 0, 0), sets = Buffer(NULL, 0, 0)
    cdef const Run* runs
    cdef Run whole
    cdef int64_t i
    try:
        runs = runs_of(features, &room)
        with nogil:
            for i in range(bounds.shape[0] - 1):
                whole = whole_of(runs[i], count_lists(runs[i]))
                append(&sets, whole.values, whole.size * sizeof(uint64_t))
                bounds[i + 1] = bounds[i] + whole.size
        return to_numpy(&sets, np.uint64), starts
    finally:
        release(&room)
        release(&sets)
