"""Finds the rows and the cells of CSV in UTF-8, as Python's csv module does with `strict=True`.

Arrow's parser would drop the quotation marks of `"Hi," she said`, take all that follows an unclosed
one for a single cell, and not say where in the file a row lies.
"""

import numpy as np

from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memchr, memcmp, memset

from _daskdedup.common.bounds cimport append_bounds, count_bounds, to_bounds
from _daskdedup.common.buffers cimport (
    Buffer, append, append_int, release, reserve, to_numpy, to_strings
)
from _daskdedup.common.utf8 cimport Text

ctypedef const uint8_t* Cursor

cpdef enum Trait:
    EMPTY = 1  # no cell has a value, or the row is only white space
    BROKEN = 2  # a quotation mark does not enclose a whole cell. The row is its first line alone
    # A cell holds a quotation mark, a line break or the separator's first byte. Only such a row
    # can show whether the file's writer quotes cells.
    SPECIAL = 4


cdef struct Scanner:
    Text data
    Cursor separator
    int separator_size
    bint quotes
    uint8_t[256] stops  # the bytes at which a cell without quotation marks needs a closer look
    # Of the current row:
    int traits
    int64_t line_breaks  # within its cells


cdef inline Cursor find(Cursor at, Cursor end, uint8_t byte) noexcept nogil:
    cdef Cursor found = <Cursor>memchr(at, byte, end - at) if at < end else NULL
    return found if found else end


cdef inline bint at_separator(const Scanner* scanner, Cursor at) noexcept nogil:
    cdef int size = scanner.separator_size
    if scanner.data.end - at < size or at[0] != scanner.separator[0]:
        return False
    return size == 1 or memcmp(at, scanner.separator, size) == 0


cdef inline bint at_line_end(const Scanner* scanner, Cursor at) noexcept nogil:
    return at == scanner.data.end or at[0] in b"\r\n"


cdef inline Cursor skip_plain(Scanner* scanner, Cursor at) noexcept nogil:
    """The end of a cell that is not quoted."""
    cdef Cursor end = scanner.data.end
    while True:
        while at < end and not scanner.stops[at[0]]:
            at += 1
        if at_line_end(scanner, at) or at_separator(scanner, at):
            return at
        scanner.traits |= SPECIAL
        at += 1


cdef inline Cursor skip_quoted(Scanner* scanner, Cursor at) noexcept nogil:
    """The place after the mark that closes the one at `at`, or NULL if the data has none."""
    cdef Cursor start = at + 1, end = scanner.data.end
    cdef int64_t i, breaks = 0
    while True:
        at = find(at + 1, end, c'"')
        if at == end:
            return NULL
        if at + 1 == end or at[1] != c'"':
            break
        scanner.traits |= SPECIAL
        at += 1
    for i in range(at - start):
        breaks += (start[i] == c"\n") | ((start[i] == c"\r") & (start[i + 1] != c"\n"))
    scanner.line_breaks += breaks
    if breaks or find(start, at, scanner.separator[0]) < at:
        scanner.traits |= SPECIAL
    return at + 1


cdef Cursor scan_row(Scanner* scanner, Cursor at, Buffer* cells) except? NULL nogil:
    """Append the bounds of a row's cells, and return where the last one ends.

    Returns NULL if a quotation is still open at the end of the data.
    """
    cdef Cursor start = at, cell
    cdef bint quoted, filled = False
    scanner.traits = scanner.line_breaks = 0
    while True:
        cell = at
        quoted = scanner.quotes and at < scanner.data.end and at[0] == c'"'
        at = skip_quoted(scanner, at) if quoted else skip_plain(scanner, at)
        if not at:
            return NULL
        append_bounds(cells, scanner.data, Text(cell, at))
        filled |= at - cell > 2 * quoted
        if at_line_end(scanner, at):
            break
        if not at_separator(scanner, at):
            scanner.traits = BROKEN
            return at
        at += scanner.separator_size
    if cell == start:  # a single cell. Writers quote an empty one, so that it is not a blank line
        while cell < at and cell[0] in b" \t\v\f":
            cell += 1
        filled = cell < at
    scanner.traits |= 0 if filled else EMPTY
    return at


