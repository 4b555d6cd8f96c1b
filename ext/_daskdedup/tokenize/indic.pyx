"""Words as the Indic NLP Library's `trivial_tokenize` gives them."""

from libc.stdint cimport uint8_t

from _daskdedup.common.piecewriter cimport Writer, extend, finish, split_all
from _daskdedup.common.utf8 cimport Char, Text, decode, is_ascii_digit


cdef struct Rules:
    const uint8_t* punctuation
    bint join_numbers


def split_words(texts, punctuation, *, bint join_numbers):
    cdef const uint8_t[::1] table = punctuation.view("u1")
    cdef Rules rules = Rules(&table[0], join_numbers)
    return split_all(texts, split, &rules, spaced=True)


cdef inline bint is_blank(uint8_t byte) noexcept nogil:
    # Other whitespace, a newline too, stays inside a word.
    return byte == ord(" ") or byte == ord("\t")


cdef inline Text token_from(
    const Rules* rules, const uint8_t* at, const uint8_t* end
) noexcept nogil:
    """The next punctuation mark or run of other characters, or an empty text at `end`."""
    while at < end and is_blank(at[0]):
        at += 1
    cdef const uint8_t* start = at
    cdef Char found
    while at < end and not is_blank(at[0]):
        found = decode(at, end)
        if rules.punctuation[found.code]:
            if at == start:
                at += found.size
            break
        at += found.size
    return Text(start, at)


cdef inline bint is_number(Text token) noexcept nogil:
    while token.start < token.end and is_ascii_digit(token.start[0]):
        token.start += 1
    return token.start == token.end


cdef int split(const void* context, Text text, Writer* out) except -1 nogil:
    """One of , . : / between digits joins its neighbours, even across spaces.

    As in the library, a number at the very start of a text is not joined.
    """
    cdef const Rules* rules = <const Rules*>context
    cdef Text token = token_from(rules, text.start, text.end), following, third
    cdef bint at_start = True
    while token.start < text.end:
        extend(out, token.start, token.end)
        following = token_from(rules, token.end, text.end)
        if (
            rules.join_numbers
            and is_ascii_digit((token.end - 1)[0])
            and following.start < text.end
            and following.start[0] in b",.:/"
        ):
            third = token_from(rules, following.end, text.end)
            if third.start < text.end and is_ascii_digit(third.start[0]):
                at_start = at_start and is_number(token)
                if at_start:
                    finish(out)
                extend(out, following.start, following.end)
                if at_start:
                    finish(out)
                token = third
                continue
        finish(out)
        token, at_start = following, False
    return 0
