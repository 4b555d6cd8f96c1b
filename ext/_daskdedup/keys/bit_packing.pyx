"""Stores the pages of a shuffle in as few bits as their values need.

A page of a matrix is stored column by column. Each value is cut into its top 24 and its low 40
bits, which for a document's number are its partition and its row. Each of those is stored as its
distance from the least in the page. A first column that ascends is stored as its differences.

A page of lists is stored word by word. Ascending words whose low `DROPPED_BITS` are zero, as in a
set of shortened shingles, are stored as the differences of their other bits.

A packed page starts with a zero byte and ends in `PADDING`. One that packing would not make smaller
stays as it is, which its size tells.
"""

import numpy as np

from libc.stdint cimport UINT64_MAX, int64_t, uint8_t, uint64_t
from libc.string cimport memcpy, memset

from _daskdedup.common.builtins cimport leading_zeros


cdef enum:
    LOW_BITS = 40
    ZERO_BITS = 28
    COUNT_BITS = 16  # for the length of a run of ascending words
    WIDTH_BITS = 6
    PADDING = 8  # so that any bits can be read with one load of 8 bytes
    COLUMN_BYTES = 24  # at most, for what a column needs besides its values

DROPPED_BITS = ZERO_BITS
cdef uint64_t LOW = (1ULL << LOW_BITS) - 1, ZEROS = (1ULL << ZERO_BITS) - 1


cdef struct Writer:
    uint8_t* at
    uint64_t held
    int bits  # how many are held, always under 8 between two calls


cdef inline void put(Writer* writer, uint64_t value, int width) noexcept nogil:
    """Append a `value` of up to 56 bits."""
    writer.held |= value << writer.bits
    writer.bits += width
    memcpy(writer.at, &writer.held, 8)
    writer.at += writer.bits >> 3
    writer.held >>= writer.bits & 56
    writer.bits &= 7


cdef inline void put_word(Writer* writer, uint64_t word) noexcept nogil:
    put(writer, word >> LOW_BITS, 64 - LOW_BITS)
    put(writer, word & LOW, LOW_BITS)


cdef struct Reader:
    const uint8_t* data
    uint64_t position  # in bits
    uint64_t end  # where the padding starts


cdef inline int expect(const Reader* reader, uint64_t bits) except -1 nogil:
    if reader.position + bits > reader.end:
        raise ValueError("a packed page is cut short")
    return 0


cdef inline uint64_t take(Reader* reader, int width) noexcept nogil:
    cdef uint64_t word
    memcpy(&word, reader.data + (reader.position >> 3), 8)
    word = word >> (reader.position & 7) & ((1ULL << width) - 1)
    reader.position += width
    return word


cdef inline uint64_t take_word(Reader* reader) noexcept nogil:
    cdef uint64_t top = take(reader, 64 - LOW_BITS)
    return top << LOW_BITS | take(reader, LOW_BITS)


cdef inline int width_of(uint64_t value) noexcept nogil:
    return 64 - leading_zeros(value) if value else 0


cdef inline bint ascends(const uint64_t* values, int64_t count, int64_t stride) noexcept nogil:
    cdef int64_t i
    for i in range(1, count):
        if values[i * stride] < values[(i - 1) * stride]:
            return False
    return True


cdef void put_column(
    Writer* shared, const uint64_t* values, int64_t count, int64_t stride, bint differences
) noexcept nogil:
    cdef Writer writer = shared[0]
    cdef uint64_t value, top = UINT64_MAX, low = UINT64_MAX, top_end = 0, low_end = 0
    cdef uint64_t subtracted = UINT64_MAX if differences else 0
    cdef int64_t i
    for i in range(1, count):
        value = values[i * stride] - (values[(i - 1) * stride] & subtracted)
        top, top_end = min(top, value >> LOW_BITS), max(top_end, value >> LOW_BITS)
        low, low_end = min(low, value & LOW), max(low_end, value & LOW)
    top, low = min(top, top_end), min(low, low_end)  # zeros, if there is only one row
    cdef int top_width = width_of(top_end - top), low_width = width_of(low_end - low)
    put(&writer, differences, 1)
    put(&writer, top_width, WIDTH_BITS)
    put(&writer, low_width, WIDTH_BITS)
    put_word(&writer, top << LOW_BITS | low)
    put_word(&writer, values[0])
    for i in range(1, count):
        value = values[i * stride] - (values[(i - 1) * stride] & subtracted)
        put(&writer, (value >> LOW_BITS) - top, top_width)
        put(&writer, (value & LOW) - low, low_width)
    shared[0] = writer


cdef int take_column(Reader* shared, uint64_t* values, int64_t count, int64_t stride) except -1 nogil:
    expect(shared, 1 + 2 * WIDTH_BITS + 128)
    cdef Reader reader = shared[0]
    cdef uint64_t added = UINT64_MAX if take(&reader, 1) else 0
    cdef int top_width = take(&reader, WIDTH_BITS)
    cdef int low_width = take(&reader, WIDTH_BITS)
    cdef uint64_t least = take_word(&reader)
    cdef uint64_t value = take_word(&reader)
    cdef int64_t i
    expect(&reader, (count - 1) * (top_width + low_width))
    values[0] = value
    for i in range(1, count):
        value = (value & added) + least + (take(&reader, top_width) << LOW_BITS)
        value += take(&reader, low_width)
        values[i * stride] = value
    shared[0] = reader
    return 0


