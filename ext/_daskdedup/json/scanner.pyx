"""Takes JSON texts apart one level at a time, so that each value's own bytes can be kept.

It accepts what Python's json module does, NaN and Infinity included. A string is validated only
when it is unquoted, and may hold raw control characters.

Most functions read their texts in place. They take the bytes as `data`, and as `bounds` a row with
the start and the stop of each text.
"""

import numpy as np

from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memchr, memcmp, memcpy

from _daskdedup.common.bounds cimport append_bounds, to_bounds
from _daskdedup.common.buffers cimport (
    Buffer, Strings, append, append_int, release, reserve, strings_of, to_numpy, to_strings
)
from _daskdedup.common.builtins cimport trailing_zeros
from _daskdedup.common.utf8 cimport Text

ctypedef const uint8_t* Cursor  # a function that moves one returns NULL where the text is invalid

cdef enum:
    MAX_DEPTH = 1000

cpdef enum Kind:
    NONE, BOOLEAN, INTEGER, FLOAT, STRING, ARRAY, OBJECT, NOT_A_NUMBER


class InvalidText(ValueError):
    """Its argument is the index of the text."""


cdef struct Builder:
    Buffer data
    Buffer offsets


cdef inline Builder builder() except *:
    cdef Builder texts = Builder(Buffer(NULL, 0, 0), Buffer(NULL, 0, 0))
    append_int(&texts.offsets, 0)
    return texts


cdef inline int add(Builder* texts, Cursor start, Cursor stop) except -1 nogil:
    """Append these bytes to the unfinished text, and finish it."""
    append(&texts.data, start, stop - start)
    return append_int(&texts.offsets, texts.data.size)


cdef inline void discard(Builder* texts) noexcept:
    release(&texts.data)
    release(&texts.offsets)


cdef inline int64_t total(Strings view) noexcept nogil:
    return view.offsets[view.count] - view.offsets[0]


cdef struct Slices:
    Cursor data
    const int64_t* bounds
    int64_t count
    int64_t total  # of their sizes


cdef inline Cursor first_byte(const uint8_t[::1] data) except NULL:
    """The address of the data. It is never NULL, since in C even NULL + 0 is undefined."""
    return &data[0] if data.shape[0] else <Cursor>b""


cdef Slices slices_of(const uint8_t[::1] data, const int64_t[:, ::1] bounds) except *:
    """View two arrays, which the caller keeps alive."""
    cdef Slices view = Slices(first_byte(data), NULL, bounds.shape[0], 0)
    cdef int64_t i
    if bounds.shape[1] != 2:
        raise ValueError("a text needs a start and a stop")
    for i in range(view.count):
        if not 0 <= bounds[i, 0] <= bounds[i, 1] <= data.shape[0]:
            raise IndexError("a text does not lie within the data")
        view.total += bounds[i, 1] - bounds[i, 0]
    if view.count:
        view.bounds = &bounds[0, 0]
    return view


cdef inline int add_bounds(Buffer* bounds, Cursor data, Cursor start, Cursor stop) except -1 nogil:
    return append_bounds(bounds, Text(data, stop), Text(start, stop))


cdef inline Cursor find(Cursor at, Cursor end, uint8_t byte) noexcept nogil:
    cdef Cursor found = <Cursor>memchr(at, byte, end - at) if at < end else NULL
    return found if found else end


cdef inline bint starts_with(Cursor at, Cursor end, const char* word, int size) noexcept nogil:
    return end - at >= size and memcmp(at, word, size) == 0


cdef inline Cursor skip_space(Cursor at, Cursor end) noexcept nogil:
    while at < end and at[0] in b" \t\r\n":
        at += 1
    return at


cdef inline Cursor skip_digits(Cursor at, Cursor end) noexcept nogil:
    cdef Cursor start = at
    while at < end and c"0" <= at[0] <= c"9":
        at += 1
    return at if at > start else NULL


