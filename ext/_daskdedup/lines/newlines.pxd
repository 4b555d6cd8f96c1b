"""Lines as `str.split("\\n")` sees them."""

from libc.stdint cimport uint8_t
from libc.string cimport memchr

from _daskdedup.common.utf8 cimport Text


cdef inline Text line_at(const uint8_t* start, const uint8_t* end) noexcept nogil:
    """The line that begins at `start`, without its newline. The last one stops at `end`."""
    cdef const uint8_t* newline = NULL
    if start < end:
        newline = <const uint8_t*>memchr(start, c"\n", end - start)
    if newline != NULL:
        end = newline
    return Text(start, end)
