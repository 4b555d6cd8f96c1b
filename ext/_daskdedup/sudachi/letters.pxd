"""The characters that Sudachi looks up: normalised, and each with its place in the text."""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t

from _daskdedup.common.buffers cimport Buffer, Strings, reserve
from _daskdedup.common.trie cimport NOWHERE, ROOT, Trie, follow
from _daskdedup.common.utf8 cimport Char, Text, decode, text_at


cdef enum:  # a character's categories, as bits in the order of CATEGORIES
    KANJI = 1 << 2
    NUMERIC = 1 << 4 | 1 << 8
    KATAKANA = 1 << 7
    KANA = 1 << 6 | KATAKANA
    ALPHABETIC = 1 << 5 | 1 << 9 | 1 << 10
    CLASSES = 15  # the number of categories before the next two
    NO_UNKNOWN_STARTS = 1 << 15
    NO_UNKNOWN_FOLLOWS = 1 << 16
    CATEGORY_MASK = (1 << 17) - 1
    # What the settings say of a character.
    PROLONGS = 1 << 17
    OPENS = 1 << 18
    CLOSES = 1 << 19
    REPLACEABLE = 1 << 20  # something that is replaced starts with it


cdef struct Alphabet:
    const uint32_t* categories  # by code point
    Trie replaced
    Strings replacements
    uint32_t prolonged  # the character for a run of those that prolong a sound
    # The most kana in a reading, which stands in brackets after a kanji and is skipped.
    int longest_reading


cdef struct Letter:
    uint32_t code, categories
    int32_t origin  # the offset in the text at which a word that starts here starts
    int32_t run_end  # the end of the run of letters that share a category with this one


cdef inline int32_t read_letters(const Alphabet* self, Text text, Buffer* out) except -1 nogil:
    """Fill `out` with the text's letters, and return their number.

    One more letter, without a category, marks the end of the text.
    """
    cdef const uint8_t* at = text.start
    cdef Char found
    out.size = 0
    while at < text.end:
        found = decode(at, text.end)
        if self.categories[found.code] & REPLACEABLE:
            at = _replace(self, text, at, out)
        else:
            _append(self, out, found.code, at - text.start)
            at += found.size
    _append(self, out, 0, at - text.start)

    cdef Letter* letters = <Letter*>out.data
    cdef int32_t count = out.size // sizeof(Letter) - 1
    letters[count].categories = 0
    count = _skip_readings(self, letters, _shorten_prolonged(self, letters, count))
    _find_runs(letters, count)
    return count


cdef inline bint starts_word(const Letter* letters, int32_t i) noexcept nogil:
    """Whether a word may start at letter i > 0: not within a run of one alphabet, such as Latin."""
    cdef uint32_t categories = letters[i].categories
    return not (categories & ALPHABETIC and categories & letters[i - 1].categories & CATEGORY_MASK)


cdef inline uint32_t shared_categories(
    const Letter* letters, int32_t start, int32_t end
) noexcept nogil:
    cdef uint32_t shared = CATEGORY_MASK
    cdef int32_t i
    for i in range(start, end):
        shared &= letters[i].categories
    return shared


cdef inline int _append(
    const Alphabet* self, Buffer* out, uint32_t code, int32_t origin
) except -1 nogil:
    reserve(out, sizeof(Letter))
    (<Letter*>(out.data + out.size))[0] = Letter(code, self.categories[code], origin, 0)
    out.size += sizeof(Letter)
    return 0


cdef inline const uint8_t* _replace(
    const Alphabet* self, Text text, const uint8_t* start, Buffer* out
) except NULL nogil:
    """Append what stands for the longest match at `start`, and return its end."""
    cdef const uint8_t* end = start + decode(start, text.end).size
    cdef const uint8_t* at = start
    cdef Text result = Text(start, end)
    cdef int32_t node = ROOT
    cdef Char found
    while at < text.end and node != NOWHERE:
        found = decode(at, text.end)
        at += found.size
        node = follow(&self.replaced, node, found.code)
        if node != NOWHERE and self.replaced.edges[node].value >= 0:
            end, result = at, text_at(&self.replacements, self.replaced.edges[node].value)
    at = result.start
    while at < result.end:
        found = decode(at, result.end)
        _append(self, out, found.code, (start if at == result.start else end) - text.start)
        at += found.size
    return end


cdef inline int32_t _shorten_prolonged(
    const Alphabet* self, Letter* letters, int32_t count
) noexcept nogil:
    cdef int32_t kept = 0, i
    cdef bint follows = False
    for i in range(count + 1):
        if follows and letters[i].categories & PROLONGS:
            letters[kept - 1].code = self.prolonged
            letters[kept - 1].categories = self.categories[self.prolonged]
        else:
            follows = letters[i].categories & PROLONGS != 0
            letters[kept] = letters[i]
            kept += 1
    return kept - 1


cdef inline int32_t _skip_readings(
    const Alphabet* self, Letter* letters, int32_t count
) noexcept nogil:
    cdef int32_t kept = 0, i = 0, end
    while i <= count:
        letters[kept] = letters[i]
        kept += 1
        i += 1
        if letters[i - 1].categories & KANJI and letters[i].categories & OPENS:
            end = i + 1
            while end - i <= self.longest_reading and letters[end].categories & KANA:
                end += 1
            if end > i + 1 and letters[end].categories & CLOSES:
                i = end + 1
    return kept - 1


cdef inline void _find_runs(Letter* letters, int32_t count) noexcept nogil:
    cdef int32_t start = 0, end, i
    cdef uint32_t shared
    while start < count:
        end, shared = start + 1, letters[start].categories & CATEGORY_MASK
        while shared & letters[end].categories:
            shared &= letters[end].categories
            end += 1
        for i in range(start, end):
            letters[i].run_end = end
        start = end
