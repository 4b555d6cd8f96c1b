"""Python strings as an Arrow array.

pyarrow does this under the GIL, and leaves a copy in UTF-8 attached to each string that is not
ASCII, for as long as the string lives.
"""

from cpython.unicode cimport PyUnicode_DATA, PyUnicode_GetLength, PyUnicode_KIND
from libc.stdint cimport UINT64_MAX, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy

from _daskdedup.common.buffers cimport Buffer, append, append_int, release, reserve, to_strings
from _daskdedup.common.builtins cimport prefetch


cdef enum:
    BLOCK = 16  # characters that the compiler can test and narrow at once
    LOOKAHEAD = 1024  # bytes


ctypedef fused Unit:
    uint8_t
    uint16_t
    uint32_t


cdef struct Source:
    const void* units
    int64_t length
    int width


cdef inline uint8_t* put(uint32_t code, uint8_t* out) noexcept nogil:
    """Write one character, and return where the next one goes. A surrogate gives NULL."""
    if code < 0x80:
        out[0] = code
        return out + 1
    if code < 0x800:
        out[0], out[1] = 0xC0 | code >> 6, 0x80 | code & 0x3F
        return out + 2
    if 0xD800 <= code < 0xE000:
        return NULL
    if code < 0x10000:
        out[0], out[1], out[2] = 0xE0 | code >> 12, 0x80 | code >> 6 & 0x3F, 0x80 | code & 0x3F
        return out + 3
    out[0], out[1] = 0xF0 | code >> 18, 0x80 | code >> 12 & 0x3F
    out[2], out[3] = 0x80 | code >> 6 & 0x3F, 0x80 | code & 0x3F
    return out + 4


cdef inline bint is_ascii(const Unit* block) noexcept nogil:
    cdef uint64_t word, bits = 0
    cdef size_t i
    for i in range(BLOCK * sizeof(Unit) // sizeof(word)):
        memcpy(&word, <const uint8_t*>block + i * sizeof(word), sizeof(word))
        bits |= word
    return not bits & (UINT64_MAX // <Unit>-1 * <Unit>~0x7F)  # the high bits of every unit


cdef uint8_t* put_all(const Unit* at, int64_t length, uint8_t* out) noexcept nogil:
    cdef const Unit* end = at + length
    cdef uint8_t[BLOCK] narrow
    cdef int i
    while at < end:
        prefetch(<const void*>(<size_t>at + LOOKAHEAD))
        if end - at >= BLOCK and is_ascii(at):
            for i in range(BLOCK):
                narrow[i] = <uint8_t>at[i]
            memcpy(out, narrow, BLOCK)
            at += BLOCK
            out += BLOCK
            continue
        for i in range(min(end - at, <int64_t>BLOCK)):
            out = put(at[0], out)
            if out == NULL:
                return NULL
            at += 1
    return out


cdef uint8_t* put_source(Source source, uint8_t* out) noexcept nogil:
    if source.width == 1:
        return put_all(<const uint8_t*>source.units, source.length, out)
    if source.width == 2:
        return put_all(<const uint16_t*>source.units, source.length, out)
    return put_all(<const uint32_t*>source.units, source.length, out)


def encode(tuple texts not None):
    """The strings in UTF-8. A lone surrogate raises UnicodeEncodeError."""
    cdef Buffer sources = Buffer(NULL, 0, 0), data = sources, offsets = sources
    cdef Source source
    cdef int64_t i, count = len(texts), most = 1
    cdef uint8_t* end
    try:
        for text in texts:
            source.length = PyUnicode_GetLength(text)  # refuses other types
            source.units, source.width = PyUnicode_DATA(text), PyUnicode_KIND(text)
            append(&sources, &source, sizeof(source))
            most += source.length * min(source.width + 1, 4)
        with nogil:  # the tuple keeps the strings alive, and they cannot change
            reserve(&data, most)
            append_int(&offsets, 0)
            for i in range(count):
                end = put_source((<Source*>sources.data)[i], data.data + data.size)
                if end == NULL:
                    with gil:
                        str.encode(texts[i])  # raises Python's own error
                data.size = end - data.data
                append_int(&offsets, data.size)
        return to_strings(&data, &offsets)
    finally:
        release(&sources)
        release(&data)
        release(&offsets)