cdef Cursor skip_number(Cursor at, Cursor end) noexcept nogil:
    at += starts_with(at, end, "-", 1)
    if starts_with(at, end, "Infinity", 8):
        return at + 8
    at = at + 1 if starts_with(at, end, "0", 1) else skip_digits(at, end)
    if at and starts_with(at, end, ".", 1):
        at = skip_digits(at + 1, end)
    if at and at < end and at[0] in b"eE":
        at += 1
        at = skip_digits(at + (at < end and at[0] in b"+-"), end)
    return at


cdef Cursor skip_string(Cursor at, Cursor end) noexcept nogil:
    cdef Cursor run
    if not starts_with(at, end, '"', 1):
        return NULL
    while True:
        run = at = find(at + 1, end, c'"')
        if at == end:
            return NULL
        while (run - 1)[0] == c"\\":  # stops at the quote before, so no byte is counted twice
            run -= 1
        if (at - run) % 2 == 0:
            return at + 1


cdef Cursor skip_value(Cursor at, Cursor end, int depth) except? NULL nogil:
    if at == end:
        return NULL
    if at[0] == c'"':
        return skip_string(at, end)
    if at[0] in b"[{":
        return skip_container(at, end, depth + 1, NULL) if depth < MAX_DEPTH else NULL
    if starts_with(at, end, "null", 4) or starts_with(at, end, "true", 4):
        return at + 4
    if starts_with(at, end, "false", 5):
        return at + 5
    if starts_with(at, end, "NaN", 3):
        return at + 3
    return skip_number(at, end)


cdef struct Children:
    Buffer parents
    Buffer keys
    Buffer values
    int64_t parent
    Cursor data


cdef Cursor skip_container(Cursor at, Cursor end, int depth, Children* found) except? NULL nogil:
    cdef uint8_t closer = c"}" if at[0] == c"{" else c"]"
    cdef Cursor key, key_end, value
    at = skip_space(at + 1, end)
    if at < end and at[0] == closer:
        return at + 1
    while True:
        key = key_end = at
        if closer == c"}":
            key_end = skip_string(key, end)
            if not key_end:
                return NULL
            at = skip_space(key_end, end)
            if not starts_with(at, end, ":", 1):
                return NULL
            at = skip_space(at + 1, end)
        value = at
        at = skip_value(value, end, depth)
        if not at:
            return NULL
        if found:
            append_int(&found.parents, found.parent)
            add_bounds(&found.keys, found.data, key, key_end)
            add_bounds(&found.values, found.data, value, at)
        at = skip_space(at, end)
        if at < end and at[0] == closer:
            return at + 1
        if not starts_with(at, end, ",", 1):
            return NULL
        at = skip_space(at + 1, end)


def lines(const uint8_t[::1] data):
    """The bounds of the lines that are not blank, their indices, and the count of all lines.

    The bounds leave out any byte-order mark and the line ending. The data need not be UTF-8.
    """
    cdef Cursor start = first_byte(data), at = start, end = at + len(data), stop
    cdef Buffer bounds = Buffer(NULL, 0, 0), numbers = Buffer(NULL, 0, 0)
    cdef int64_t number = 0
    try:
        with nogil:
            while at < end:
                stop = find(at, end, c"\n")
                at += 3 * starts_with(at, stop, b"\xef\xbb\xbf", 3)  # files get concatenated
                if skip_space(at, stop) < stop:
                    add_bounds(&bounds, start, at, stop - ((stop - 1)[0] == c"\r"))
                    append_int(&numbers, number)
                at = stop + (stop < end)
                number += 1
        return to_bounds(&bounds), to_numpy(&numbers, np.int64), number
    finally:
        release(&bounds)
        release(&numbers)


