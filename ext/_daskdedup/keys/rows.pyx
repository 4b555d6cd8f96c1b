"""Sorting the rows of a uint64 matrix, and finding the runs of equal keys in them.

The sort is a radix sort from the most significant digit. Each pass spreads a range of rows over
the span that its keys really cover, so skewed, narrow and equal keys cost no empty passes. A pass
settles at least five bits, which bounds the time by the size of the matrix.
"""

import numpy as np

from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.string cimport memcpy, memset

from _daskdedup.common.buffers cimport Buffer, append, release


cdef extern from * nogil:
    int __builtin_clzll(unsigned long long)
    void __builtin_prefetch(const void*)


cdef enum:
    FEW = 24  # so many rows are sorted by insertion
    DIGIT_BITS = 11
    LOOKAHEAD = 16


cdef struct Entry:
    uint64_t key  # a copy of the column that is being compared
    const uint64_t* row


cdef struct Range:
    # These entries agree before `column`, and their keys hold that column.
    Entry* entries
    int64_t count
    int64_t column


cdef inline bint precedes(Entry a, Entry b, int64_t column, int64_t width) noexcept nogil:
    if a.key != b.key:
        return a.key < b.key
    for column in range(column + 1, width):
        if a.row[column] != b.row[column]:
            return a.row[column] < b.row[column]
    return False


cdef inline void insertion_sort(Range part, int64_t width) noexcept nogil:
    cdef int64_t i, at
    cdef Entry entry
    for i in range(1, part.count):
        entry, at = part.entries[i], i
        while at and precedes(entry, part.entries[at - 1], part.column, width):
            part.entries[at] = part.entries[at - 1]
            at -= 1
        part.entries[at] = entry


cdef int split(Range part, int64_t width, Entry* scratch, Buffer* pending) except -1 nogil:
    """Order `part` by one digit, and add to `pending` the long ranges that this leaves unsorted."""
    cdef Entry* entries = part.entries
    cdef uint64_t least = entries[0].key, most = least
    cdef int64_t i
    for i in range(part.count):
        least, most = min(least, entries[i].key), max(most, entries[i].key)
    if least == most:
        part.column += 1
        if part.column == width:
            return 0
        for i in range(part.count):
            entries[i].key = entries[i].row[part.column]
        return append(pending, &part, sizeof(part))

    cdef int bits = min(64 - __builtin_clzll(part.count), <int>DIGIT_BITS)
    cdef int shift = max(64 - __builtin_clzll(most - least) - bits, 0)
    cdef int64_t digit, digits = ((most - least) >> shift) + 1
    cdef int64_t[(1 << DIGIT_BITS) + 1] places
    memset(places, 0, (digits + 1) * sizeof(int64_t))
    for i in range(part.count):
        places[((entries[i].key - least) >> shift) + 1] += 1
    for digit in range(digits):
        places[digit + 1] += places[digit]
    for i in range(part.count):
        digit = (entries[i].key - least) >> shift
        scratch[places[digit]] = entries[i]
        places[digit] += 1
    memcpy(entries, scratch, part.count * sizeof(Entry))

    for digit in range(digits):
        part.count = entries + places[digit] - part.entries
        if part.count > FEW:
            append(pending, &part, sizeof(part))
        else:
            insertion_sort(part, width)
        part.entries += part.count
    return 0


cdef int sort_entries(Range part, int64_t width, Entry* scratch) except -1 nogil:
    cdef Buffer pending = Buffer(NULL, 0, 0)  # wide rows would overflow the call stack
    try:
        append(&pending, &part, sizeof(part))
        while pending.size:
            pending.size -= sizeof(part)
            split((<Range*>(pending.data + pending.size))[0], width, scratch, &pending)
    finally:
        release(&pending)
    return 0


def sort_rows(rows):
    """A C-contiguous copy of a matrix, with its rows in lexicographic order."""
    cdef const uint64_t[:, ::1] source = np.ascontiguousarray(rows)
    cdef int64_t i, count = source.shape[0], width = source.shape[1]
    if count < 2 or width < 2:
        return np.ascontiguousarray(np.sort(rows, axis=0))

    result = np.empty((count, width), np.uint64)
    cdef uint64_t[:, ::1] out = result
    cdef uint8_t[::1] memory = np.empty(count * sizeof(Entry), np.uint8)
    cdef Entry* entries = <Entry*>&memory[0]
    with nogil:
        for i in range(count):
            entries[i] = Entry(source[i, 0], &source[i, 0])
        # Two columns are as wide as an entry, so the result can serve as scratch space.
        sort_entries(Range(entries, count, 0), width, <Entry*>&out[0, 0])
        for i in range(count):
            __builtin_prefetch(entries[min(i + LOOKAHEAD, count - 1)].row)
            memcpy(&out[i, 0], entries[i].row, width * sizeof(uint64_t))
    return result


def run_starts(const uint64_t[:, :] rows, int64_t words):
    """True for each row whose first `words` columns differ from those of the row before."""
    if not 0 <= words <= rows.shape[1]:
        raise ValueError(f"cannot compare {words} of {rows.shape[1]} columns")
    result = np.ones(rows.shape[0], np.bool_)
    cdef uint8_t[::1] out = result.view(np.uint8)
    cdef int64_t i, column
    with nogil:
        for i in range(1, rows.shape[0]):
            column = 0
            while column < words and rows[i, column] == rows[i - 1, column]:
                column += 1
            out[i] = column < words
    return result
