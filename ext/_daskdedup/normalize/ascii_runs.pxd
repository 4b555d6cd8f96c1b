"""Rewrites runs of ASCII eight bytes at a time, in an integer whose first byte is its lowest.

A mask has the top bit of each chosen byte.
"""

from libc.stdint cimport uint8_t, uint64_t
from libc.string cimport memcpy

from _daskdedup.common.builtins cimport trailing_zeros


cdef extern from * nogil:
    """
    #if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
    #error "daskdedup needs a little-endian CPU"
    #endif
    #define EACH_BYTE 0x0101010101010101ULL
    #define ALL_BYTES 0x8080808080808080ULL
    """
    const uint64_t EACH_BYTE, ALL_BYTES


cdef extern from "_daskdedup/normalize/signs.h" nogil:
    uint64_t signs_in_word(uint64_t word)


cdef struct AsciiRules:
    # Each is ALL_BYTES or 0. The others are the characters besides letters and digits.
    uint64_t lower_letters
    uint64_t stop_at_digits
    uint64_t stop_at_others
    uint64_t stop_at_signs  # which are # % * + - / < = > ^
    uint64_t others_are_spaces  # except for signs that it stops at. A run of them becomes one


cdef struct Cursor:
    const uint8_t* at
    uint8_t* out
    bint after_space


cdef inline uint64_t _between(uint64_t ascii, uint8_t low, uint8_t high) noexcept nogil:
    """No byte is above 127, so no sum carries into the next byte."""
    return (ascii + (128 - low) * EACH_BYTE) & ~(ascii + (127 - high) * EACH_BYTE) & ALL_BYTES


cdef inline uint64_t _without_first(uint64_t word, uint64_t mask) noexcept nogil:
    """Close the gap of the first byte in `mask`, if there is one."""
    cdef uint64_t before = ((mask & -mask) >> 7) - 1
    return word & before | word >> 8 & ~before


cdef inline Cursor rewrite_ascii(
    AsciiRules rules, Cursor cursor, const uint8_t* end
) noexcept nogil:
    """Go on until a byte that the rules stop at, or one above 127, or the last seven."""
    cdef uint64_t word, ascii, letters, digits, others, stops, spaces, repeats
    cdef uint64_t after_space = <uint64_t>cursor.after_space << 7
    cdef int size
    while end - cursor.at >= 8:
        memcpy(&word, cursor.at, 8)
        ascii = word & ~ALL_BYTES
        letters = _between(ascii | 0x20 * EACH_BYTE, ord("a"), ord("z"))
        digits = _between(ascii, ord("0"), ord("9"))
        others = ~(letters | digits)
        stops = word & ALL_BYTES | digits & rules.stop_at_digits | others & rules.stop_at_others
        if rules.stop_at_signs:
            stops |= signs_in_word(word) & ALL_BYTES
        spaces = others & rules.others_are_spaces
        word &= ~(spaces - (spaces >> 7))
        word |= (letters & rules.lower_letters | spaces) >> 2  # the bit of lower case is a space
        after_space |= spaces << 8
        repeats = spaces & after_space
        if stops:
            size = trailing_zeros(stops) >> 3
            cursor.out = _write(cursor.out, word, size, repeats & (stops ^ stops - 1) >> 8)
            return Cursor(cursor.at + size, cursor.out, after_space & stops & -stops != 0)
        cursor.out = _write(cursor.out, word, 8, repeats)
        cursor.at += 8
        after_space = spaces >> 56
    return Cursor(cursor.at, cursor.out, after_space != 0)


cdef inline uint8_t* _write(uint8_t* out, uint64_t word, int size, uint64_t drops) noexcept nogil:
    """Write eight bytes, of which the first `size` count, less `drops`."""
    while True:  # one drop is too common to be worth a branch
        word = _without_first(word, drops)
        size -= drops != 0
        drops = (drops & drops - 1) >> 8
        if not drops:
            memcpy(out, &word, 8)
            return out + size
