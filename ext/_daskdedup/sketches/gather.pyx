"""Rows of an Arrow column of sets, each copied once.

Arrow's own `take` would first join the chunks, and then move the values one by one.
"""

import numpy as np
import pyarrow as pa

from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcpy

from _daskdedup.common.buffers cimport Buffer, append, release
from _daskdedup.sketches.ragged cimport Ragged, Run, ragged_of, read_run


def take_lists(lists, const int64_t[::1] rows):
    """`lists.take(rows)`, for a chunked array of `large_list<uint64>` without nulls."""
    chunks = [(each.values.to_numpy(), each.offsets.to_numpy()) for each in lists.chunks if each]
    starts = np.zeros(len(rows) + 1, np.int64)
    cdef int64_t[::1] bounds = starts
    cdef Buffer listed = Buffer(NULL, 0, 0)
    cdef Ragged chunk
    cdef Run run
    cdef const Run* runs
    cdef uint64_t[::1] out
    cdef int64_t i, count = len(lists)
    try:
        for values, offsets in chunks:
            chunk = ragged_of(values, offsets)
            for i in range(chunk.count):
                read_run(&chunk, i, &run)
                append(&listed, &run, sizeof(Run))
        runs = <const Run*>listed.data
        with nogil:
            for i in range(rows.shape[0]):
                if not 0 <= rows[i] < count:
                    raise IndexError("a row names no list")
                bounds[i + 1] = bounds[i] + runs[rows[i]].size
        out = taken = np.frombuffer(pa.allocate_buffer(8 * starts[len(rows)]), np.uint64)
        with nogil:
            for i in range(rows.shape[0]):
                run = runs[rows[i]]
                if run.size:
                    memcpy(&out[bounds[i]], run.values, run.size * sizeof(uint64_t))
        return pa.LargeListArray.from_arrays(starts, taken, lists.type)
    finally:
        release(&listed)