def elements(bytes data):
    """Find an array's complete elements at the start of `data`, which follows a "[" or a comma.

    Returns their bounds, each of which includes the space before the element. Also returns how many
    bytes the elements take up, with the comma or the "]" after the last one.
    """
    cdef Cursor start = data, at = start, end = at + len(data), stop, after
    cdef Buffer bounds = Buffer(NULL, 0, 0)
    try:
        with nogil:
            while True:
                stop = skip_value(skip_space(at, end), end, 0)
                after = skip_space(stop, end) if stop else end
                if after == end or after[0] not in b",]":
                    break
                add_bounds(&bounds, start, at, stop)
                at = after + 1
                if after[0] == c"]":
                    break
        return to_bounds(&bounds), at - start
    finally:
        release(&bounds)


def value_end(bytes data, int64_t start):
    """Where the JSON value at `start` ends, after any space, or -1 if it is not whole and valid."""
    if not 0 <= start <= len(data):
        raise IndexError("the start does not lie within the data")
    cdef Cursor first = data, end = first + len(data), stop
    with nogil:
        stop = skip_value(skip_space(first + start, end), end, 0)
    return skip_space(stop, end) - first if stop else -1


def are_objects(data, bounds):
    """Whether each text is one valid object."""
    cdef Slices view = slices_of(data, bounds)
    result = np.empty(view.count, np.uint8)
    cdef uint8_t[::1] out = result
    cdef Cursor at, end
    cdef int64_t i
    with nogil:
        for i in range(view.count):
            end = view.data + view.bounds[2 * i + 1]
            at = skip_space(view.data + view.bounds[2 * i], end)
            at = skip_value(at, end, 0) if starts_with(at, end, "{", 1) else NULL
            out[i] = at != NULL and skip_space(at, end) == end
    return result.view(np.bool_)


def gather(data, bounds):
    """The texts as an array, with "null" for an empty one."""
    cdef Slices view = slices_of(data, bounds)
    cdef Builder out = builder()
    cdef Cursor null = b"null"
    cdef int64_t i
    try:
        with nogil:
            reserve(&out.data, view.total + 4 * view.count)
            for i in range(view.count):
                if view.bounds[2 * i] < view.bounds[2 * i + 1]:
                    add(&out, view.data + view.bounds[2 * i], view.data + view.bounds[2 * i + 1])
                else:
                    add(&out, null, null + 4)
        return to_strings(&out.data, &out.offsets)
    finally:
        discard(&out)


def compact(texts):
    """Drop the space between tokens, and escape any line break within a string."""
    cdef Strings view = strings_of(texts)
    cdef Builder out = builder()
    cdef Cursor at, end, stop, run
    cdef int64_t i
    try:
        with nogil:
            reserve(&out.data, total(view))
            for i in range(view.count):
                end = view.data + view.offsets[i + 1]
                at = skip_space(view.data + view.offsets[i], end)
                while at < end:
                    stop = skip_string(at, end)
                    stop = stop if stop else at + 1
                    run = find(at, stop, c"\n")
                    while run < stop:
                        append(&out.data, at, run - at)
                        append(&out.data, b"\\n", 2)
                        at = run + 1
                        run = find(at, stop, c"\n")
                    append(&out.data, at, stop - at)
                    at = skip_space(stop, end)
                add(&out, at, at)
        return to_strings(&out.data, &out.offsets)
    finally:
        discard(&out)


def kinds(data, bounds):
    """The Kind of each JSON value. An empty text is NONE."""
    cdef Slices view = slices_of(data, bounds)
    result = np.empty(view.count, np.uint8)
    cdef uint8_t[::1] out = result
    cdef Cursor end
    cdef int64_t i
    with nogil:
        for i in range(view.count):
            end = view.data + view.bounds[2 * i + 1]
            out[i] = kind(skip_space(view.data + view.bounds[2 * i], end), end)
    return result


cdef Kind kind(Cursor at, Cursor end) noexcept nogil:
    if at == end or at[0] == c"n":
        return NONE
    if at[0] == c'"':
        return STRING
    if at[0] in b"[{":
        return ARRAY if at[0] == c"[" else OBJECT
    if at[0] in b"tf":
        return BOOLEAN
    if at[0] == c"N":
        return NOT_A_NUMBER
    return INTEGER if skip_digits(at + (at[0] == c"-"), end) == end else FLOAT


