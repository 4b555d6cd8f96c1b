"""Puts a space after each string, so that a run of strings can be hashed as one range of bytes."""

from libc.stdint cimport int64_t

from _daskdedup.common.buffers cimport (
    Buffer, Strings, append, append_int, release, reserve, strings_of, to_strings
)


def with_spaces(strings):
    """Each string with one space after it."""
    cdef Strings view = strings_of(strings)
    cdef Buffer data = Buffer(NULL, 0, 0), offsets = data
    cdef int64_t i
    try:
        with nogil:
            reserve(&data, view.offsets[view.count] - view.offsets[0] + view.count)
            append_int(&offsets, 0)
            for i in range(view.count):
                append(&data, view.data + view.offsets[i], view.offsets[i + 1] - view.offsets[i])
                append(&data, <const char*>" ", 1)
                append_int(&offsets, data.size)
        return to_strings(&data, &offsets)
    finally:
        release(&data)
        release(&offsets)
