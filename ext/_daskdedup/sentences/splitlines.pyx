"""Python's `str.splitlines`."""

import numpy as np

from libc.stdint cimport int64_t, uint8_t, uint32_t

from _daskdedup.common.buffers cimport (
    Buffer, Strings, append, append_int, release, reserve, strings_of, to_strings
)
from _daskdedup.common.utf8 cimport Char, decode


cdef extern from "Python.h" nogil:
    bint is_line_break "Py_UNICODE_ISLINEBREAK"(uint32_t code)  # reads no state


cdef int split_text(const uint8_t* at, const uint8_t* end, Buffer* data, Buffer* offsets) except -1 nogil:
    cdef const uint8_t* start = at
    cdef Char found
    while at < end:
        # Every break is a control character, U+0085, U+2028 or U+2029.
        if at[0] >= 0x20 and at[0] != 0xC2 and at[0] != 0xE2:
            at += 1
            continue
        found = decode(at, end)
        at += found.size
        if is_line_break(found.code):
            append(data, start, at - found.size - start)
            append_int(offsets, data.size)
            at += found.code == c"\r" and at < end and at[0] == c"\n"
            start = at
    if start < end:
        append(data, start, end - start)
        append_int(offsets, data.size)
    return 0


def splitlines(texts):
    """The lines of all texts, and `starts`. Text i has `lines[starts[i]:starts[i + 1]]`."""
    cdef Strings view = strings_of(texts)
    starts = np.zeros(view.count + 1, np.int64)
    cdef int64_t[::1] start = starts
    cdef Buffer data = Buffer(NULL, 0, 0), offsets = Buffer(NULL, 0, 0)
    cdef int64_t i
    try:
        with nogil:
            reserve(&data, view.offsets[view.count] - view.offsets[0])
            append_int(&offsets, 0)
            for i in range(view.count):
                split_text(view.data + view.offsets[i], view.data + view.offsets[i + 1], &data, &offsets)
                start[i + 1] = offsets.size // sizeof(int64_t) - 1
        return to_strings(&data, &offsets), starts
    finally:
        release(&data)
        release(&offsets)
