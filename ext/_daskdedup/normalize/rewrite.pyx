"""Rewrites text character by character, by the tables of daskdedup.text.normalize."""

from string import ascii_letters, digits

import numpy as np

cimport cython
from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t
from libc.string cimport memcpy, memmove

from _daskdedup.common.buffers cimport (
    Buffer, Strings, append_int, release, reserve, strings_of, to_strings
)
from _daskdedup.common.utf8 cimport (
    CODE_POINTS, Char, Text, decode, decode_before, strip as strip_text, text_at
)
from _daskdedup.normalize.ascii_runs cimport ALL_BYTES, AsciiRules, Cursor, rewrite_ascii


cpdef enum Kind:
    PLAIN  # becomes its replacement, or stays if it has none
    SPACE  # a run of these becomes one space
    DIGIT  # starts a number, which becomes 0
    SIGMA  # the capital sigma, whose lower case depends on its neighbours
    ATTACHED  # decomposes into combining marks, which NFD sorts with those before them
    MARKED  # decomposes into a base and combining marks that are kept


cdef enum:
    UNCHANGED = 0  # the number of the rule for characters that stay
    SLACK = 16  # a whole Rule is copied at once


cdef inline bint is_decimal_separator(uint32_t code) noexcept nogil:
    return code == ord(".") or code == ord(",") or code in (0x60C, 0x66B, 0x2396, 0x2397, 0x2398)


