"""Finds the likeliest labels under a CRF that has two labels.

The order of sums and the breaking of ties are those of CRFsuite.
"""

from libc.stdint cimport uint8_t


cdef struct Scores:
    double zero, one  # by label


cdef inline void add(Scores* scores, const Scores* weights) noexcept nogil:
    scores.zero += weights.zero
    scores.one += weights.one


cdef inline uint8_t advance(Scores* paths, const Scores* transitions, Scores item) noexcept nogil:
    """Extend the best path to each label by one item.

    Bit i of the result is the previous label on the path that now ends with label i.
    """
    cdef Scores after_zero = transitions[0], after_one = transitions[1]
    after_zero = Scores(paths.zero + after_zero.zero, paths.zero + after_zero.one)
    after_one = Scores(paths.one + after_one.zero, paths.one + after_one.one)
    cdef bint to_zero = after_one.zero > after_zero.zero, to_one = after_one.one > after_zero.one
    paths.zero = (after_one.zero if to_zero else after_zero.zero) + item.zero
    paths.one = (after_one.one if to_one else after_zero.one) + item.one
    return to_zero | to_one << 1


cdef inline int last_label(Scores paths) noexcept nogil:
    return paths.one > paths.zero
