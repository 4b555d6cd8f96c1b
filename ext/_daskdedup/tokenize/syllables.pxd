"""The syllables that spaCy gives to pyvi's model, found in linear time.

The first of these that fits is taken: an abbreviation, an arrow or an ellipsis, a URL, an email
address, a number with separators, a run of word characters, any other character.
"""

from libc.stdint cimport uint8_t, uint32_t
from libc.string cimport memcmp, strchr, strlen

from _daskdedup.common.utf8 cimport Char, Text, decode, first_word


cdef enum:  # the low bits of `Scanner.characters`. The bits above hold the lower case
    SPACE = 1 << 0
    WORD = 1 << 1  # \w
    DECIMAL = 1 << 2
    DIGIT = 1 << 3
    UPPER = 1 << 4
    LOWER = 1 << 5
    TITLE = 1 << 6
    CAPITAL = 1 << 7  # may be in an abbreviation
    MAILBOX = 1 << 8  # may be before the @ of an email address
    HOST = 1 << 9  # may be in a part of the host's name, after the @
    PUNCTUATION = 1 << 10  # of ASCII
    PROPERTY_BITS = 11


cdef struct Scanner:
    const uint32_t* characters  # by code point
    const uint8_t* at
    const uint8_t* end
    const uint8_t* no_email_before  # without this, "a.a.a." is read to its end from every letter


cdef inline Text next_syllable(Scanner* self) noexcept nogil:
    """The next syllable, or an empty text after the last one."""
    cdef const uint8_t* start = _skip(self, self.at, SPACE)
    self.at = start if start == self.end else _end_of_syllable(self, start)
    return Text(start, self.at)


cdef inline const uint8_t* _end_of_syllable(Scanner* self, const uint8_t* start) noexcept nogil:
    cdef const uint8_t* word = _skip(self, start, WORD)
    cdef const uint8_t* end
    if word == start:
        end = _end_of_arrow(self, start) or _end_of_email(self, start)
        return end or start + decode(start, self.end).size
    if _is_at(self, word, b".") and _is_abbreviation(self, Text(start, word)):
        return word + 1
    if _is_at(self, word, b"://") and _skip(self, word + 3, SPACE) == word + 3 < self.end:
        return first_word(word, self.end).end
    if _is_at(self, word, b" ") and not _skip(self, start, DECIMAL) > start:  # as most are
        return word
    return _end_of_email(self, start) or _end_of_number(self, start) or word


cdef inline bint _is_abbreviation(const Scanner* self, Text word) noexcept nogil:
    cdef const uint8_t* at = word.start
    return (
        _skip(self, at, CAPITAL) == word.end
        or _is_at(self, at, b"Tp.") or _is_at(self, at, b"ThS.") or _is_at(self, at, b"Dr.")
        or _is_at(self, at, b"Mr.") or _is_at(self, at, b"Mrs.") or _is_at(self, at, b"Ms.")
    )


cdef inline const uint8_t* _end_of_arrow(const Scanner* self, const uint8_t* at) noexcept nogil:
    if _is_at(self, at, b"==>") or _is_at(self, at, b"..."):
        return at + 3
    return at + 2 if _is_at(self, at, b"->") or _is_at(self, at, b">>") else NULL


cdef inline const uint8_t* _end_of_email(Scanner* self, const uint8_t* start) noexcept nogil:
    if start < self.no_email_before:
        return NULL
    cdef const uint8_t* at = _skip(self, start, MAILBOX)
    self.no_email_before = at
    if at == start or not _is_at(self, at, b"@"):
        return NULL
    return _end_of_groups(self, at + 1, HOST, b".")


cdef inline const uint8_t* _end_of_number(const Scanner* self, const uint8_t* at) noexcept nogil:
    return _end_of_groups(self, at, DECIMAL, b".,_")


cdef inline const uint8_t* _end_of_groups(
    const Scanner* self, const uint8_t* start, uint32_t kind, const char* separators
) noexcept nogil:
    """The end of two or more runs of a `kind`, with one separator between each two, or else NULL.
    """
    cdef const uint8_t* at = _skip(self, start, kind)
    cdef const uint8_t* end = NULL
    while start < at < self.end and at[0] and strchr(separators, at[0]):
        start = at + 1
        at = _skip(self, start, kind)
        if at > start:
            end = at
    return end


cdef inline bint _is_at(const Scanner* self, const uint8_t* at, const char* text) noexcept nogil:
    return <size_t>(self.end - at) >= strlen(text) and memcmp(at, text, strlen(text)) == 0


cdef inline const uint8_t* _skip(
    const Scanner* self, const uint8_t* at, uint32_t kind
) noexcept nogil:
    cdef Char found
    while at < self.end:
        found = decode(at, self.end)
        if not self.characters[found.code] & kind:
            break
        at += found.size
    return at
