"""Taking lines out of texts."""

import numpy as np
import pyarrow as pa

from _daskdedup.common.errors import OtherTextError

from libc.stdint cimport int64_t, uint8_t, uint64_t, uintptr_t

from _daskdedup.common.buffers cimport (
    Buffer, Strings, append, append_int, release, strings_of, to_strings
)
from _daskdedup.common.utf8 cimport Text, strip
from _daskdedup.lines.newlines cimport line_at


cdef struct Builder:
    Buffer data
    Buffer offsets


cdef int cut_text(
    Text text, const uint64_t* numbers, int64_t count, Buffer* kept, Builder* removed
) except -1 nogil:
    """Append `text` to `kept` without the lines that have these `numbers`, which go to `removed`.
    """
    cdef int64_t i, before = kept.size
    cdef uint64_t number = 0
    cdef Text line = line_at(text.start, text.end), bare
    for i in range(count):
        while number < numbers[i] and line.end < text.end:
            line = line_at(line.end + 1, text.end)
            number += 1
        if number != numbers[i] or (i and number == numbers[i - 1]):
            raise OtherTextError("A text lacks a line to be removed, so it is not the one that was judged.")
        append(kept, text.start, line.start - text.start)
        text.start = line.end + (line.end < text.end)
        bare = strip(line.start, line.end)
        append(&removed.data, bare.start, bare.end - bare.start)
        append_int(&removed.offsets, removed.data.size)
    append(kept, text.start, text.end - text.start)
    if count and line.end == text.end and kept.size > before:
        kept.size -= 1  # the last line has no newline to remove, so the one before it is removed
    return 0


def cut_lines(texts, const int64_t[::1] counts, const uint64_t[::1] numbers):
    """Remove `counts[i]` lines from text i. `numbers` lists those lines, text after text.

    Returns the remaining texts, the removed lines with their whitespace stripped, and a mask of the
    texts of which only whitespace remains.
    """
    cdef Strings view = strings_of(texts)
    if len(counts) != view.count or np.min(counts, initial=0) < 0 or np.sum(counts) != len(numbers):
        raise ValueError("the counts must share out the lines among the texts")
    # What is left outlives the call, and Arrow's pool is quicker to give fresh memory than malloc.
    room = pa.allocate_buffer(view.offsets[view.count] - view.offsets[0])
    offsets, blank = np.zeros(view.count + 1, np.int64), np.empty(view.count, np.bool_)
    cdef int64_t[::1] bounds = offsets
    cdef uint8_t[::1] is_blank = blank.view(np.uint8)
    cdef Buffer kept = Buffer(<uint8_t*><uintptr_t>room.address, 0, room.size)  # never outgrown
    cdef Builder removed = Builder(Buffer(NULL, 0, 0), Buffer(NULL, 0, 0))
    cdef const uint64_t* next_numbers = &numbers[0] if len(numbers) else NULL
    cdef int64_t i
    cdef Text text
    try:
        with nogil:
            append_int(&removed.offsets, 0)
            for i in range(view.count):
                text = Text(view.data + view.offsets[i], view.data + view.offsets[i + 1])
                cut_text(text, next_numbers, counts[i], &kept, &removed)
                if counts[i]:  # C allows no arithmetic on NULL
                    next_numbers += counts[i]
                bounds[i + 1] = kept.size
                text = strip(kept.data + bounds[i], kept.data + kept.size)
                is_blank[i] = text.start == text.end
        left = pa.LargeStringArray.from_buffers(view.count, pa.py_buffer(offsets), room[: kept.size])
        return left, to_strings(&removed.data, &removed.offsets), blank
    finally:
        release(&removed.data)
        release(&removed.offsets)