@cython.final
cdef class Rewriter:
    def __init__(self, kinds, dict changes, classes, ignorable, cased):
        """The arrays have an entry for every code point. `classes` are the combining classes."""
        self.classes = classes
        self.ignorable = ignorable.view(np.uint8)
        self.cased = cased.view(np.uint8)

        chars = list({*changes, *map(chr, np.flatnonzero(kinds).tolist())})
        codes = np.fromiter(map(ord, chars), np.int64)
        texts = [changes.get(char, char).encode() for char in chars]
        rules = np.zeros(1 + len(chars), [("text", "S14"), ("size", "u1"), ("kind", "u1")])
        rules["text"][1:], rules["size"][1:] = texts, list(map(len, texts))
        rules["kind"][1:] = kinds[codes]
        numbers = np.full(CODE_POINTS, UNCHANGED, np.uint16)
        numbers[codes] = np.arange(1, len(rules))
        self.numbers = numbers
        self.storage = rules.view(np.uint8)
        self.rules = <const Rule*>&self.storage[0]

        sizes = 1 + np.searchsorted([0x80, 0x800, 0x10000], codes, "right")
        self.growth = np.ceil(rules["size"][1:] / sizes).max(initial=1)

        others = set(map(chr, range(128))).difference(ascii_letters, digits)
        spaces = all(kinds[ord(char)] == SPACE for char in others)
        self.ascii.lower_letters = ALL_BYTES * ("A" in changes)
        self.ascii.stop_at_digits = ALL_BYTES * bool(kinds[ord("0")] == DIGIT)
        self.ascii.stop_at_others = ALL_BYTES * (not spaces and not others.isdisjoint(chars))
        self.ascii.others_are_spaces = ALL_BYTES * spaces

    def rewrite(self, texts, *, bint strip):
        cdef Strings view = strings_of(texts)
        cdef Buffer data = Buffer(NULL, 0, 0), offsets = Buffer(NULL, 0, 0)
        cdef Text text, kept
        cdef uint8_t* out
        cdef int64_t i, start
        try:
            with nogil:
                reserve(&data, view.offsets[view.count] - view.offsets[0])
                append_int(&offsets, 0)
                for i in range(view.count):
                    text, start = text_at(&view, i), data.size
                    self.append(text, text, &data)
                    if strip:
                        out = data.data + start
                        kept = strip_text(out, data.data + data.size)
                        if kept.start != out:
                            memmove(out, kept.start, kept.end - kept.start)
                        data.size = start + (kept.end - kept.start)
                    append_int(&offsets, data.size)
            return to_strings(&data, &offsets)
        finally:
            release(&data)
            release(&offsets)

    cdef int append(self, Text part, Text text, Buffer* out) except -1 nogil:
        """Rewrite a `part` of `text`, which must not divide a number or a letter and its marks."""
        reserve(out, self.growth * (part.end - part.start) + SLACK)
        out.size = self.write(part, text, out.data + out.size) - out.data
        return 0

    cdef uint8_t* write(self, Text part, Text text, uint8_t* out) noexcept nogil:
        """Returns where the result ends."""
        cdef Cursor cursor = Cursor(part.start, out, True)
        cdef const uint16_t* numbers = &self.numbers[0]
        cdef const Rule* rules = self.rules
        cdef const Rule* rule
        cdef Char found
        while cursor.at < part.end:
            if cursor.at[0] < 0x80:
                cursor = rewrite_ascii(self.ascii, cursor, part.end)
                if cursor.at == part.end:
                    break
            found = decode(cursor.at, part.end)
            rule = rules + numbers[found.code]
            if rule == rules:
                if part.end - cursor.at >= 4:
                    memcpy(cursor.out, cursor.at, 4)  # a fixed size needs no call
                else:
                    memcpy(cursor.out, cursor.at, found.size)
                cursor = Cursor(cursor.at + found.size, cursor.out + found.size, False)
            elif rule.kind == PLAIN or rule.kind == ATTACHED and rule.size == 0:
                memcpy(cursor.out, rule, sizeof(Rule))
                cursor = Cursor(cursor.at + found.size, cursor.out + rule.size, False)
            elif rule.kind == SPACE:
                cursor.out[0] = ord(" ")
                cursor = Cursor(cursor.at + found.size, cursor.out + (not cursor.after_space), True)
            elif rule.kind == DIGIT:
                cursor.out[0] = ord("0")
                cursor = Cursor(self.skip_number(cursor.at, part.end), cursor.out + 1, False)
            elif rule.kind == SIGMA:
                cursor.out[0] = 0xCF
                cursor.out[1] = 0x82 if self.is_final(text, cursor.at) else 0x83  # ς or σ
                cursor = Cursor(cursor.at + 2, cursor.out + 2, False)
            else:
                cursor = self.write_sorted(cursor.at, part.end, cursor.out)
        return cursor.out

    cdef const uint8_t* skip(self, int kind, const uint8_t* at, const uint8_t* end) noexcept nogil:
        cdef Char found
        while at < end:
            found = decode(at, end)
            if self.rules[self.numbers[found.code]].kind != kind:
                break
            at += found.size
        return at

    cdef const uint8_t* skip_number(self, const uint8_t* at, const uint8_t* end) noexcept nogil:
        """A number is digits, then at most one separator with more digits."""
        at = self.skip(DIGIT, at, end)
        if at == end:
            return at
        cdef Char separator = decode(at, end)
        if not is_decimal_separator(separator.code):
            return at
        cdef const uint8_t* after = self.skip(DIGIT, at + separator.size, end)
        return after if after > at + separator.size else at

    cdef bint is_final(self, Text text, const uint8_t* sigma) noexcept nogil:
        """Whether a cased letter comes before the sigma and none after it."""
        cdef const uint8_t* at = sigma
        cdef Char found
        while True:
            if at == text.start:
                return False
            found = decode_before(text.start, at)
            if not self.ignorable[found.code]:
                break
            at -= found.size
        if not self.cased[found.code]:
            return False
        at = sigma + 2
        while at < text.end:
            found = decode(at, text.end)
            if not self.ignorable[found.code]:
                return not self.cased[found.code]
            at += found.size
        return True

    cdef Cursor write_sorted(
        self, const uint8_t* start, const uint8_t* end, uint8_t* out
    ) noexcept nogil:
        """Write a character and those attached to it in NFD's order.

        That order is stable and by combining class, so dropping marks first does not change it.
        There is one pass for each class that occurs.
        """
        end = self.skip(ATTACHED, start + decode(start, end).size, end)
        cdef const uint8_t* at
        cdef const Rule* rule
        cdef Char found, part
        cdef int i, current = 0, following
        while current < 256:
            following = 256
            at = start
            while at < end:
                found = decode(at, end)
                rule = self.rules + self.numbers[found.code]
                i = 0
                while i < rule.size:
                    part = decode(rule.text + i, rule.text + rule.size)
                    if self.classes[part.code] == current:
                        memcpy(out, rule.text + i, part.size)
                        out += part.size
                    elif self.classes[part.code] > current:
                        following = min(following, self.classes[part.code])
                    i += part.size
                at += found.size
            current = following
        return Cursor(end, out, False)