def children(data, bounds):
    """Validate the arrays and objects among the texts, and list their elements and members.

    Returns three arrays with a row for each child: its parent's index, the bounds of its quoted
    key, and the bounds of its value. The key of an array's element is empty.
    """
    cdef Slices view = slices_of(data, bounds)
    cdef Buffer empty = Buffer(NULL, 0, 0)
    cdef Children found = Children(empty, empty, empty, 0, view.data)
    cdef Cursor at, end
    cdef int64_t i
    try:
        with nogil:
            for i in range(view.count):
                found.parent = i
                end = view.data + view.bounds[2 * i + 1]
                at = skip_space(view.data + view.bounds[2 * i], end)
                if at < end and at[0] in b"[{":
                    at = skip_container(at, end, 1, &found)
                    if not at or skip_space(at, end) < end:
                        raise InvalidText(i)
        return to_numpy(&found.parents, np.int64), to_bounds(&found.keys), to_bounds(&found.values)
    finally:
        release(&found.parents)
        release(&found.keys)
        release(&found.values)


cdef inline int code_unit(Cursor at, Cursor end) noexcept nogil:
    """The value of the \\uXXXX escape at `at`, or -1."""
    cdef int unit = 0, i
    if end - at < 6 or at[0] != c"\\" or at[1] != c"u":
        return -1
    for i in range(2, 6):
        if c"0" <= at[i] <= c"9":
            unit = 16 * unit + at[i] - c"0"
        elif c"a" <= at[i] | 32 <= c"f":
            unit = 16 * unit + (at[i] | 32) - c"a" + 10
        else:
            return -1
    return unit


cdef inline void put_character(Buffer* out, uint32_t code) noexcept nogil:
    cdef int tail = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000), i
    out.data[out.size] = (0xFF80 >> tail) | (code >> 6 * tail) if tail else code
    for i in range(1, tail + 1):
        out.data[out.size + i] = 0x80 | (code >> 6 * (tail - i)) & 0x3F
    out.size += tail + 1


cdef Cursor HEX = b"0123456789abcdef"
cdef Cursor ESCAPED = b'"\\/\b\f\n\r\t'
cdef Cursor LETTERS = b'"\\/bfnrt'
cdef uint8_t[256] MEANINGS  # for the letter after a backslash, the byte that it means, or 0
for place in range(8):
    MEANINGS[LETTERS[place]] = ESCAPED[place]


cdef Cursor unescape(Cursor at, Cursor end, Buffer* out, bint mend) noexcept nogil:
    """Decode one escape. It is longer than its character, so `out` has room."""
    cdef int code = code_unit(at, end), low
    if code < 0:
        if end - at < 2 or not MEANINGS[at[1]]:
            return NULL
        put_character(out, MEANINGS[at[1]])
        return at + 2
    if 0xD800 <= code < 0xE000:
        low = code_unit(at + 6, end)
        if code < 0xDC00 <= low < 0xE000:
            code = 0x10000 + (code - 0xD800 << 10) + low - 0xDC00
            at += 6
        elif mend:
            code = 0xFFFD
        else:
            return NULL
    put_character(out, code)
    return at + 6


cdef inline Cursor copy_unescaped(Cursor at, Cursor end, Buffer* out) noexcept nogil:
    """Copy the bytes before the next backslash to `out`, which has room, and return where they end.

    Prose has so many backslashes that a call of `memchr` for each would be slower.
    """
    cdef uint64_t[2] words
    cdef uint64_t first, second
    cdef uint8_t* to = out.data + out.size
    cdef int size = 16
    while end - at >= 16 and size == 16:
        memcpy(words, at, 16)
        memcpy(to, words, 16)
        first, second = backslashes(words[0]), backslashes(words[1])
        if not first | second:
            at, to = at + 16, to + 16
            continue
        size = trailing_zeros(first) >> 3 if first else 8 + (trailing_zeros(second) >> 3)
        at, to = at + size, to + size
    while at < end and at[0] != c"\\":
        to[0] = at[0]
        at, to = at + 1, to + 1
    out.size = to - out.data
    return at


