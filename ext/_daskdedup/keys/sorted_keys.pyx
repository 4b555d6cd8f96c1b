"""Sorted tables of keys: finding keys in one, and merging two."""

import numpy as np

from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcpy


cdef enum:
    LANES = 8  # searches that advance in step, so that their waits for memory overlap


cdef inline int compare(const uint64_t* a, const uint64_t* b, int64_t words) noexcept nogil:
    cdef int64_t i
    for i in range(words):
        if a[i] != b[i]:
            return -1 if a[i] < b[i] else 1
    return 0


cdef int64_t search(const uint64_t[:, ::1] table, int64_t low, const uint64_t* key, int64_t words) noexcept nogil:
    """The row that has `key`, from `low` on, or -1."""
    cdef int64_t middle = low, high = table.shape[0]
    cdef int order
    while low < high:
        order = compare(&table[middle, 0], key, words)
        if order == 0:
            return middle
        if order < 0:
            low = middle + 1
        else:
            high = middle
        middle = (low + high) // 2
    return -1


def look_up(const uint64_t[:, ::1] table, const uint64_t[:, ::1] keys, int64_t words):
    """For each key, the index of a row of the sorted `table` that has it, or -1.

    Only the first `words` columns are compared. Both matrices are C-contiguous.
    """
    if not 1 <= words <= min(table.shape[1], keys.shape[1]):
        raise ValueError(f"cannot compare {words} columns")
    result = np.full(keys.shape[0], -1, np.int64)
    if not table.shape[0]:
        return result
    cdef int64_t[::1] out = result
    cdef int64_t[LANES] low
    cdef uint64_t[LANES] wanted
    cdef int64_t block, first, lane, size, half, last = keys.shape[0] - 1
    with nogil:
        for block in range((keys.shape[0] + LANES - 1) // LANES):
            first = block * LANES
            for lane in range(LANES):
                low[lane], wanted[lane] = 0, keys[min(first + lane, last), 0]
            # The first column of a hash nearly always decides, and is searched without branches.
            size = table.shape[0]
            while size > 1:
                half = size // 2
                for lane in range(LANES):
                    low[lane] += half * (table[low[lane] + half - 1, 0] < wanted[lane])
                size -= half
            for lane in range(min(<int64_t>LANES, keys.shape[0] - first)):
                if table[low[lane], 0] == wanted[lane]:
                    out[first + lane] = search(table, low[lane], &keys[first + lane, 0], words)
    return result


def merge(const uint64_t[:, ::1] left, const uint64_t[:, ::1] right):
    """One sorted table with the rows of two sorted tables."""
    cdef int64_t i = 0, j = 0, at, words = left.shape[1]
    if words != right.shape[1]:
        raise ValueError(f"cannot merge rows of {words} and {right.shape[1]} columns")
    result = np.empty((left.shape[0] + right.shape[0], words), np.uint64)
    cdef uint64_t[:, ::1] out = result
    with nogil:
        for at in range(out.shape[0]):
            if j == right.shape[0] or i < left.shape[0] and compare(&left[i, 0], &right[j, 0], words) < 0:
                memcpy(&out[at, 0], &left[i, 0], words * sizeof(uint64_t))
                i += 1
            else:
                memcpy(&out[at, 0], &right[j, 0], words * sizeof(uint64_t))
                j += 1
    return result
