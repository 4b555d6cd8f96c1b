cimport cython
from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t

from _daskdedup.common.buffers cimport Buffer
from _daskdedup.common.utf8 cimport Char, Text
from _daskdedup.normalize.ascii_runs cimport AsciiRules, Cursor
from _daskdedup.normalize.composition cimport Compositions


cpdef enum Kind:
    PLAIN  # becomes its replacement, or stays if it has none
    SPACE  # a run of these becomes one space
    DIGIT  # starts a number, which becomes 0
    SIGMA  # the capital sigma, whose lower case depends on its neighbours
    ATTACHED  # decomposes into combining marks, which NFD sorts with those before them
    MARKED  # decomposes into a base and combining marks that are kept
    COMBINING  # stays, but may compose with the characters before it or sort before them, by NFC
    DROPPED  # is left out, as if it had never been there
    SIGN  # a run of these gets a space on both sides
    MINUS  # gets a space on both sides where it is a minus sign, and is otherwise like a comma
    COMPOUND  # its replacement, which may be of any length, is rewritten in its turn


cpdef enum Trait:  # bits that say what a character means for its neighbours
    CASED = 1
    CASE_IGNORABLE = 2
    LETTER = 4  # of a script with spaces
    MARK = 8
    STARTS_OPERAND = 16  # a digit or an opening bracket
    FIRST_PART = 32  # of a composed character, or is composed itself
    SECOND_PART = 64


cdef struct Rule:
    uint8_t text[14]
    uint8_t size
    uint8_t kind


@cython.final
cdef class Rewriter:
    cdef const uint16_t[::1] numbers  # of each character's rule
    cdef const uint8_t[::1] storage
    cdef const Rule* rules
    cdef const uint8_t[::1] compounds  # the replacements of those characters, end to end
    cdef const uint8_t[::1] classes, traits
    cdef const uint32_t[:, ::1] by_parts, by_result
    cdef Compositions compositions
    cdef AsciiRules ascii
    cdef int64_t growth  # the most bytes that one byte becomes

    cdef int append(self, Text part, Text text, Buffer* out) except -1 nogil
    cdef Cursor write(
        self, Cursor cursor, const uint8_t* end, Text text, const uint8_t* out_start
    ) noexcept nogil
    cdef inline const Rule* rule_of(self, Char char) noexcept nogil:
        return self.rules + self.numbers[char.code]

    cdef inline bint may_change(self, Text written, Char last) noexcept nogil
    cdef const uint8_t* skip(self, int kind, const uint8_t* at, const uint8_t* end) noexcept nogil
    cdef Cursor write_compound(
        self, const Rule* rule, Cursor cursor, const uint8_t* out_start
    ) noexcept nogil
    cdef Cursor write_signs(self, Cursor cursor, const uint8_t* end) noexcept nogil
    cdef bint is_minus_sign(self, Text written, Text following) noexcept nogil
    cdef const uint8_t* skip_number(self, const uint8_t* at, const uint8_t* end) noexcept nogil
    cdef bint is_final(self, Text text, const uint8_t* sigma) noexcept nogil
    cdef Cursor write_sorted(
        self, const uint8_t* start, const uint8_t* end, uint8_t* out
    ) noexcept nogil
