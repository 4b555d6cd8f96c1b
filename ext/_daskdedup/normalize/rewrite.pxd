cimport cython
from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t

from _daskdedup.common.buffers cimport Buffer
from _daskdedup.common.utf8 cimport Text
from _daskdedup.normalize.ascii_runs cimport AsciiRules, Cursor


cdef struct Rule:
    uint8_t text[14]
    uint8_t size
    uint8_t kind


@cython.final
cdef class Rewriter:
    cdef const uint16_t[::1] numbers  # of each character's rule
    cdef const uint8_t[::1] storage
    cdef const Rule* rules
    cdef const uint8_t[::1] classes, ignorable, cased
    cdef AsciiRules ascii
    cdef int64_t growth  # the most bytes that one byte becomes

    cdef int append(self, Text part, Text text, Buffer* out) except -1 nogil
    cdef uint8_t* write(self, Text part, Text text, uint8_t* out) noexcept nogil
    cdef const uint8_t* skip(self, int kind, const uint8_t* at, const uint8_t* end) noexcept nogil
    cdef const uint8_t* skip_number(self, const uint8_t* at, const uint8_t* end) noexcept nogil
    cdef bint is_final(self, Text text, const uint8_t* sigma) noexcept nogil
    cdef Cursor write_sorted(
        self, const uint8_t* start, const uint8_t* end, uint8_t* out
    ) noexcept nogil
