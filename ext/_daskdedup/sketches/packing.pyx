"""Packs a `Lists` into one array, and back. A list is stored as its keys, its size and its values.
"""

import numpy as np

from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcpy

from _daskdedup.common.buffers cimport Buffer, append, append_int, release, to_numpy
from _daskdedup.sketches.lists cimport PLACE, runs_of
from _daskdedup.sketches.ragged cimport Run


def pack(lists):
    """Returns the array, and the offset in it of each list, followed by the array's length."""
    cdef const uint64_t[:, :] keys = lists.rows[:, :-PLACE]
    starts = np.zeros(keys.shape[0] + 1, np.int64)
    cdef int64_t[::1] bounds = starts
    cdef Buffer room = Buffer(NULL, 0, 0)
    cdef const Run* runs
    cdef uint64_t[::1] out
    cdef int64_t i, column, width = keys.shape[1]
    try:
        runs = runs_of(lists, &room)
        for i in range(keys.shape[0]):
            bounds[i + 1] = bounds[i] + width + 1 + runs[i].size
        out = packed = np.empty(bounds[keys.shape[0]], np.uint64)
        with nogil:
            for i in range(keys.shape[0]):
                for column in range(width):
                    out[bounds[i] + column] = keys[i, column]
                out[bounds[i] + width] = runs[i].size
                if runs[i].size:
                    memcpy(&out[bounds[i] + width + 1], runs[i].values, 8 * runs[i].size)
        return packed, starts
    finally:
        release(&room)


def unpack(const uint64_t[::1] packed, unsigned int width):
    """The `Lists.rows` for a packed array whose lists have `width` keys. No values are copied."""
    cdef Buffer rows = Buffer(NULL, 0, 0)
    cdef uint64_t size, at = 0, end = packed.shape[0]
    try:
        with nogil:
            while at < end:
                if end - at <= width or packed[at + width] >= end - at - width:
                    raise ValueError("a list does not end within the array")
                size = packed[at + width]
                append(&rows, &packed[at], 8 * width)
                append_int(&rows, 0)
                append_int(&rows, at + width + 1)
                append_int(&rows, size)
                at += width + 1 + size
        return to_numpy(&rows, np.uint64).reshape(-1, width + PLACE)
    finally:
        release(&rows)
