"""Joins words of the cheapest path as Sudachi does: the parts of a number, and runs of katakana."""

from libc.stdint cimport int32_t, uint32_t

from _daskdedup.sudachi.dictionary cimport String, normalized_form
from _daskdedup.sudachi.lattice cimport Grammar, Lattice, Word, cheapest_entry
from _daskdedup.sudachi.letters cimport (
    KATAKANA, NO_UNKNOWN_STARTS, NUMERIC, Letter, shared_categories
)
from _daskdedup.sudachi.numerals cimport (
    BAD_COMMA, BAD_POINT, FINE, Numeral, Verdict, begin, finish, take
)


cdef struct Path:
    const Grammar* grammar
    const Letter* letters
    Word* words  # a word that was joined to the one before it has a NULL entry
    int32_t count


cdef struct Form:  # a word's normalised form. That of an unknown word is its letters
    String string
    const Letter* letters


cdef inline int join_numbers(Path* self, int numeral) except -1 nogil:
    """Join the words that spell one number. `numeral` is the part of speech of numbers.

    If a comma or a point does not fit, the number is read again without allowing that sign.
    """
    cdef int32_t first = -1, i = 0
    cdef bint commas = True, points = True  # whether they may be part of a number
    cdef bint is_sign
    cdef uint32_t sign
    cdef Numeral number
    cdef Verdict verdict
    while i < self.count:
        sign = _sign(self, i)
        is_sign = (commas and sign == ord(",")) or (points and sign == ord("."))
        if is_sign or _categories(self, i) & NUMERIC:
            if first < 0:
                first = i
                begin(&number)
            verdict = _take_word(self, i, &number)
            if verdict == BAD_COMMA and commas:
                commas, i = False, first - 1
            elif verdict == BAD_POINT and points:
                points, i = False, first - 1
            if verdict != FINE:
                first = -1
        else:
            if first >= 0:
                i = _end_number(self, first, i, finish(&number), numeral)
            first, commas, points = -1, commas or sign != ord(","), points or sign != ord(".")
        i += 1
    if first >= 0:
        _end_number(self, first, i, finish(&number), numeral)
    return _drop_joined(self)


cdef inline int32_t _end_number(
    Path* self, int32_t first, int32_t after, Verdict verdict, int numeral
) except -1 nogil:
    """Join the words `first:after` of a number, without a comma or a point at its end.

    Returns the index of the word after which Sudachi goes on.
    """
    cdef uint32_t sign = _sign(self, after - 1)
    cdef bint stray = verdict == (BAD_COMMA if sign == ord(",") else BAD_POINT) and sign != 0
    if verdict != FINE and not stray:
        return after
    if self.words[first].entry.part_of_speech != numeral:
        return first + 1 + stray
    if after - stray - first > 1 or not _is_plain_number(self, first):
        _join(self, first, after - stray)
        self.words[first].entry = self.grammar.unknown
    return after


cdef inline int join_katakana(Path* self, const Lattice* lattice, int shortest) except -1 nogil:
    """Join each run of katakana that has an unknown word, or one of under `shortest` letters."""
    cdef int32_t first = 0, end
    cdef bint doubtful
    cdef Word* word
    while first < self.count:
        end, doubtful = first, False
        while end < self.count and _categories(self, end) & KATAKANA:
            word = &self.words[end]
            doubtful |= word.entry.size == 0 or word.end - word.start < shortest
            end += 1
        while first < end and self.letters[self.words[first].start].categories & NO_UNKNOWN_STARTS:
            first += 1
        if doubtful and end - first > 1:
            _join(self, first, end)
            word = &self.words[first]
            word.entry = cheapest_entry(lattice, word.start, word.end)
        first = end + 1
    return _drop_joined(self)


cdef inline void _join(Path* self, int32_t first, int32_t end) noexcept nogil:
    cdef int32_t i
    for i in range(first + 1, end):
        self.words[first].end, self.words[i].entry = self.words[i].end, NULL


cdef inline int _drop_joined(Path* self) noexcept nogil:
    cdef int32_t kept = 0, i
    for i in range(self.count):
        self.words[kept] = self.words[i]
        kept += self.words[i].entry != NULL
    self.count = kept
    return 0


cdef inline uint32_t _categories(const Path* self, int32_t i) noexcept nogil:
    return shared_categories(self.letters, self.words[i].start, self.words[i].end)


cdef inline int _form(const Path* self, int32_t i, Form* out) except -1 nogil:
    cdef Word word = self.words[i]
    out[0] = Form(String(NULL, word.end - word.start), self.letters + word.start)
    if word.entry.size:
        normalized_form(&self.grammar.dictionary, word.entry, &out.string)
    return 0


cdef inline uint32_t _code(const Form* form, int32_t i) noexcept nogil:
    return form.string.units[i] if form.string.units else form.letters[i].code


cdef inline int _sign(const Path* self, int32_t i) except -1 nogil:
    """The comma or the point that a word is, or 0."""
    cdef Form form
    _form(self, i, &form)
    return _code(&form, 0) if form.string.count == 1 and <Py_UCS4>_code(&form, 0) in ",." else 0


cdef inline Verdict _take_word(const Path* self, int32_t i, Numeral* number) except * nogil:
    cdef Verdict verdict = FINE
    cdef Form form
    _form(self, i, &form)
    for i in range(form.string.count):
        verdict = take(number, _code(&form, i))
        if verdict != FINE:
            break
    return verdict


cdef inline bint _is_plain_number(const Path* self, int32_t i) except -1 nogil:
    """Whether word i is a number in the form in which Sudachi would write it.

    A number of one word is split into its short units only then.
    """
    cdef bint has_point = False
    cdef Form form
    _form(self, i, &form)
    for i in range(form.string.count):
        has_point |= _code(&form, i) == ord(".")
        if <Py_UCS4>_code(&form, i) not in "0123456789.":
            return False
    return not (has_point and _code(&form, form.string.count - 1) == ord("0"))
