"""Divides the windows of a text into spans, by mod-minimizers (Groot Koerkamp and Pibiri, 2024).

A window's anchor is a part of it that is `stride - 1` bytes shorter. The anchor's offset in the
window is that of the gram with the least hash, modulo the stride, so it depends on the window's
content alone. Equal windows therefore have equal anchors, and neighbouring windows mostly share the
very same bytes as their anchor.
"""

from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t

from _daskdedup.common.buffers cimport Buffer, Strings, append, release, strings_of, to_numpy
from _daskdedup.common.mixing cimport GOLDEN, scramble
from _daskdedup.common.xxh cimport XXH3_64bits
from _daskdedup.substrings.places cimport PERIODIC, SIZE_BITS, Place, pack
from _daskdedup.substrings.shape cimport Shape, shape_of


cdef struct Source:
    const uint8_t* text
    int64_t size
    uint64_t document
    uint64_t group
    const uint32_t* gear


cdef struct Key:
    uint64_t anchor
    uint64_t document
    uint64_t place
    uint64_t content


cdef struct Minimum:
    int64_t at
    uint32_t hash
    uint32_t last  # the hash of the last gram that was looked at


cdef void fill_gear(uint32_t* gear, int64_t gram) noexcept:
    """Fill the table of the rolling hash, `hash = 2 * hash + gear[byte]`.

    The values are shifted so that a byte leaves the 32 bits of the hash after `gram` steps. They
    are also multiples of 21, which 2**p - 1 divides for p = 1, 2 and 3. A gram with such a period p
    then hashes to minus a weighted mean of its bytes' values. That lies in the upper half of all
    hashes, so such a gram is hardly ever the least.
    """
    cdef uint64_t byte, value
    for byte in range(256):
        value = scramble(GOLDEN * (byte + 1)) % max((1ULL << (gram - 1)) // 21, 1) + 1
        gear[byte] = <uint32_t>(21 * value << (32 - gram))


cdef inline Minimum minimum_of(const Source* source, int64_t start, Shape shape) noexcept nogil:
    """The gram with the least hash in the window at `start`. Of equal ones, the first."""
    cdef const uint8_t* text = source.text
    cdef uint32_t rolling = 0
    cdef uint64_t least = ~0ULL
    cdef int64_t at
    for at in range(start, start + shape.gram - 1):
        rolling = 2 * rolling + source.gear[text[at]]
    text += shape.gram - 1
    for at in range(start, start + shape.grams):
        rolling = 2 * rolling + source.gear[text[at]]
        least = min(least, <uint64_t>rolling << 32 | <uint64_t>at)
    return Minimum(<uint32_t>least, least >> 32, rolling)


cdef inline int add_key(
    Buffer* keys, const Source* source, Place place, int64_t anchor, uint64_t content, Shape shape
) except -1 nogil:
    cdef uint64_t digest = XXH3_64bits(source.text + anchor, shape.window - shape.stride + 1)
    cdef Key key = Key(digest ^ source.group, source.document, pack(place), content)
    return append(keys, &key, sizeof(key))


cdef inline int add_spans(
    Buffer* keys, const Source* source, int64_t start, int64_t stop, int64_t least, Shape shape
) except -1 nogil:
    """Add the spans of the windows from `start` up to `stop`, whose least gram is at `least`."""
    cdef int64_t anchor = start + (least - start) % shape.stride
    cdef uint64_t content
    cdef Place span
    while start < stop:
        span = Place(start, min(anchor + 1, stop) - start, shape.stride - 1 - (anchor - start))
        content = XXH3_64bits(source.text + start, span.windows - 1 + shape.window) + span.phase
        add_key(keys, source, span, anchor, content, shape)
        start += span.windows
        anchor += shape.stride
    return 0


cdef inline int64_t count_periodic(
    const Source* source, int64_t start, int64_t period, int64_t window
) noexcept nogil:
    """How many windows from `start` on equal the one `period` before."""
    cdef int64_t end = start
    if period > start:
        return 0
    while end < source.size and source.text[end] == source.text[end - period]:
        end += 1
    return max(end - start - window + 1, 0)


cdef int add_text(Buffer* keys, const Source* source, Shape shape) except -1 nogil:
    cdef int64_t start = 0, stop, limit, period, periodic, windows = source.size - shape.window + 1
    cdef const uint8_t* entering = source.text + shape.grams + shape.gram - 2
    cdef Minimum least = minimum_of(source, 0, shape), before
    cdef uint32_t rolling
    while True:
        # The minimum holds until a smaller gram enters the window, or it leaves.
        stop, limit, rolling = start + 1, min(least.at + 1, windows), least.last
        while stop < limit:
            rolling = 2 * rolling + source.gear[entering[stop]]
            if rolling < least.hash:
                break
            stop += 1
        add_spans(keys, source, start, stop, least.at, shape)
        start = stop
        if start == windows:
            return 0
        if start < limit:
            least = Minimum(start + shape.grams - 1, rolling, rolling)
            continue
        before, least = least, minimum_of(source, start, shape)
        if least.hash != before.hash:
            continue
        # In periodic text, such as a run of one byte, every window might have its own anchor.
        period = least.at - before.at
        periodic = count_periodic(source, start, period, shape.window)
        if periodic:
            add_key(keys, source, Place(start, periodic, PERIODIC), start, period, shape)
            start += periodic
            if start == windows:
                return 0
            least = minimum_of(source, start, shape)


def span_keys(texts, const uint64_t[:] numbers, const uint64_t[:] groups, int64_t window):
    """`[anchor, document, place, content]` for each span, in order. Every window is in one.

    `anchor` and `content` are hashes. A periodic span has its period as its content.
    """
    cdef Strings view = strings_of(texts)
    if not view.count == len(numbers) == len(groups):
        raise ValueError("each text needs a number and a group")
    cdef Shape shape = shape_of(window)
    cdef uint32_t[256] gear
    fill_gear(gear, shape.gram)
    cdef Buffer keys = Buffer(NULL, 0, 0)
    cdef Source source
    cdef int64_t i, size
    try:
        with nogil:
            for i in range(view.count):
                size = view.offsets[i + 1] - view.offsets[i]
                if size > 1 << SIZE_BITS:
                    raise ValueError("a text is too long")
                if size >= window:
                    source = Source(view.data + view.offsets[i], size, numbers[i], groups[i], &gear[0])
                    add_text(&keys, &source, shape)
        return to_numpy(&keys, "u8").reshape(-1, 4)
    finally:
        release(&keys)


def span_density(int64_t window):
    """The expected number of spans for each byte of ordinary text."""
    cdef Shape shape = shape_of(window)
    return (shape.grams // shape.stride + 1) / <double>(shape.grams + 1)


def periodic(places):
    """Which of these packed places are periodic spans."""
    return places.astype("u1") == PERIODIC
