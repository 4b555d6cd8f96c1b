"""Rewrites text character by character, by a table of rules from daskdedup.text."""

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
from _daskdedup.normalize.ascii_runs cimport ALL_BYTES, Cursor, rewrite_ascii
from _daskdedup.normalize.composition cimport recompose


RULE_BYTES = 14  # the longest replacement, except for a COMPOUND's


cdef enum:
    UNCHANGED = 0  # the number of the rule for characters that stay
    SLACK = 16  # a whole Rule is copied at once


cdef inline bint is_decimal_separator(uint32_t code) noexcept nogil:
    return code == ord(".") or code == ord(",") or code in (0x60C, 0x66B, 0x2396, 0x2397, 0x2398)


@cython.final
cdef class Rewriter:
    def __init__(self, kinds, dict changes, classes, traits, compositions=()):
        """`kinds`, the combining `classes` and `traits` have an entry for every code point.

        `changes` has the characters' replacements. `compositions` has a row of three code points
        for each two characters that compose into one, and is needed for the kind COMBINING.
        """
        self.classes, self.traits = classes, traits
        rows = np.array(compositions, np.uint32).reshape(-1, 3)
        self.by_parts, self.by_result = rows[np.lexsort(rows.T[::-1])], rows[rows[:, 2].argsort()]
        self.compositions = Compositions(&self.classes[0], NULL, NULL, len(rows))
        if len(rows):
            self.compositions.by_parts = &self.by_parts[0, 0]
            self.compositions.by_result = &self.by_result[0, 0]

        chars = list({*changes, *map(chr, np.flatnonzero(kinds).tolist())})
        codes = np.fromiter(map(ord, chars), np.int64)
        texts = [changes.get(char, char).encode() for char in chars]
        sizes = np.fromiter(map(len, texts), np.int64)
        written = sizes + 2 * np.isin(kinds[codes], [SIGN, MINUS]) + 6 * (kinds[codes] == COMBINING)
        compounds = b""
        for i in np.flatnonzero(kinds[codes] == COMPOUND):  # its rule holds its offset there
            written[i] += 6 * sum([kinds[ord(char)] > SPACE for char in changes[chars[i]]])
            texts[i], compounds = len(compounds).to_bytes(4, "little"), compounds + texts[i]
        self.compounds = compounds
        self.growth = np.ceil(
            written / (1 + np.searchsorted([0x80, 0x800, 0x10000], codes, "right"))
        ).max(initial=1)

        rules = np.zeros(1 + len(chars), [("text", "S14"), ("size", "u1"), ("kind", "u1")])
        rules["text"][1:], rules["size"][1:], rules["kind"][1:] = texts, sizes, kinds[codes]
        numbers = np.full(CODE_POINTS, UNCHANGED, np.uint16)
        numbers[codes] = np.arange(1, len(rules))
        self.numbers = numbers
        self.storage = rules.view(np.uint8)
        self.rules = <const Rule*>&self.storage[0]

        others = set(map(chr, range(128))).difference(ascii_letters, digits)
        spaces = all([kinds[ord(char)] in (SPACE, SIGN, MINUS) for char in others])
        self.ascii.lower_letters = ALL_BYTES * ("A" in changes)
        self.ascii.stop_at_digits = ALL_BYTES * bool(kinds[ord("0")] == DIGIT)
        self.ascii.stop_at_others = ALL_BYTES * (not spaces and not others.isdisjoint(chars))
        self.ascii.stop_at_signs = ALL_BYTES * bool(kinds[ord("+")] == SIGN)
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
        cdef uint8_t* start = out.data + out.size
        out.size = self.write(Cursor(part.start, start, True), part.end, text, start).out - out.data
        return 0

    cdef Cursor write(
        self, Cursor cursor, const uint8_t* end, Text text, const uint8_t* out_start
    ) noexcept nogil:
        """Rewrite `text` from the cursor up to `end`. The output so far begins at `out_start`."""
        cdef const uint16_t* numbers = &self.numbers[0]
        cdef const Rule* rules = self.rules
        cdef const Rule* rule
        cdef Char found
        while cursor.at < end:
            if cursor.at[0] < 0x80:
                cursor = rewrite_ascii(self.ascii, cursor, end)
                if cursor.at == end:
                    break
            found = decode(cursor.at, end)
            rule = rules + numbers[found.code]
            if rule == rules:
                if end - cursor.at >= 4:
                    memcpy(cursor.out, cursor.at, 4)  # a fixed size needs no call
                else:
                    memcpy(cursor.out, cursor.at, found.size)
                cursor = Cursor(cursor.at + found.size, cursor.out + found.size, False)
                continue
            if rule.kind == MINUS and not self.is_minus_sign(
                Text(out_start, cursor.out), Text(cursor.at + found.size, text.end)
            ):
                rule = rules + numbers[ord(",")]
            if rule.kind == PLAIN or rule.kind == ATTACHED and rule.size == 0:
                memcpy(cursor.out, rule, sizeof(Rule))
                cursor = Cursor(cursor.at + found.size, cursor.out + rule.size, False)
            elif rule.kind == SPACE:
                cursor.out[0] = ord(" ")
                cursor = Cursor(cursor.at + found.size, cursor.out + (not cursor.after_space), True)
            elif rule.kind == COMBINING:
                memcpy(cursor.out, rule, sizeof(Rule))
                cursor = Cursor(cursor.at + found.size, cursor.out + rule.size, False)
                if self.may_change(Text(out_start, cursor.out - rule.size), found):
                    cursor.out = recompose(&self.compositions, out_start, cursor.out)
            elif rule.kind == ATTACHED or rule.kind == MARKED:
                cursor = self.write_sorted(cursor.at, end, cursor.out)
            elif rule.kind == DROPPED:
                cursor.at += found.size
            elif rule.kind == SIGN:
                cursor = self.write_signs(cursor, end)
            elif rule.kind == MINUS:
                cursor.out[0] = ord(" ")
                cursor.out += not cursor.after_space
                memcpy(cursor.out, b"- ", 2)
                cursor = Cursor(cursor.at + found.size, cursor.out + 2, True)
            elif rule.kind == DIGIT:
                cursor.out[0] = ord("0")
                cursor = Cursor(self.skip_number(cursor.at, end), cursor.out + 1, False)
            elif rule.kind == SIGMA:
                cursor.out[0] = 0xCF
                cursor.out[1] = 0x82 if self.is_final(text, cursor.at) else 0x83  # ς or σ
                cursor = Cursor(cursor.at + 2, cursor.out + 2, False)
            else:
                cursor.at += found.size
                cursor = self.write_compound(rule, cursor, out_start)
        return cursor

    cdef inline bint may_change(self, Text written, Char last) noexcept nogil:
        """Whether NFC may change the `written` text, which is in NFC, once `last` follows it."""
        if written.start == written.end:
            return False
        cdef Char before = decode_before(written.start, written.end)
        if self.traits[last.code] & SECOND_PART:
            return self.classes[before.code] or self.traits[before.code] & FIRST_PART
        return self.classes[before.code] > self.classes[last.code]

    cdef const uint8_t* skip(self, int kind, const uint8_t* at, const uint8_t* end) noexcept nogil:
        """Where the run of characters of this kind ends. It may have DROPPED ones too."""
        cdef Char found
        while at < end:
            found = decode(at, end)
            if self.rule_of(found).kind != kind and self.rule_of(found).kind != DROPPED:
                break
            at += found.size
        return at

    cdef Cursor write_compound(
        self, const Rule* rule, Cursor cursor, const uint8_t* out_start
    ) noexcept nogil:
        cdef uint32_t offset
        memcpy(&offset, rule.text, 4)
        cdef Text text = Text(&self.compounds[offset], &self.compounds[offset] + rule.size)
        cdef Cursor inner = Cursor(text.start, cursor.out, cursor.after_space)
        inner = self.write(inner, text.end, text, out_start)
        return Cursor(cursor.at, inner.out, inner.after_space)

    cdef Cursor write_signs(self, Cursor cursor, const uint8_t* end) noexcept nogil:
        cdef const Rule* rule
        cdef Char found
        cursor.out[0] = ord(" ")
        cursor.out += not cursor.after_space
        while cursor.at < end:
            found = decode(cursor.at, end)
            rule = self.rule_of(found)
            if rule.kind != SIGN and rule.kind != DROPPED:
                break
            memcpy(cursor.out, rule, sizeof(Rule))
            cursor.at += found.size
            cursor.out += rule.size
        cursor.out[0] = ord(" ")
        return Cursor(cursor.at, cursor.out + 1, True)

    cdef bint is_minus_sign(self, Text written, Text following) noexcept nogil:
        """Whether a digit or a bracket follows, and the output does not end in two letters."""
        following.start = self.skip(DROPPED, following.start, following.end)
        if following.start == following.end:
            return False
        if not self.traits[decode(following.start, following.end).code] & STARTS_OPERAND:
            return False
        cdef int letters = 0
        cdef Char found
        while letters < 2 and written.end > written.start:
            found = decode_before(written.start, written.end)
            if not self.traits[found.code] & (LETTER | MARK):
                break
            letters += self.traits[found.code] & LETTER != 0
            written.end -= found.size
        return letters < 2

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
            if not self.traits[found.code] & CASE_IGNORABLE:
                break
            at -= found.size
        if not self.traits[found.code] & CASED:
            return False
        at = sigma + 2
        while at < text.end:
            found = decode(at, text.end)
            if not self.traits[found.code] & CASE_IGNORABLE:
                return not self.traits[found.code] & CASED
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
                rule = self.rule_of(found)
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
