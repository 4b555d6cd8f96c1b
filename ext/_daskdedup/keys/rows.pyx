"""Sorts the rows of a uint64 matrix, and finds the runs of equal keys in them.

The sort is a radix sort from the most significant digit. Each pass takes its digits from the
interval between the least and the greatest key of its range, so skewed, narrow and equal keys cost
no useless passes. A pass settles at least five bits, which keeps the time linear in the size of the
matrix. The last pass has more digit values than rows, so it leaves little for the insertion sort
that follows.
"""

import numpy as np

from libc.stdint cimport int64_t, uint8_t, uint64_t, uintptr_t
from libc.string cimport memcpy, memset

from _daskdedup.common.buffers cimport Buffer, append, release
from _daskdedup.common.builtins cimport leading_zeros, prefetch


cdef enum:
    FEW = 24  # a range of up to this many rows is sorted by insertion
    DIGIT_BITS = 10  # the most bits in a digit, for a range that is larger than the CPU's cache
    # A range of under 2**12 rows is finished in one pass, with up to this many bits.
    CACHED_BITS = 13
    LOOKAHEAD = 16


cdef struct Entry:
    uint64_t key  # a copy of the column that is being compared
    uint64_t rest  # in a matrix of two columns the other column, and otherwise the row's address


cdef struct Range:
    # These entries agree before `column`, and their keys hold that column.
    Entry* entries
    int64_t count
    int64_t column


cdef inline const uint64_t* row_of(Entry entry) noexcept nogil:
    return <const uint64_t*><uintptr_t>entry.rest


cdef inline bint precedes(Entry a, Entry b, int64_t column, int64_t width) noexcept nogil:
    if width == 2:
        return (a.key < b.key) | (a.key == b.key) & (a.rest < b.rest)
    if a.key != b.key:
        return a.key < b.key
    for column in range(column + 1, width):
        if row_of(a)[column] != row_of(b)[column]:
            return row_of(a)[column] < row_of(b)[column]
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


cdef inline void swap_columns(Range part) noexcept nogil:
    cdef int64_t i
    for i in range(part.count):
        part.entries[i] = Entry(part.entries[i].rest, part.entries[i].key)


cdef int next_column(Range part, int64_t width, Entry* scratch, Buffer* pending) except -1 nogil:
    """Sort a range whose keys are all equal by its next column, or add it to `pending` for that."""
    cdef int64_t i
    part.column += 1
    if part.column == width:
        return 0
    if width == 2:
        swap_columns(part)
        sort_entries(part, width, scratch)
        swap_columns(part)
        return 0
    for i in range(part.count):
        part.entries[i].key = row_of(part.entries[i])[part.column]
    return append(pending, &part, sizeof(part))


cdef int split(Range part, int64_t width, Entry* scratch, Buffer* pending) except -1 nogil:
    """Order `part` by one digit, and add to `pending` the long ranges that this leaves unsorted."""
    cdef Entry* entries = part.entries
    cdef uint64_t least = entries[0].key, most = least
    cdef int64_t i
    for i in range(part.count):
        least, most = min(least, entries[i].key), max(most, entries[i].key)
    if least == most:
        return next_column(part, width, scratch, pending)

    cdef int bits = 64 - leading_zeros(part.count)
    bits = bits + 1 if bits < CACHED_BITS else min(bits - 7, <int>DIGIT_BITS)
    cdef int shift = max(64 - leading_zeros(most - least) - bits, 0)
    cdef int64_t digit, count, start = 0, digits = ((most - least) >> shift) + 1
    cdef int64_t[1 << CACHED_BITS] places
    cdef int64_t first_left = pending.size
    cdef Range left
    memset(places, 0, digits * sizeof(int64_t))
    for i in range(part.count):
        places[(entries[i].key - least) >> shift] += 1
    for digit in range(digits):
        count, places[digit] = places[digit], start
        if count > FEW:
            left = Range(entries + start, count, part.column)
            append(pending, &left, sizeof(left))
        start += count
    for i in range(part.count):
        digit = (entries[i].key - least) >> shift
        scratch[places[digit]] = entries[i]
        places[digit] += 1
    memcpy(entries, scratch, part.count * sizeof(Entry))

    cdef Entry* end = entries + part.count
    for i in range((pending.size - first_left) // sizeof(Range)):
        left = (<Range*>(pending.data + first_left))[i]
        insertion_sort(Range(entries, left.entries - entries, part.column), width)
        entries = left.entries + left.count
    insertion_sort(Range(entries, end - entries, part.column), width)
    return 0


cdef int sort_entries(Range part, int64_t width, Entry* scratch) except -1 nogil:
    cdef Buffer pending = Buffer(NULL, 0, 0)  # not recursion, which wide rows would make too deep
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
        if width == 2:  # a row is an entry
            memcpy(&out[0, 0], &source[0, 0], count * sizeof(Entry))
            sort_entries(Range(<Entry*>&out[0, 0], count, 0), width, entries)
        else:
            for i in range(count):
                entries[i] = Entry(source[i, 0], <uintptr_t>&source[i, 0])
            sort_entries(Range(entries, count, 0), width, <Entry*>&out[0, 0])
            for i in range(count):
                prefetch(row_of(entries[min(i + LOOKAHEAD, count - 1)]))
                memcpy(&out[i, 0], row_of(entries[i]), width * sizeof(uint64_t))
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
