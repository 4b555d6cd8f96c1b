"""Sentences as datatrove's WhitespaceTokenizer gives them."""

from libc.stdint cimport uint8_t

from _daskdedup.common.piecewriter cimport Writer, split_all, write
from _daskdedup.common.utf8 cimport Char, Text, decode


cdef struct Rules:
    const uint8_t* terminal
    const uint8_t* capital


def split_sentences(texts, terminal, capital):
    cdef const uint8_t[::1] terminals = terminal.view("u1"), capitals = capital.view("u1")
    cdef Rules rules = Rules(&terminals[0], &capitals[0])
    return split_all(texts, split, &rules, spaced=False)


cdef const uint8_t* first_terminal(const Rules* rules, Text text) noexcept nogil:
    """The first character that can end a sentence, apart from the text's very first, or NULL.

    The period of an initial is skipped. If no terminal follows, the last such period is returned.
    """
    cdef const uint8_t* at = text.start
    cdef const uint8_t* last_initial = NULL
    cdef Char found
    while at < text.end:
        found = decode(at, text.end)
        if rules.terminal[found.code] and at > text.start:
            return at
        at += found.size
        if rules.capital[found.code] and at < text.end and at[0] == ord("."):
            last_initial = at
            at += 1
    return last_initial


cdef int split(const void* context, Text text, Writer* out) except -1 nogil:
    """A sentence ends with a run of terminals and at most one quotation mark.

    As in datatrove, any text after the last terminal is lost.
    """
    cdef const Rules* rules = <const Rules*>context
    cdef const uint8_t* at
    cdef Char found
    while True:
        while text.start < text.end and text.start[0] == ord("\n"):
            text.start += 1
        at = first_terminal(rules, text)
        if at == NULL:
            return 0
        while at < text.end:
            found = decode(at, text.end)
            if not rules.terminal[found.code]:
                if found.code in (ord('"'), ord("'"), ord("”")):
                    at += found.size
                break
            at += found.size
        write(out, text.start, at)
        text.start = at
