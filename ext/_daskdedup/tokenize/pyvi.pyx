"""Vietnamese words as spaCy gets them from pyvi: a CRF says which syllables continue a word."""

import string

import numpy as np

from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t
from libc.string cimport memset

from _daskdedup.common.buffers cimport Buffer, release, reserve
from _daskdedup.common.piecewriter cimport Writer, split_all, write
from _daskdedup.common.trie cimport NOWHERE, ROOT, Trie, build_trie, follow
from _daskdedup.common.utf8 cimport CODE_POINTS, Char, Text, decode, is_decimal, is_space
from _daskdedup.tokenize.hash_table cimport Table, close_table, fill_table, look_up
from _daskdedup.tokenize.syllables cimport (
    CAPITAL, DECIMAL, DIGIT, HOST, LOWER, MAILBOX, PROPERTY_BITS, PUNCTUATION, SPACE, TITLE, UPPER,
    WORD, Scanner, next_syllable,
)
from _daskdedup.tokenize.viterbi cimport Scores, add, advance, last_label


cdef extern from "Python.h":
    bint is_alphanumeric "Py_UNICODE_ISALNUM"(uint32_t code)
    bint is_digit "Py_UNICODE_ISDIGIT"(uint32_t code)
    bint is_upper "Py_UNICODE_ISUPPER"(uint32_t code)
    bint is_lower "Py_UNICODE_ISLOWER"(uint32_t code)
    bint is_title "Py_UNICODE_ISTITLE"(uint32_t code)
    uint32_t to_lower "Py_UNICODE_TOLOWER"(uint32_t code)


cdef enum:
    UNKNOWN = 0  # the number of any syllable that is not listed
    DOTTED_I = 0x130  # the one character whose lower case is two
    DOT_ABOVE = 0x307


cdef enum:  # the marks at a syllable's first byte, above the two bits of `advance`
    SYLLABLE = 1 << 2
    JOINABLE = 1 << 3  # it may be joined to the syllable before it
    STARTS_WORD = 1 << 4


cdef struct Shapes:
    Scores bias, upper, title, digits
    Scores title_before, upper_before, pair_before, triple_before
    Scores title_after, upper_after, pair_after, triple_after

SHAPES = (
    "bias", "word.isupper()", "word.istitle()", "word.isdigit()",
    "-1:word.istitle()", "-1:word.isupper()", "-1:word.bi_gram()", "-2:word.tri_gram()",
    "+1:word.istitle()", "+1:word.isupper()", "+1:word.bi_gram()", "+2:word.tri_gram()",
)


cdef struct Spellings:
    Scores own, before, after

SPELLINGS = "word.lower():", "-1:word.lower():", "+1:word.lower():"


cdef struct Model:
    const uint32_t* characters
    Trie syllables
    Table phrases
    const Spellings* spellings  # by a syllable's number
    const Shapes* shapes
    const Scores* transitions
    int inside  # the label of a syllable that continues a word


cdef struct Syllable:
    const uint8_t* start  # NULL beyond the ends of the text
    int32_t number
    bint upper, title, digits  # as str's methods say
    bint capital, apart  # whether it starts with a capital, and whether it is never joined
    bint ends_pair, ends_triple  # whether it ends a dictionary word of two syllables, or of three


cdef class Segmenter:
    cdef Model model
    cdef object memory

    def __init__(
        self,
        syllables,
        phrases,
        const double[:, :, ::1] spellings,
        const double[:, ::1] shapes,
        const double[:, ::1] transitions,
        int inside,
    ):
        """`syllables` are in lower case, and numbered from 1. `phrases` are lists of such numbers.

        The weights `spellings` have the axes (syllable's number, place in SPELLINGS, label), and
        `shapes` has the axes (place in SHAPES, label).
        """
        cdef const int64_t[::1] numbers = np.arange(len(syllables)) + 1
        cdef const uint32_t[::1] characters = _characters()
        trie = build_trie(&self.model.syllables, syllables, &numbers[0])
        fill_table(&self.model.phrases, {np.int32(each).tobytes(): () for each in phrases})
        self.memory = trie, characters, spellings, shapes, transitions
        self.model.characters = &characters[0]
        self.model.spellings = <const Spellings*>&spellings[0, 0, 0]
        self.model.shapes = <const Shapes*>&shapes[0, 0]
        self.model.transitions = <const Scores*>&transitions[0, 0]
        self.model.inside = inside

    def __dealloc__(self):
        close_table(&self.model.phrases)

    def split(self, texts):
        return split_all(texts, split, &self.model, spaced=True)


cdef object _characters():
    cdef uint32_t[::1] table = np.empty(CODE_POINTS, np.uint32)
    cdef uint32_t code
    for code in range(CODE_POINTS):
        table[code] = (
            to_lower(code) << PROPERTY_BITS | SPACE * is_space(code) | WORD * is_alphanumeric(code)
            | DECIMAL * is_decimal(code) | DIGIT * is_digit(code) | UPPER * is_upper(code)
            | LOWER * is_lower(code) | TITLE * is_title(code)
        )
    for kind, members in [
        (WORD, "_"),
        (CAPITAL, string.ascii_uppercase + "Đ"),
        (MAILBOX, string.ascii_letters + string.digits + "_.+-"),
        (HOST, string.ascii_letters + string.digits + "-"),
        (PUNCTUATION, string.punctuation),
    ]:
        for member in members:
            table[ord(member)] |= <uint32_t>kind
    return table


