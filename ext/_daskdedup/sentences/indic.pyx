"""Sentences as the Indic NLP Library's `sentence_split` gives them."""

from libc.stdint cimport uint8_t, uint32_t

from _daskdedup.common.piecewriter cimport (
    Writer, discard, extend, extend_by_space, finish, split_all
)
from _daskdedup.common.trie cimport Trie, build_trie, has_word
from _daskdedup.common.utf8 cimport Char, Text, decode, is_numeric, strip


cdef struct Rules:
    Trie abbreviations
    bint uses_danda


cdef class IndicSplitter:
    cdef Rules rules
    cdef object memory

    def __init__(self, abbreviations, *, bint uses_danda):
        self.memory = build_trie(&self.rules.abbreviations, abbreviations)
        self.rules.uses_danda = uses_danda

    def split(self, texts):
        return split_all(texts, split, &self.rules, spaced=False)


cdef inline bint is_danda(uint32_t code) noexcept nogil:
    return code in (0x964, 0x965)


cdef inline bint is_delimiter(uint32_t code) noexcept nogil:
    return code == ord("?") or code == ord("!") or is_danda(code)


cdef inline bint is_full_stop(uint32_t code) noexcept nogil:
    """The period, and the stops of the Meetei Mayek and Ol Chiki scripts."""
    return code == ord(".") or code in (0x1C7E, 0x1C7F, 0xAAF0, 0xAAF1) or 0xABEB <= code <= 0xABEF


cdef bint has_danda(Text text) noexcept nogil:
    cdef Char found
    while text.start < text.end:
        found = decode(text.start, text.end)
        if is_danda(found.code):
            return True
        text.start += found.size
    return False


cdef const uint8_t* candidate_end(const uint8_t* at, const uint8_t* end, bint stops) noexcept nogil:
    """The end of the next delimiter that does not follow a numeral. With `stops`, periods count."""
    cdef uint32_t previous = 0
    cdef Char found
    while at < end:
        found = decode(at, end)
        at += found.size
        if is_delimiter(found.code) or stops and is_full_stop(found.code):
            if not is_numeric(previous):
                break
        previous = found.code
    return at


cdef int split(const void* context, Text text, Writer* out) except -1 nogil:
    """Split one text. A lone word or an abbreviation before a period ends no sentence.

    It is joined to its neighbours with spaces instead.
    """
    cdef const Rules* rules = <const Rules*>context
    cdef bint stops = not (rules.uses_danda and has_danda(text)), joining = False, period
    cdef const uint8_t* end
    cdef const uint8_t* last_word
    cdef Text candidate
    while text.start < text.end:
        end = candidate_end(text.start, text.end, stops)
        candidate, text.start = strip(text.start, end), end
        if candidate.start == candidate.end:
            continue
        period = stops and (candidate.end - 1)[0] == ord(".")
        last_word = candidate.end
        while last_word > candidate.start and (last_word - 1)[0] != ord(" "):
            last_word -= 1

        if period and last_word == candidate.start:
            extend_by_space(out)
            extend(out, candidate.start, candidate.end)
            joining = True
        elif period and has_word(&rules.abbreviations, last_word, candidate.end - 1):
            if joining:
                discard(out)  # the library loses what it has joined so far
            finish(out)
            extend(out, candidate.start, candidate.end)
            joining = True
        elif joining:
            extend_by_space(out)
            extend(out, candidate.start, candidate.end)
            finish(out)
            joining = False
        else:
            finish(out)
            extend(out, candidate.start, candidate.end)
    return finish(out)
