"""Finds the gaps of a text, and rates each as a place for a cut to start or end.

A gap is a whole run of whitespace. There is also an empty gap at an edge of the text, and after a
sentence of Chinese or Japanese, if no whitespace is there. A gap is rated by the few characters
around it, so a caller looks only at the gaps that it needs.
"""

from libc.stdint cimport int64_t, uint8_t, uint32_t

from _daskdedup.common.buffers cimport Buffer
from _daskdedup.common.utf8 cimport Char, Text, decode, decode_before, is_decimal, is_space
from _daskdedup.structure.blocks cimport ITEM_COLUMNS, is_within_block, touches_block
from _daskdedup.structure.line_kinds cimport (
    NARROWEST_WRAP, WIDEST_WRAP, byte_before, ends_like_code, first_char, has_stop, indentation,
    is_alnum, is_closer, is_colon, is_comma, is_list_item, is_lower, is_stop, is_upper, last_char,
    starts_with, width_of_last_line
)


cdef enum Rating:
    UNFIT  # a cut here would harm a block, or make one
    BETWEEN_WORDS
    DOUBTFUL  # a line end or a full stop at which the sentence, or a quotation, may go on
    BREAK  # the end of a sentence or a paragraph, or an edge of the text or of a block


cdef enum:
    LONG_WORD = 7  # so many letters are taken for no abbreviation
    QUOTATION_BYTES = 300  # how far back an opening quotation mark is looked for


cdef inline bint is_spaceless_break(Text before, uint32_t following) noexcept nogil:
    """Whether a sentence of Chinese or Japanese ends between the text `before` and a character.

    A stop within corner brackets does not count, since Japanese goes on after such a quotation.
    """
    if last_char(before) == ord("”"):
        before.end -= 3
    if <Py_UCS4>last_char(before) not in "。！？｡":
        return False
    return following == ord("“") or not (is_stop(following) or is_closer(following))


cdef inline Text gap_at(Text text, const uint8_t* at) noexcept nogil:
    """The gap that starts at `at`, ends there or lies around it. If none does, two NULLs."""
    cdef Text gap = Text(at, at)
    while text.start < gap.start and is_space(decode_before(text.start, gap.start).code):
        gap.start -= decode_before(text.start, gap.start).size
    while gap.end < text.end and is_space(decode(gap.end, text.end).code):
        gap.end += decode(gap.end, text.end).size
    if gap.start < gap.end or at == text.start or at == text.end:
        return gap
    if is_spaceless_break(Text(text.start, at), decode(at, text.end).code):
        return gap
    return Text(NULL, NULL)


cdef inline int64_t count_newlines(Text gap) noexcept nogil:
    cdef int64_t count = 0
    while gap.start < gap.end:
        count += gap.start[0] == c"\n"
        gap.start += 1
    return count


cdef inline const uint8_t* after_last_newline(Text text) noexcept nogil:
    """Where the text's last line starts."""
    while text.start < text.end and byte_before(text.end) != c"\n":
        text.end -= 1
    return text.end


cdef inline int take_word(Text* text) noexcept nogil:
    """Take up to `LONG_WORD` letters and digits from the end of a text, and return how many."""
    cdef int size = 0
    while size < LONG_WORD and is_alnum(last_char(text[0])):
        text.end -= decode_before(text.start, text.end).size
        size += 1
    return size


