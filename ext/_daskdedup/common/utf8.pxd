"""UTF-8 decoding that stays in bounds on any bytes, and the interpreter's character classes."""

from libc.stdint cimport int64_t, uint8_t, uint32_t

from _daskdedup.common.buffers cimport Strings


cdef extern from "Python.h" nogil:
    # These only read constant tables, so they need no GIL.
    bint is_space "Py_UNICODE_ISSPACE"(uint32_t code)  # str.isspace, and \s in `re`
    bint is_decimal "Py_UNICODE_ISDECIMAL"(uint32_t code)  # str.isdecimal, and \d in `re`
    bint is_numeric "Py_UNICODE_ISNUMERIC"(uint32_t code)  # str.isnumeric


cdef enum:
    CODE_POINTS = 0x110000
    REPLACEMENT = 0xFFFD


cdef struct Char:
    uint32_t code  # always below CODE_POINTS, so it may index a table
    int size


cdef struct Text:
    const uint8_t* start
    const uint8_t* end


cdef inline Text text_at(const Strings* strings, int64_t i) noexcept nogil:
    return Text(strings.data + strings.offsets[i], strings.data + strings.offsets[i + 1])


cdef inline bint is_continuation(uint8_t byte) noexcept nogil:
    return byte & 0xC0 == 0x80


cdef inline Char decode(const uint8_t* at, const uint8_t* end) noexcept nogil:
    """The character at `at`, which lies before `end`. A malformed byte is a REPLACEMENT of size 1."""
    return Char(at[0], 1) if at[0] < 0x80 else _decode_long(at, end)


cdef inline Char _decode_long(const uint8_t* at, const uint8_t* end) noexcept nogil:
    cdef uint32_t lead = at[0], code
    if lead < 0xE0:
        if lead >= 0xC2 and end - at >= 2 and is_continuation(at[1]):
            return Char((lead & 0x1F) << 6 | at[1] & 0x3F, 2)
    elif end - at >= 3 and is_continuation(at[1]) and is_continuation(at[2]):
        code = (lead & 0x0F) << 12 | (at[1] & 0x3F) << 6 | at[2] & 0x3F
        if lead < 0xF0:
            if code >= 0x800:
                return Char(code, 3)
        elif end - at >= 4 and is_continuation(at[3]):
            code = code << 6 | at[3] & 0x3F
            if 0x10000 <= code < CODE_POINTS:
                return Char(code, 4)
    return Char(REPLACEMENT, 1)


cdef inline Char decode_before(const uint8_t* start, const uint8_t* at) noexcept nogil:
    """The character that ends at `at`, which lies after `start`."""
    cdef const uint8_t* lead = at - 1
    if lead[0] < 0x80:
        return Char(lead[0], 1)
    while lead > start and at - lead < 4 and is_continuation(lead[0]):
        lead -= 1
    cdef Char found = decode(lead, at)
    return found if lead + found.size == at else Char(REPLACEMENT, 1)


cdef inline Text strip(const uint8_t* start, const uint8_t* end) noexcept nogil:
    """What str.strip leaves."""
    cdef Char found
    while start < end:
        found = decode(start, end)
        if not is_space(found.code):
            break
        start += found.size
    while start < end:
        found = decode_before(start, end)
        if not is_space(found.code):
            break
        end -= found.size
    return Text(start, end)


cdef inline Text first_word(const uint8_t* start, const uint8_t* end) noexcept nogil:
    """The first word that str.split would give, or an empty text at `end` if there is none."""
    cdef const uint8_t* at = start
    cdef Char found
    while at < end:
        found = decode(at, end)
        if is_space(found.code):
            if at > start:
                break
            start += found.size
        at += found.size
    return Text(start, at)


cdef inline bint is_ascii_digit(uint32_t code) noexcept nogil:
    return ord("0") <= code <= ord("9")
