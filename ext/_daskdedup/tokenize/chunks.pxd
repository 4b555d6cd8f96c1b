"""How spaCy's tokenizer first divides a document: into runs of whitespace and runs of the rest.

One plain space directly after other text belongs to no chunk.
"""

from libc.stdint cimport uint8_t

from _daskdedup.common.utf8 cimport Char, Text, decode, decode_before, is_space


cdef inline bint starts_blank(Text text) noexcept nogil:
    return _is_blank(decode(text.start, text.end))


cdef inline Text chunk_at(Text document, const uint8_t* start) noexcept nogil:
    """The chunk that starts at `start`."""
    cdef Char found = decode(start, document.end)
    cdef bint blank = _is_blank(found)
    cdef const uint8_t* end = start + found.size
    while end < document.end:
        found = decode(end, document.end)
        if _is_blank(found) != blank:
            break
        end += found.size
    return Text(start, end)


cdef inline const uint8_t* after_chunk(Text document, Text chunk) noexcept nogil:
    """Where the next chunk starts, or the document's end."""
    return chunk.end + (chunk.end < document.end and chunk.end[0] == c" ")


cdef inline const uint8_t* before_gap(Text document, const uint8_t* at) noexcept nogil:
    """Where the chunk before `at` ends. `at` is a later chunk's start, or the document's end."""
    return at - (
        at - document.start >= 2
        and (at - 1)[0] == c" "
        and not _is_blank(decode_before(document.start, at - 1))
    )


cdef inline Text chunk_ending(Text document, const uint8_t* end) noexcept nogil:
    """The part before `end` of the chunk that holds the character before `end`."""
    cdef Char found = decode_before(document.start, end)
    cdef bint blank = _is_blank(found)
    cdef const uint8_t* start = end - found.size
    while start > document.start:
        found = decode_before(document.start, start)
        if _is_blank(found) != blank:
            return Text(start + (start[0] == c" "), end)
        start -= found.size
    return Text(start, end)


cdef inline bint _is_blank(Char found) noexcept nogil:
    return not 0x20 < found.code < 0x80 and is_space(found.code)
