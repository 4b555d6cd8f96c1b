"""Lines that are part of a running sentence, as in text that is wrapped by hand."""

import numpy as np

from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t

from _daskdedup.common.buffers cimport Strings, strings_of
from _daskdedup.common.utf8 cimport Char, Text, decode, decode_before, strip, text_at
from _daskdedup.lines.newlines cimport line_at


cdef extern from "Python.h" nogil:
    bint is_lower "Py_UNICODE_ISLOWER"(uint32_t code)


cdef bint starts_lower(Text line) noexcept nogil:
    line = strip(line.start, line.end)
    return line.start < line.end and is_lower(decode(line.start, line.end).code)


cdef bint leaves_open(Text line) noexcept nogil:
    """Whether a line has text that ends no sentence. Closing quotes and brackets do not count."""
    cdef Char last
    line = strip(line.start, line.end)
    while line.start < line.end:
        last = decode_before(line.start, line.end)
        if <Py_UCS4>last.code not in "\"')]»’”":
            return <Py_UCS4>last.code not in ".!?…。！？"
        line.end -= last.size
    return False


cdef int spare_lines(
    Text text, const uint64_t* rows, int64_t count, uint8_t* spared
) except -1 nogil:
    """Set `spared` for the `count` frequent lines of one text, given as rows `[position, line]`."""
    cdef Text before = Text(text.start, text.start), line = line_at(text.start, text.end)
    cdef uint64_t number = 0
    cdef int64_t i
    cdef bint rare_before, rare_after
    for i in range(count):
        while number < rows[2 * i + 1] and line.end < text.end:
            before, line = line, line_at(line.end + 1, text.end)
            number += 1
        if number != rows[2 * i + 1]:
            raise ValueError("lines must be sorted, and lie within their texts")
        rare_before = i == 0 or rows[2 * i - 1] + 1 != number
        rare_after = line.end < text.end and (i == count - 1 or rows[2 * i + 3] != number + 1)
        spared[i] = (
            rare_after and starts_lower(line_at(line.end + 1, text.end))
            or rare_before and starts_lower(line) and leaves_open(before)
        )
    return 0


def in_running_sentence(texts, const uint64_t[:, ::1] frequent):
    """A mask of the frequent lines that are part of a running sentence.

    `frequent` has the sorted rows `[position in texts, line]` of all frequent lines. A line is
    marked if the next line is not frequent and starts in lower case. It is also marked if it starts
    in lower case itself, after a line that is not frequent and ends no sentence.
    """
    if frequent.shape[1] != 2:
        raise ValueError("a row has a text and a line")
    cdef Strings view = strings_of(texts)
    result = np.empty(len(frequent), np.bool_)
    cdef uint8_t[::1] spared = result.view(np.uint8)
    cdef int64_t first = 0, end = 0
    cdef uint64_t position
    with nogil:
        while first < frequent.shape[0]:
            position = frequent[first, 0]
            if position >= <uint64_t>view.count:
                raise IndexError("a row names no text")
            while end < frequent.shape[0] and frequent[end, 0] == position:
                end += 1
            spare_lines(text_at(&view, position), &frequent[first, 0], end - first, &spared[first])
            first = end
    return result
