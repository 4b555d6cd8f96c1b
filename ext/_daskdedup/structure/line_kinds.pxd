"""Tells from a line alone whether it ends a sentence, opens a list item, or is source code."""

from libc.stdint cimport int64_t, uint8_t, uint32_t
from libc.string cimport memchr, memcmp, strlen

from _daskdedup.common.utf8 cimport Text, decode, decode_before, is_ascii_digit


cdef extern from "<string.h>" nogil:
    void* memmem(const void* text, size_t size, const void* part, size_t part_size)


cdef extern from "Python.h" nogil:
    # These only read constant tables, so they need no GIL.
    bint is_alnum "Py_UNICODE_ISALNUM"(uint32_t code)
    bint is_alpha "Py_UNICODE_ISALPHA"(uint32_t code)
    bint is_lower "Py_UNICODE_ISLOWER"(uint32_t code)
    bint is_upper "Py_UNICODE_ISUPPER"(uint32_t code)


cdef enum:
    TAB_COLUMNS = 4
    MOST_CLOSERS = 4  # after a full stop
    MOST_DIGITS = 9  # in the number of a list item, as in CommonMark
    # A line of this many characters, or any number between, may have been ended by wrapping.
    NARROWEST_WRAP = 30
    WIDEST_WRAP = 100


cdef inline bint is_stop(Py_UCS4 char) noexcept nogil:
    """Whether this is a full stop, a question mark or an exclamation mark, in any script."""
    return char in ".!?…‼⁇⁈⁉。！？｡．\u037e։؟۔܂।॥།။።፧᙮។៕᠃᱾꓿꘎꯫"


cdef inline bint is_closer(Py_UCS4 char) noexcept nogil:
    """Whether this may close a quotation, a bracket or Markdown's emphasis."""
    return char in "\"')]*_»«’”“」』）"


cdef inline bint is_colon(Py_UCS4 char) noexcept nogil:
    return char in ":："


cdef inline bint is_comma(Py_UCS4 char) noexcept nogil:
    return char in ",，、،"


cdef inline bint is_blank(uint8_t byte) noexcept nogil:
    return byte == c" " or byte == c"\t"


cdef inline uint8_t byte_before(const uint8_t* at) noexcept nogil:
    return (at - 1)[0]


cdef inline uint32_t first_char(Text text) noexcept nogil:
    """The first character, or 0 if the text is empty."""
    return decode(text.start, text.end).code if text.start < text.end else 0


cdef inline uint32_t last_char(Text text) noexcept nogil:
    """The last character, or 0 if the text is empty."""
    return decode_before(text.start, text.end).code if text.start < text.end else 0


cdef inline bint starts_with(Text text, const char* prefix) noexcept nogil:
    cdef int64_t size = strlen(prefix)
    return text.end - text.start >= size and memcmp(text.start, prefix, size) == 0


cdef inline bint has_byte(Text text, uint8_t byte) noexcept nogil:
    return text.start < text.end and memchr(text.start, byte, text.end - text.start) != NULL


cdef inline bint contains(Text text, const char* part) noexcept nogil:
    return memmem(text.start, text.end - text.start, part, strlen(part)) != NULL


cdef inline int64_t columns(Text margin) noexcept nogil:
    """The width of some ASCII characters at the start of a line."""
    cdef int64_t width = 0
    while margin.start < margin.end:
        width += TAB_COLUMNS - width % TAB_COLUMNS if margin.start[0] == c"\t" else 1
        margin.start += 1
    return width


cdef inline int64_t indentation(Text line) noexcept nogil:
    """The width of the spaces and tabs that open a line."""
    cdef const uint8_t* at = line.start
    while at < line.end and is_blank(at[0]):
        at += 1
    return columns(Text(line.start, at))


cdef inline int width_of_last_line(Text text) noexcept nogil:
    """The characters after the text's last newline, counted up to `WIDEST_WRAP + 1`."""
    cdef int width = 0
    while text.start < text.end and byte_before(text.end) != c"\n" and width <= WIDEST_WRAP:
        text.end -= decode_before(text.start, text.end).size
        width += 1
    return width


cdef inline bint has_stop(Text text) noexcept nogil:
    """Whether a text ends in a full stop or the like. Closing quotes and brackets may follow it."""
    cdef int closers = 0
    while closers < MOST_CLOSERS and is_closer(last_char(text)):
        text.end -= decode_before(text.start, text.end).size
        closers += 1
    return is_stop(last_char(text))


cdef inline int list_marker(Text line) noexcept nogil:
    """The bytes of the Markdown list marker that opens a line, such as `-` or `12.`, or else 0."""
    cdef const uint8_t* at = line.start
    while at < line.end and at - line.start < MOST_DIGITS and is_ascii_digit(at[0]):
        at += 1
    if line.end - at < 2 or not is_blank(at[1]):
        return 0
    if at[0] in b".)" if at > line.start else at[0] in b"-+*":
        return at + 1 - line.start
    return 0


cdef inline bint is_list_item(Text line) noexcept nogil:
    """Whether a line, without its indentation, starts with a list marker or a bullet."""
    return list_marker(line) or <Py_UCS4>first_char(line) in "•·–"


cdef inline bint ends_like_code(Text line) noexcept nogil:
    return line.start < line.end and byte_before(line.end) in b";{}([\\"


cdef inline bint is_code(Text line) noexcept nogil:
    """Whether a stripped line looks like a statement of a program. A comment does not."""
    cdef const uint8_t* at = line.start + 1
    if line.start == line.end or starts_with(line, "//"):
        return False
    if ends_like_code(line) or starts_with(line, "import "):
        return True
    if has_byte(line, c"=") and contains(line, " = "):  # the first test is much faster
        return True
    if starts_with(line, "from ") and contains(line, " import "):
        return True
    line.end -= byte_before(line.end) == c":"
    if last_char(line) == c")":  # a call or a definition has no space before its bracket
        while at < line.end:
            if at[0] == c"(" and byte_before(at) < 0x80 and is_alnum(byte_before(at)):
                return True
            at += 1
    return False