cdef inline uint64_t backslashes(uint64_t word) noexcept nogil:
    """Search eight bytes. The result's lowest set bit is the top bit of the first backslash."""
    word ^= 0x5C5C5C5C5C5C5C5CULL
    return (word - 0x0101010101010101ULL) & ~word & 0x8080808080808080ULL


def unquote(data, bounds, bint mend):
    """Decode JSON strings; other values give "". With `mend`, a lone surrogate gives U+FFFD."""
    cdef Slices view = slices_of(data, bounds)
    cdef Builder out = builder()
    cdef Cursor at, end
    cdef int64_t i
    try:
        with nogil:
            reserve(&out.data, view.total)
            for i in range(view.count):
                at = view.data + view.bounds[2 * i]
                end = view.data + view.bounds[2 * i + 1]
                if end - at < 2 or at[0] != c'"':
                    add(&out, at, at)
                    continue
                at += 1
                end -= 1
                while True:
                    at = copy_unescaped(at, end, &out.data)
                    if at == end:
                        break
                    at = unescape(at, end, &out.data, mend)
                    if not at:
                        raise InvalidText(i)
                add(&out, at, at)
        return to_strings(&out.data, &out.offsets)
    finally:
        discard(&out)


cdef int escape_byte(uint8_t byte, Buffer* out) except -1 nogil:
    cdef int index = find(ESCAPED, ESCAPED + 8, byte) - ESCAPED
    if index < 8:
        append(out, b"\\", 1)
        return append(out, LETTERS + index, 1)
    append(out, b"\\u00", 4)
    append(out, HEX + (byte >> 4), 1)
    return append(out, HEX + (byte & 15), 1)


def quote(texts):
    """Encode as JSON strings, escaping only what must be."""
    cdef Strings view = strings_of(texts)
    cdef Builder out = builder()
    cdef Cursor at, end, plain, mark = b'"'
    cdef int64_t i
    try:
        with nogil:
            reserve(&out.data, total(view) * 9 // 8 + 2 * view.count)
            for i in range(view.count):
                plain = at = view.data + view.offsets[i]
                end = view.data + view.offsets[i + 1]
                append(&out.data, mark, 1)
                while at < end:
                    if at[0] < 32 or at[0] == c'"' or at[0] == c"\\":
                        append(&out.data, plain, at - plain)
                        escape_byte(at[0], &out.data)
                        plain = at + 1
                    at += 1
                append(&out.data, plain, end - plain)
                add(&out, mark, mark + 1)
        return to_strings(&out.data, &out.offsets)
    finally:
        discard(&out)


def splice(texts, const int64_t[::1] starts, const int64_t[::1] stops, inserts):
    """Replace bytes `starts[i]:stops[i]` of text i by `inserts[i]`, unless the start is negative.
    """
    cdef Strings view = strings_of(texts), new = strings_of(inserts)
    if not view.count == new.count == len(starts) == len(stops):
        raise ValueError("the arguments differ in length")
    cdef Builder out = builder()
    cdef Cursor at, end
    cdef int64_t i
    try:
        with nogil:
            reserve(&out.data, total(view) + total(new))
            for i in range(view.count):
                at = view.data + view.offsets[i]
                end = view.data + view.offsets[i + 1]
                if starts[i] < 0:
                    add(&out, at, end)
                    continue
                if not starts[i] <= stops[i] <= end - at:
                    raise IndexError(i)
                append(&out.data, at, starts[i])
                append(&out.data, new.data + new.offsets[i], new.offsets[i + 1] - new.offsets[i])
                add(&out, at + stops[i], end)
        return to_strings(&out.data, &out.offsets)
    finally:
        discard(&out)
