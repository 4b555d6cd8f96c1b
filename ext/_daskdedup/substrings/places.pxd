"""A place is a run of consecutive windows of one text. It packs into a uint64 that sorts by start.
"""

from libc.stdint cimport int64_t, uint64_t


cdef enum:
    SIZE_BITS = 28  # no document is longer
    PHASE_BITS = 8
    PERIODIC = 255  # in place of a phase: these windows equal those one period before them


cdef struct Place:
    int64_t start
    int64_t windows
    int64_t phase  # of the first window, among the `stride` windows that hold its anchor


cdef struct Verdict:
    uint64_t document
    uint64_t place
    uint64_t match
    uint64_t copies  # for a PERIODIC place, the period instead


cdef inline uint64_t pack(Place place) noexcept nogil:
    return (<uint64_t>place.start << SIZE_BITS | place.windows) << PHASE_BITS | place.phase


cdef inline Place unpack(uint64_t word) noexcept nogil:
    cdef uint64_t run = word >> PHASE_BITS
    return Place(run >> SIZE_BITS, run & ((1 << SIZE_BITS) - 1), word & ((1 << PHASE_BITS) - 1))


cdef inline int check_inside(Place place, int64_t window, int64_t size) except -1 nogil:
    if place.windows < 1 or place.start + place.windows - 1 + window > size:
        with gil:
            from _daskdedup.common.errors import OtherTextError

            raise OtherTextError("A text lacks a passage, so it is not the one that was judged.")
    return 0