def scan(bytes data, int64_t start, bytes separator, bint quotes, bint final, int64_t most_rows):
    """Find up to `most_rows` whole rows from `start` on. `final` says that no more data follows.

    Returns five arrays. `bounds` has each row's start and stop without its line ending, `traits`
    its `Trait`s, and `cells` the start and stop of every cell with any quotation marks. The other
    two have a further entry for what follows the last row: `first_cells` has the position in
    `cells` of each row's first cell, and `lines` the number of lines before each row. Last comes
    the place at which the next row starts.
    """
    if not 0 <= start <= len(data) or not separator:
        raise ValueError("the start must lie within the data, and there must be a separator")
    cdef Scanner scanner
    cdef Cursor first = data, at = first + start, end = first + len(data), stop
    scanner.data, scanner.quotes = Text(first, end), quotes
    scanner.separator, scanner.separator_size = separator, len(separator)
    memset(scanner.stops, False, sizeof(scanner.stops))
    scanner.stops[c"\r"] = scanner.stops[c"\n"] = scanner.stops[scanner.separator[0]] = True
    scanner.stops[c'"'] = quotes
    cdef Buffer empty = Buffer(NULL, 0, 0)
    cdef Buffer bounds = empty, traits = empty, cells = empty, first_cells = empty, lines = empty
    cdef int64_t line = 0, taken = 0
    try:
        with nogil:
            append_int(&first_cells, 0)
            append_int(&lines, 0)
            while at < end and count_bounds(&bounds) < most_rows:
                stop = scan_row(&scanner, at, &cells)
                if not stop and not final:
                    break
                if not stop or scanner.traits == BROKEN:
                    scanner.traits, scanner.line_breaks, cells.size, stop = BROKEN, 0, taken, at
                    while not at_line_end(&scanner, stop):
                        stop += 1
                if not final and (stop == end or (stop + 1 == end and stop[0] == c"\r")):
                    break  # the row, or its line ending, may go on
                append_bounds(&bounds, scanner.data, Text(at, stop))
                append_int(&traits, scanner.traits)
                append_int(&first_cells, count_bounds(&cells))
                line, taken = line + scanner.line_breaks + 1, cells.size
                append_int(&lines, line)
                at = stop + (stop < end)
                at += at < end and stop[0] == c"\r" and at[0] == c"\n"
            cells.size = taken
        return (
            to_bounds(&bounds), to_numpy(&traits, np.int64), to_bounds(&cells),
            to_numpy(&first_cells, np.int64), to_numpy(&lines, np.int64), at - first,
        )
    finally:
        release(&bounds)
        release(&traits)
        release(&cells)
        release(&first_cells)
        release(&lines)


def values(bytes data, const int64_t[:, ::1] cells, bint quotes):
    """The value of each of the `cells` that `scan` has found. It does not validate UTF-8."""
    cdef Buffer texts = Buffer(NULL, 0, 0), offsets = Buffer(NULL, 0, 0)
    cdef Cursor first = data, at, end, mark
    cdef int64_t i, total = 0, size = len(data)
    if cells.shape[1] != 2:
        raise ValueError("a cell needs a start and a stop")
    try:
        with nogil:
            for i in range(cells.shape[0]):
                if not 0 <= cells[i, 0] <= cells[i, 1] <= size:
                    raise IndexError("a cell does not lie within the data")
                total += cells[i, 1] - cells[i, 0]
            reserve(&texts, total)
            append_int(&offsets, 0)
            for i in range(cells.shape[0]):
                at, end = first + cells[i, 0], first + cells[i, 1]
                if quotes and end - at > 1 and at[0] == c'"':
                    at, end = at + 1, end - 1
                    mark = find(at, end, c'"')
                    while mark < end:  # the first of two marks
                        append(&texts, at, mark + 1 - at)
                        at = mark + 2
                        mark = find(at, end, c'"')
                append(&texts, at, end - at)
                append_int(&offsets, texts.size)
        return to_strings(&texts, &offsets)
    finally:
        release(&texts)
        release(&offsets)
