"""Compares two rows that may have several parts, each with a set of shingles or a summary of one.

A row without parts has just the list of its whole text. One with parts has

    2**64 - 1, the count of lists, the size of each list, the whole text's list, each part's list

A set ascends and a summary starts with a small number, so neither can start like this. A part
without words has an empty list. Indexes store this layout.
"""

from libc.stdint cimport UINT64_MAX, int64_t, uint64_t

from _daskdedup.sketches.ragged cimport Run


ctypedef double (*Compare)(Run left, Run right, double threshold) except? -1 nogil


cdef inline int64_t count_lists(Run row) except -1 nogil:
    """How many lists a row with parts has, or 0 for a row without."""
    if row.size < 2 or row.values[0] != UINT64_MAX:
        return 0
    cdef uint64_t i, count = row.values[1], left = row.size - 2
    if 0 < count <= left:
        left -= count
        for i in range(count):
            if row.values[2 + i] > left:
                break
            left -= row.values[2 + i]
        else:
            return count
    raise ValueError("the parts of a row do not fit in its list")


cdef inline Run whole_of(Run row, int64_t count) noexcept nogil:
    """The list of the whole text. `count` is what `count_lists` gives."""
    return Run(row.values + 2 + count, row.values[2]) if count else row


cdef inline double compare_rows(
    Run left, Run right, Compare compare, double threshold
) except? -1 nogil:
    """The least similarity of two rows' parts, or any value below `threshold` if that is.

    Rows that differ in their number of parts are compared as wholes.
    """
    cdef int64_t i, count = count_lists(left), other = count_lists(right)
    cdef Run a = whole_of(left, count), b = whole_of(right, other)
    cdef double least = 1
    if count != other or not count:
        return compare(a, b, threshold)
    for i in range(1, count):
        a = Run(a.values + a.size, left.values[2 + i])
        b = Run(b.values + b.size, right.values[2 + i])
        if a.size or b.size:
            least = min(least, compare(a, b, threshold) if a.size and b.size else 0)
            if least < threshold:
                break
    return least
