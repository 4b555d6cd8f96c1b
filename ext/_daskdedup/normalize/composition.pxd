"""Keeps a text in Unicode's composed form NFC (UAX #15) as characters are appended to it."""

from libc.stdint cimport int64_t, uint8_t, uint32_t

from _daskdedup.common.utf8 cimport Char, decode_before


cdef enum:
    # A letter with more marks than this is no writing, and its marks keep their order.
    MOST_MARKS = 30
    MOST_PARTS = 4  # of which one character is composed

cdef enum:
    FIRST, SECOND, RESULT  # the columns of `Compositions.by_parts` and `by_result`


cdef struct Compositions:
    const uint8_t* classes  # the combining class of every code point
    # Two tables of `count` rows, sorted by their first two columns and by their last.
    const uint32_t* by_parts
    const uint32_t* by_result
    int64_t count


cdef inline uint8_t* recompose(
    const Compositions* table, const uint8_t* start, uint8_t* end
) noexcept nogil:
    """Restore NFC, which the text has up to its last character. Returns the text's new end.

    The text may grow by one composed character's marks.
    """
    cdef uint32_t[MOST_MARKS + 1 + MOST_PARTS] codes
    cdef uint32_t* last = codes + MOST_MARKS + 1 + MOST_PARTS
    cdef uint32_t* first = last
    cdef uint8_t* at = end
    cdef Char found
    while at > start and (last - first < 2 or table.classes[first[0]]):
        if last - first > MOST_MARKS:
            return end
        found = decode_before(start, at)
        at -= found.size
        first -= 1
        first[0] = found.code
    cdef const uint32_t* row = _find(table, table.by_result, RESULT, first[0], 0)
    while row and first > codes:
        first -= 1
        first[0], first[1] = row[FIRST], row[SECOND]
        row = _find(table, table.by_result, RESULT, first[0], 0)
    _sort_marks(table, first, last)
    last = _compose(table, first, last)
    while first < last:
        at += _encode(first[0], at)
        first += 1
    return at


cdef inline const uint32_t* _find(
    const Compositions* table, const uint32_t* rows, int column, uint32_t code, uint32_t second
) noexcept nogil:
    """The row with `code` in that column, and with `second` unless that is 0. Otherwise NULL."""
    cdef int64_t low = 0, high = table.count, middle
    cdef const uint32_t* row
    while low < high:
        middle = (low + high) // 2
        row = rows + 3 * middle
        if row[column] == code and (not second or row[SECOND] == second):
            return row
        if row[column] < code or row[column] == code and row[SECOND] < second:
            low = middle + 1
        else:
            high = middle
    return NULL


cdef inline void _sort_marks(
    const Compositions* table, uint32_t* first, uint32_t* last
) noexcept nogil:
    """Sort the marks among the codes by their classes. Marks of one class keep their order."""
    cdef int64_t i, j
    for i in range(1, last - first):
        j = i
        while j and 0 < table.classes[first[j]] < table.classes[first[j - 1]]:
            first[j - 1], first[j] = first[j], first[j - 1]
            j -= 1


cdef inline uint32_t* _compose(
    const Compositions* table, uint32_t* first, uint32_t* last
) noexcept nogil:
    """Join to the first code each later one that composes with it. Returns the new end."""
    cdef uint32_t* out = first + 1
    cdef const uint32_t* row
    cdef int64_t i
    for i in range(1, last - first):
        row = NULL
        # A code that stays blocks those after it, unless they are marks of a higher class.
        if out == first + 1 or 0 < table.classes[(out - 1)[0]] < table.classes[first[i]]:
            row = _find(table, table.by_parts, FIRST, first[0], first[i])
        if row:
            first[0] = row[RESULT]
        else:
            out[0] = first[i]
            out += 1
    return out


cdef inline int _encode(uint32_t code, uint8_t* out) noexcept nogil:
    """Write the character as UTF-8, and return its size."""
    cdef int i, size = 1 + (code >= 0x80) + (code >= 0x800) + (code >= 0x10000)
    for i in range(size - 1, 0, -1):
        out[i] = 0x80 | code & 0x3F
        code >>= 6
    out[0] = code if size == 1 else 0xF00 >> size | code
    return size