cdef inline bint ends_sentence(Text before, uint32_t following, bint same_line) noexcept nogil:
    """Whether a sentence surely ends between the text `before` a gap and the character after it.

    There is no list of abbreviations, since the language is not known. A full stop after a short
    word is not trusted instead, and less so within a line than at its end.
    """
    if not has_stop(before) or is_stop(following):
        return False
    cdef Text rest = Text(before.start, before.end - 1)
    cdef int size = take_word(&rest) if byte_before(before.end) == c"." else 0
    if not size:
        return not is_lower(following)
    cdef uint32_t initial = decode(rest.end, before.end).code
    if is_lower(following):  # as in a text without capitals
        return size == LONG_WORD and is_lower(initial)
    if is_decimal(initial):
        if size > 2 or not same_line:
            return True
        # "in chapter 3." ends a sentence, and the number of a list item or "am 3. Mai" does not.
        rest.end -= last_char(rest) == c" "
        return take_word(&rest) > 3
    if size <= 2 and last_char(rest) == c".":  # "U.S."
        return False
    if is_upper(initial):  # "Dr.", "Corp."
        return size > (4 if same_line else 3)
    if is_lower(initial) and is_decimal(following):  # "vol. 2"
        return size > 4
    if is_lower(initial) and size == 2 and same_line:  # "vs." has no vowel, and "it." has one
        return rest.end[0] in b"aeiouy" or rest.end[1] in b"aeiouy"
    return size > 1 or not same_line


cdef inline bint is_quoting(Text before) noexcept nogil:
    """Whether the last quotation mark near the end of a text is an opening one."""
    cdef const uint8_t* limit = before.end - min(before.end - before.start, <int64_t>QUOTATION_BYTES)
    cdef Char found
    while limit < before.end:
        found = decode_before(before.start, before.end)
        before.end -= found.size
        if <Py_UCS4>found.code in "「『」』”":
            return <Py_UCS4>found.code in "「『"
        if <Py_UCS4>found.code in '"“':  # either may also close a quotation, the second in German
            return (
                before.start == before.end
                or is_space(last_char(before))
                or is_colon(last_char(before))
            )
    return False


cdef inline bint is_thai_or_lao(uint32_t code) noexcept nogil:
    return 0x0E01 <= code <= 0x0EFF


cdef inline Rating rate_within_line(Text before, Text after) noexcept nogil:
    if after.start[0] in b"|>" or starts_with(after, "```") or starts_with(after, "~~~"):
        return UNFIT  # at the start of a line, these would open a block
    if ends_sentence(before, first_char(after), True):
        return DOUBTFUL if is_quoting(before) else BREAK
    if is_thai_or_lao(last_char(before)) and is_thai_or_lao(first_char(after)):
        return BREAK  # these scripts have no full stop, and a space only after a sentence or a clause
    return DOUBTFUL if has_stop(before) else BETWEEN_WORDS


cdef inline bint is_within_code(Text before, Text gap, Text after) noexcept nogil:
    """Whether a gap that has a newline seems to lie in the body of a function or the like."""
    if after.start[0] in b"})]":
        return True
    if not indentation(Text(after_last_newline(gap), gap.end)):
        return False
    return ends_like_code(before) or is_lower(first_char(after))


cdef inline Rating rate_line_end(Text before, Text gap, Text after) noexcept nogil:
    cdef int64_t indented = indentation(Text(after_last_newline(gap), gap.end))
    if ends_sentence(before, first_char(after), False):
        return BREAK
    if is_colon(last_char(before)) or is_comma(last_char(before)):
        return DOUBTFUL
    if is_within_code(before, gap, after):
        return DOUBTFUL
    if count_newlines(gap) > 1 or is_list_item(after):
        return BREAK
    if indented >= ITEM_COLUMNS:
        return DOUBTFUL
    cdef int width = width_of_last_line(before)
    if width > WIDEST_WRAP:
        return BREAK
    if is_lower(first_char(after)) or width >= NARROWEST_WRAP and not indented:
        return DOUBTFUL
    return BREAK


cdef inline Rating rate(Text text, Text gap, const Buffer* blocks) noexcept nogil:
    """Rate a gap of `text`, whose `blocks` are as `find_blocks` gave them."""
    if gap.start == text.start or gap.end == text.end:
        return BREAK
    if is_within_block(blocks, gap.start):
        return UNFIT
    if touches_block(blocks, gap.start) or touches_block(blocks, gap.end):
        return BREAK
    cdef Text before = Text(text.start, gap.start), after = Text(gap.end, text.end)
    if count_newlines(gap):
        return rate_line_end(before, gap, after)
    return rate_within_line(before, after)
