"""Collects the words or sentences of a batch, as daskdedup.text.tokenizer.Pieces holds them."""

from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memmove

from _daskdedup.common.buffers cimport (
    Buffer, Strings, append, append_int, release, strings_of, to_numpy, to_strings
)
from _daskdedup.common.utf8 cimport Text, strip, text_at


cdef struct Writer:
    Buffer data
    Buffer offsets
    int64_t open  # where the unfinished piece starts in `data`
    bint spaced  # whether a space follows each piece


ctypedef int (*Splitter)(const void* rules, Text text, Writer* out) except -1 nogil


cdef inline int extend(Writer* out, const uint8_t* start, const uint8_t* end) except -1 nogil:
    """Add to the unfinished piece."""
    return append(&out.data, start, end - start)


cdef inline int extend_by_space(Writer* out) except -1 nogil:
    return append(&out.data, b" ", 1)


cdef inline void discard(Writer* out) noexcept nogil:
    """Drop the unfinished piece."""
    out.data.size = out.open


cdef inline int finish(Writer* out) except -1 nogil:
    """Strip the unfinished piece and keep it, unless nothing is left."""
    cdef uint8_t* start = out.data.data + out.open
    cdef Text kept = strip(start, out.data.data + out.data.size)
    out.data.size = out.open + (kept.end - kept.start)
    if kept.start == kept.end:
        return 0
    if kept.start != start:
        memmove(start, kept.start, kept.end - kept.start)
    return _keep(out)


cdef inline int write(Writer* out, const uint8_t* start, const uint8_t* end) except -1 nogil:
    extend(out, start, end)
    return finish(out)


cdef inline int write_unstripped(
    Writer* out, const uint8_t* start, const uint8_t* end
) except -1 nogil:
    extend(out, start, end)
    return _keep(out)


cdef inline int _keep(Writer* out) except -1 nogil:
    if out.spaced:
        extend_by_space(out)
    out.open = out.data.size
    return append_int(&out.offsets, out.open)


cdef inline tuple split_all(texts, Splitter split, const void* rules, bint spaced):
    """Call `split` on each text, and return the pieces and where each text's pieces start."""
    cdef Strings view = strings_of(texts)
    cdef Writer out = Writer(Buffer(NULL, 0, 0), Buffer(NULL, 0, 0), 0, spaced)
    cdef Buffer starts = Buffer(NULL, 0, 0)
    cdef int64_t i
    try:
        with nogil:
            append_int(&out.offsets, 0)
            append_int(&starts, 0)
            for i in range(view.count):
                split(rules, text_at(&view, i), &out)
                append_int(&starts, out.offsets.size // sizeof(int64_t) - 1)
        return to_strings(&out.data, &out.offsets), to_numpy(&starts, "int64")
    finally:
        release(&out.data)
        release(&out.offsets)
        release(&starts)
