"""Reads a `daskdedup.methods.core.lists.Lists`, whose lists lie scattered over several arrays."""

from libc.stdint cimport int64_t, uint64_t

from _daskdedup.common.buffers cimport Buffer, append, release
from _daskdedup.sketches.parts cimport Compare, compare_rows
from _daskdedup.sketches.ragged cimport Run, run_of


cdef enum:
    PLACE = 3  # the last columns of a row: the number of an array, a start there, and a size


cdef inline const Run* runs_of(lists, Buffer* room) except NULL:
    """An array with a Run for each list, in `room`.

    The caller keeps `lists` alive, and releases `room`.
    """
    cdef const uint64_t[:, :] places = lists.rows[:, -PLACE:]
    cdef uint64_t array, start, size, arrays = len(lists.arrays)
    cdef Run run = Run(NULL, 0)
    cdef int64_t i
    if places.shape[1] != PLACE:
        raise ValueError("a row lacks the place of its list")
    for values in lists.arrays:
        run = run_of(values)
        append(room, &run, sizeof(Run))
    with nogil:
        append(room, &run, sizeof(Run))  # so that the result is not NULL, even without any list
        for i in range(places.shape[0]):
            array, start, size = places[i, 0], places[i, 1], places[i, 2]
            if array >= arrays:
                raise IndexError("a list names no array")
            run = (<const Run*>room.data)[array]
            if start > <uint64_t>run.size or size > <uint64_t>run.size - start:
                raise IndexError("a list does not lie within its array")
            run = Run(run.values + start, size)
            append(room, &run, sizeof(Run))
    return <const Run*>room.data + arrays + 1


cdef inline object compare_pairs(left, right, Compare compare, double threshold):
    """The similarity of each row on the left and its counterpart. `compare` measures one part."""
    import numpy as np

    if len(left) != len(right):
        raise ValueError("a pair needs a list on each side")
    result = np.empty(len(left), np.float64)
    cdef double[::1] out = result
    cdef Buffer left_room = Buffer(NULL, 0, 0), right_room = Buffer(NULL, 0, 0)
    cdef const Run* lefts
    cdef const Run* rights
    cdef int64_t i
    try:
        lefts, rights = runs_of(left, &left_room), runs_of(right, &right_room)
        with nogil:
            for i in range(out.shape[0]):
                out[i] = compare_rows(lefts[i], rights[i], compare, threshold)
        return result
    finally:
        release(&left_room)
        release(&right_room)
