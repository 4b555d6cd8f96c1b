"""Lists parts of a text, such as tokens or matches, as rows of their start and end in bytes."""

from libc.stdint cimport int64_t

from _daskdedup.common.buffers cimport Buffer, append_int, to_numpy
from _daskdedup.common.utf8 cimport Text


cdef inline int append_bounds(Buffer* bounds, Text whole, Text part) except -1 nogil:
    append_int(bounds, part.start - whole.start)
    return append_int(bounds, part.end - whole.start)


cdef inline int64_t count_bounds(const Buffer* bounds) noexcept nogil:
    return bounds.size // (2 * sizeof(int64_t))


cdef inline object to_bounds(Buffer* bounds):
    return to_numpy(bounds, "i8").reshape(-1, 2)
