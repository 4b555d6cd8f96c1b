"""Matches a pattern that daskdedup/text/languages/patterns/automaton.py has made into a table."""

from libc.stdint cimport int32_t, uint8_t, uint16_t

from _daskdedup.common.utf8 cimport Char, decode


cdef struct Automaton:
    const uint16_t* classes
    const int32_t* steps
    int32_t width


cdef inline Automaton automaton_of(tables) except *:
    """The caller keeps `tables` alive."""
    cdef const uint16_t[::1] classes = tables.classes
    cdef const int32_t[:, ::1] steps = tables.steps
    return Automaton(&classes[0], &steps[0, 0], steps.shape[1])


cdef inline const uint8_t* match(
    const Automaton* self, const uint8_t* at, const uint8_t* end
) noexcept nogil:
    """Where the match that starts at `at` ends, or NULL."""
    cdef const uint8_t* best = NULL
    cdef int32_t row = self.width, step
    cdef Char found
    while at < end:
        found = decode(at, end)
        step = self.steps[row + self.classes[found.code]]
        if step & 1:
            best = at
        row = step >> 1
        if row == 0:
            return best
        at += found.size
    return at if self.steps[row + self.width - 1] & 1 else best