cdef void put_words(Writer* shared, const uint64_t* words, int64_t count) noexcept nogil:
    """Each run is a bit 1, its length, a width and its differences. Any other word follows a 0."""
    cdef Writer writer = shared[0]
    cdef int64_t i, start = 0, stop, most
    cdef uint64_t before, all_bits
    cdef int width
    while start < count:
        stop, most, before, all_bits = start, min(count, start + (1 << COUNT_BITS) - 1), 0, 0
        while stop < most and not words[stop] & ZEROS and words[stop] >= before:
            all_bits |= words[stop] - before
            before = words[stop]
            stop += 1
        put(&writer, stop > start, 1)
        if stop == start:
            put_word(&writer, words[start])
            start += 1
            continue
        width, before = width_of(all_bits >> ZERO_BITS), 0
        put(&writer, stop - start, COUNT_BITS)
        put(&writer, width, WIDTH_BITS)
        for i in range(start, stop):
            put(&writer, (words[i] - before) >> ZERO_BITS, width)
            before = words[i]
        start = stop
    shared[0] = writer


cdef int take_words(Reader reader, uint64_t* words, int64_t count) except -1 nogil:
    cdef int64_t i, done = 0, length
    cdef uint64_t word
    cdef int width
    while done < count:
        expect(&reader, 1 + COUNT_BITS + WIDTH_BITS)
        if not take(&reader, 1):
            expect(&reader, 64)
            words[done] = take_word(&reader)
            done += 1
            continue
        length = take(&reader, COUNT_BITS)
        width, word = take(&reader, WIDTH_BITS), 0
        expect(&reader, length * width)
        if length > count - done:
            raise ValueError("a packed page has too many words")
        for i in range(done, done + length):
            word += take(&reader, width) << ZERO_BITS
            words[i] = word
        done += length
    return 0


cdef int64_t pack_page(
    const uint64_t* words, int64_t count, int64_t columns, uint8_t* out
) noexcept nogil:
    cdef Writer writer = Writer(out, 0, 0)
    cdef int64_t column, rows = count // max(columns, 1)
    put(&writer, 0, 8)
    if not columns:
        put_words(&writer, words, count)
    for column in range(columns if rows else 0):
        put_column(&writer, words + column, rows, columns, not column and ascends(words, rows, columns))
    writer.at += writer.bits > 0
    memset(writer.at, 0, PADDING)
    if writer.at + PADDING - out < 8 * count:
        return writer.at + PADDING - out
    memcpy(out, words, 8 * count)
    return 8 * count


cdef int require_pages(const int64_t[::1] offsets, int64_t size, int64_t multiple) except -1:
    cdef int64_t page
    if not offsets.shape[0] or offsets[0] or offsets[offsets.shape[0] - 1] != size:
        raise ValueError("the pages must cover the data")
    for page in range(1, offsets.shape[0]):
        if offsets[page] < offsets[page - 1] or offsets[page] % multiple:
            raise ValueError("the pages must follow one another, and hold whole rows")
    return 0


def pack_pages(const uint64_t[::1] words, const int64_t[::1] offsets, unsigned int columns):
    """Pack each page by itself, and return the bytes and the offset of each page in them.

    The pages lie between the byte `offsets`. They are rows of so many `columns`, or lists if 0.
    """
    require_pages(offsets, 8 * words.shape[0], 8 * max(columns, 1))
    # A word never takes more than 65 bits.
    packed = np.empty(words.shape[0] * 65 // 8 + COLUMN_BYTES * columns + 4 * PADDING, np.uint8)
    ends = np.zeros(offsets.shape[0], np.int64)
    cdef uint8_t[::1] out = packed
    cdef int64_t[::1] end = ends
    cdef int64_t page, count
    with nogil:
        for page in range(offsets.shape[0] - 1):
            count, end[page + 1] = (offsets[page + 1] - offsets[page]) // 8, end[page]
            if count:
                end[page + 1] += pack_page(&words[offsets[page] // 8], count, columns, &out[end[page]])
    return packed[: end[offsets.shape[0] - 1]], ends


def unpack_pages(
    const uint8_t[::1] data,
    const int64_t[::1] offsets,
    const int64_t[::1] unpacked_offsets,
    unsigned int columns,
):
    """Undo `pack_pages`, which was given `unpacked_offsets` and returned `data` and `offsets`."""
    if not 0 < offsets.shape[0] == unpacked_offsets.shape[0]:
        raise ValueError("every page needs its size")
    cdef int64_t page, column, size, count, total = unpacked_offsets[offsets.shape[0] - 1]
    require_pages(offsets, data.shape[0], 1)
    require_pages(unpacked_offsets, total, 8 * max(columns, 1))
    result = np.empty(total // 8, np.uint64)
    cdef uint64_t[::1] out = result
    cdef uint64_t* words
    cdef Reader reader
    with nogil:
        for page in range(offsets.shape[0] - 1):
            size = offsets[page + 1] - offsets[page]
            count = (unpacked_offsets[page + 1] - unpacked_offsets[page]) // 8
            if not count:
                continue
            words = &out[unpacked_offsets[page] // 8]
            if size == 8 * count:
                memcpy(words, &data[offsets[page]], size)
                continue
            if size <= PADDING:
                raise ValueError("a packed page is cut short")
            reader = Reader(&data[offsets[page]], 8, 8 * (size - PADDING))
            if not columns:
                take_words(reader, words, count)
            for column in range(columns):
                take_column(&reader, words + column, count // columns, columns)
    return result