cdef int split(const void* model, Text text, Writer* out) except -1 nogil:
    cdef Buffer marks = Buffer(NULL, 0, 0)
    cdef int64_t size = text.end - text.start, start = 0, at
    try:
        reserve(&marks, size + 1)
        memset(marks.data, 0, size)
        mark_words(<const Model*>model, text, marks.data)
        for at in range(size):
            if marks.data[at] & STARTS_WORD:
                write(out, text.start + start, text.start + at)
                start = at
        return write(out, text.start + start, text.end)
    finally:
        release(&marks)


cdef void mark_words(const Model* model, Text text, uint8_t* marks) noexcept nogil:
    cdef Scanner scanner = Scanner(model.characters, text.start, text.end, text.start)
    cdef Syllable window[4]  # the one before, the one being scored, and two more
    cdef Scores paths = Scores(0, 0)
    cdef uint8_t mark
    memset(window, 0, sizeof(window))
    for _ in range(3):
        shift(model, window, next_syllable(&scanner))
    while window[1].start:
        mark = SYLLABLE
        if window[0].start:
            mark |= advance(&paths, model.transitions, score(model, window))
            if not (window[0].apart or window[1].apart or window[1].capital > window[0].capital):
                mark |= JOINABLE
        else:
            paths = score(model, window)
        marks[window[1].start - text.start] = mark
        shift(model, window, next_syllable(&scanner))

    cdef int label = last_label(paths)
    cdef int64_t at
    for at in range(text.end - text.start - 1, -1, -1):
        if marks[at]:
            if label != model.inside or not marks[at] & JOINABLE:
                marks[at] |= STARTS_WORD
            label = marks[at] >> label & 1


cdef inline void shift(const Model* model, Syllable* window, Text text) noexcept nogil:
    window[0], window[1], window[2] = window[1], window[2], window[3]
    cdef Syllable* new = &window[3]
    memset(new, 0, sizeof(Syllable))
    if text.start == text.end:
        return
    describe(model, text, new)
    cdef int32_t key[3]
    key[0], key[1], key[2] = window[1].number, window[2].number, new.number
    new.ends_pair = is_phrase(model, key + 1, 2)
    new.ends_triple = is_phrase(model, key, 3)


cdef inline bint is_phrase(const Model* model, const int32_t* numbers, int count) noexcept nogil:
    cdef Text key = Text(<const uint8_t*>numbers, <const uint8_t*>(numbers + count))
    return look_up(&model.phrases, key) != NULL


cdef inline void describe(const Model* model, Text text, Syllable* out) noexcept nogil:
    """Fill `out` with a syllable's number and shape.

    Python would lower a final sigma differently, which does not matter, since pyvi knows no Greek.
    """
    cdef Char found = decode(text.start, text.end)
    cdef uint32_t first = model.characters[found.code], some = 0, every = first, character
    cdef const uint8_t* at = text.start
    cdef int32_t node = ROOT
    cdef bint after_cased = False, untitled = False
    while at < text.end:
        found = decode(at, text.end)
        at += found.size
        character = model.characters[found.code]
        some |= character
        every &= character
        untitled |= character & (UPPER | TITLE if after_cased else LOWER) != 0
        after_cased = character & (UPPER | TITLE | LOWER) != 0
        if node != NOWHERE:
            node = follow(&model.syllables, node, character >> PROPERTY_BITS)
        if found.code == DOTTED_I and node != NOWHERE:
            node = follow(&model.syllables, node, DOT_ABOVE)
    out.start = text.start
    out.number = UNKNOWN if node == NOWHERE else max(model.syllables.edges[node].value, UNKNOWN)
    out.upper = some & (UPPER | TITLE | LOWER) == UPPER
    out.title = some & (UPPER | TITLE) != 0 and not untitled
    out.digits = every & DIGIT != 0
    out.capital = first & (UPPER | TITLE) != 0
    out.apart = first & DIGIT != 0 or (first & PUNCTUATION != 0 and text.end - text.start == 1)


cdef inline Scores score(const Model* model, const Syllable* window) noexcept nogil:
    """The weights of the second syllable, summed in pyvi's order."""
    cdef const Shapes* shapes = model.shapes
    cdef Scores total = shapes.bias
    add(&total, &model.spellings[window[1].number].own)
    add_if(&total, &shapes.upper, window[1].upper)
    add_if(&total, &shapes.title, window[1].title)
    add_if(&total, &shapes.digits, window[1].digits)
    add(&total, &model.spellings[window[0].number].before)
    add_if(&total, &shapes.title_before, window[0].title)
    add_if(&total, &shapes.upper_before, window[0].upper)
    add_if(&total, &shapes.pair_before, window[1].ends_pair)
    add_if(&total, &shapes.triple_before, window[1].ends_triple)
    add(&total, &model.spellings[window[2].number].after)
    add_if(&total, &shapes.title_after, window[2].title)
    add_if(&total, &shapes.upper_after, window[2].upper)
    add_if(&total, &shapes.pair_after, window[2].ends_pair)
    add_if(&total, &shapes.triple_after, window[3].ends_triple)
    return total


cdef inline void add_if(Scores* total, const Scores* weights, bint present) noexcept nogil:
    if present:
        add(total, weights)
