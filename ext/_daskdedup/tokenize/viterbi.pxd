"""The likeliest labels of a CRF with two of them. Sums and ties go as in CRFsuite."""

from libc.stdint cimport uint8_t


cdef struct Scores:
    double zero, one  # by label


cdef inline void add(Scores* scores, const Scores* weights) noexcept nogil:
    scores.zero += weights.zero
    scores.one += weights.one


cdef inline uint8_t advance(Scores* paths, const Scores* transitions, Scores item) noexcept nogil:
    """Lengthen the best path to each label. Bit i of the result is the label before label i."""
    cdef Scores after_zero = transitions[0], after_one = transitions[1]
    after_zero = Scores(paths.zero + after_zero.zero, paths.zero + after_zero.one)
    after_one = Scores(paths.one + after_one.zero, paths.one + after_one.one)
    cdef bint to_zero = after_one.zero > after_zero.zero, to_one = after_one.one > after_zero.one
    paths.zero = (after_one.zero if to_zero else after_zero.zero) + item.zero
    paths.one = (after_one.one if to_one else after_zero.one) + item.one
    return to_zero | to_one << 1


cdef inline int last_label(Scores paths) noexcept nogil:
    return paths.one > paths.zero
