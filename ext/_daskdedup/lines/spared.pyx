"""Decides which frequent lines belong to the text around them, and so must stay."""

import numpy as np

from libc.stdint cimport int64_t, uint8_t, uint64_t

from _daskdedup.common.buffers cimport Buffer, Strings, append, release, strings_of
from _daskdedup.common.utf8 cimport (
    Text, decode, first_word, is_ascii_digit, strip, text_at
)
from _daskdedup.lines.newlines cimport line_at
from _daskdedup.structure.blocks cimport find_blocks, touches_block
from _daskdedup.structure.gaps cimport after_last_newline, count_newlines, ends_sentence
from _daskdedup.structure.line_kinds cimport (
    NARROWEST_WRAP, TAB_COLUMNS, WIDEST_WRAP, first_char, has_stop, indentation, is_alpha, is_code,
    is_colon, is_comma, is_list_item, is_lower, is_upper, last_char, width_of_last_line
)


cdef enum:
    PROSE_BYTES = 80  # the least in a line of prose
    # The least in a run of lines that goes from between lines of prose, or from beside code.
    AMID_PROSE_BYTES = 30
    BESIDE_CODE_BYTES = 100
    ROW_BYTES = 200  # the most in a row of columns
    HEADLINE_WORDS = 4  # the least in a headline


cdef struct Line:
    # A frequent line that is not blank. Like all lines here, it is stripped.
    Text text
    # The nearest lines that are not blank. Each is empty if there is none.
    Text before
    Text after
    int64_t row  # its position among the text's frequent lines
    bint may_go


cdef struct Page:
    # One text, and what its rare lines show.
    Text text
    Buffer blocks
    Buffer lines  # of `Line`
    Text first  # the first line that is not blank
    Text prose  # from the first rare line of prose to the last, or two NULLs
    bint has_rare_line


cdef bint has_letter(Text line) noexcept nogil:
    while line.start < line.end and not is_alpha(first_char(line)):
        line.start += decode(line.start, line.end).size
    return line.start < line.end


cdef bint is_headline(Text line) noexcept nogil:
    """Whether a line has several words, and is in capitals."""
    cdef Text word = first_word(line.start, line.end)
    cdef int words = 0
    cdef bint has_capital = False
    while word.start < word.end and words < HEADLINE_WORDS:
        words += 1
        word = first_word(word.end, line.end)
    while line.start < line.end and not is_lower(first_char(line)):
        has_capital |= is_upper(first_char(line))
        line.start += decode(line.start, line.end).size
    return words == HEADLINE_WORDS and has_capital and line.start == line.end


cdef inline bint has_columns(Text line) noexcept nogil:
    """Whether a stripped line has a tab, or three spaces in a row. The compiler vectorises this."""
    cdef const uint8_t* at = line.start
    cdef uint8_t found = 0
    cdef int64_t i
    for i in range(1, line.end - line.start - 1):
        found |= (at[i] == c"\t") | ((at[i - 1] == c" ") & (at[i] == c" ") & (at[i + 1] == c" "))
    return found


cdef bint is_entry(Text line) noexcept nogil:
    """Whether a line looks like an item of a list, or a row of columns."""
    if is_list_item(line) or is_ascii_digit(first_char(line)):
        return True
    return line.end - line.start <= ROW_BYTES and has_columns(line)


cdef bint continues(Text first, Text second) noexcept nogil:
    """Whether the line `second` belongs with `first`, which is the last one with text before it."""
    if first.start == first.end or second.start == second.end:
        return False
    cdef Text gap = Text(first.end, second.start)
    cdef bint introduced = is_colon(last_char(first))
    if is_entry(second) and (introduced or is_entry(first)):
        return True
    if count_newlines(gap) > 1:
        return False
    if introduced or is_comma(last_char(first)):
        return True
    if indentation(Text(after_last_newline(gap), gap.end)) >= TAB_COLUMNS:
        return True
    if is_lower(first_char(second)):
        return not ends_sentence(first, first_char(second), False)
    return (  # the second line finishes a sentence that was wrapped
        not has_stop(first)
        and (has_stop(second) or is_colon(last_char(second)))
        and NARROWEST_WRAP <= width_of_last_line(first) <= WIDEST_WRAP
    )


cdef inline bint may_go_alone(const Page* page, Text line) noexcept nogil:
    """Whether nothing in a frequent line itself speaks against cutting it."""
    return (
        has_letter(line)
        and not is_colon(last_char(line))
        and not touches_block(&page.blocks, line.start)
        and not is_code(line)
    )


cdef inline void note_rare_line(Page* page, Text line) noexcept nogil:
    page.has_rare_line = True
    if line.end - line.start >= PROSE_BYTES and has_stop(line):
        page.prose.end = line.end
        if page.prose.start == NULL:
            page.prose.start = line.start


cdef int read_page(Page* page, const uint64_t* rows, int64_t count) except -1 nogil:
    """Fill in `page` from its text, and from the `count` rows `[position, line]` about it."""
    cdef Text text = page.text, line = line_at(text.start, text.end), bare
    cdef Text none = Text(text.end, text.end), before = none
    cdef bint is_frequent, before_is_frequent = False
    cdef uint64_t number = 0
    cdef int64_t row = 0
    cdef Line found
    find_blocks(text, &page.blocks)
    page.lines.size, page.prose, page.has_rare_line = 0, Text(NULL, NULL), False
    while True:
        bare = strip(line.start, line.end)
        is_frequent = row < count and rows[2 * row + 1] == number
        if bare.start < bare.end:
            if before_is_frequent:
                (<Line*>(page.lines.data + page.lines.size) - 1).after = bare
            elif before.start == before.end:
                page.first = bare
            if is_frequent:
                found = Line(bare, before, none, row, may_go_alone(page, bare))
                append(&page.lines, &found, sizeof(found))
            else:
                note_rare_line(page, bare)
            before, before_is_frequent = bare, is_frequent
        row += is_frequent
        if line.end == text.end:
            break
        line = line_at(line.end + 1, text.end)
        number += 1
    if row < count:
        raise ValueError("lines must be sorted, and lie within their texts")
    return 0


cdef void keep_headline(const Page* page, Line* lines, int64_t count) noexcept nogil:
    """Keep a headline that opens the text, and the line after it."""
    cdef int64_t i
    if page.has_rare_line and is_headline(page.first):
        for i in range(min(count, 2)):
            if lines[i].text.start == page.first.start or lines[i].before.start == page.first.start:
                lines[i].may_go = False


cdef bint in_one_run(Line first, Line second) noexcept nogil:
    """Whether two lines may both go, and only whitespace lies between them."""
    return first.may_go and second.may_go and first.after.start == second.text.start


cdef void keep_continued(Line* lines, int64_t count) noexcept nogil:
    """Keep each line that continues one which stays, and then each that such a line continues."""
    cdef int64_t i
    for i in range(count):
        if lines[i].may_go and not (i > 0 and in_one_run(lines[i - 1], lines[i])):
            lines[i].may_go = not continues(lines[i].before, lines[i].text)
    for i in reversed(range(count)):
        if lines[i].may_go and not (i + 1 < count and in_one_run(lines[i], lines[i + 1])):
            lines[i].may_go = not continues(lines[i].text, lines[i].after)


cdef bint is_loose_code(const Page* page, Text line) noexcept nogil:
    return not touches_block(&page.blocks, line.start) and is_code(line)


cdef bint run_goes(const Page* page, const Line* run, int64_t count) noexcept nogil:
    """Whether a run of consecutive lines that may go is set apart from the text enough to go."""
    cdef Text before = run[0].before, after = run[count - 1].after
    cdef int64_t i, size = 0
    for i in range(count):
        size += run[i].text.end - run[i].text.start
    if size < BESIDE_CODE_BYTES and (is_loose_code(page, before) or is_loose_code(page, after)):
        return False
    if before.start == before.end or after.start == after.end:
        return True
    if touches_block(&page.blocks, before.start) and touches_block(&page.blocks, after.start):
        return False  # two tables would become one
    if page.prose.start != NULL and page.prose.start < run[0].text.start < page.prose.end:
        return count > 2 or count == 2 and size >= AMID_PROSE_BYTES
    return count > 1


cdef void mark_runs(const Page* page, const Line* lines, int64_t count, uint8_t* spared) noexcept nogil:
    """Clear `spared` for the lines of each run that goes."""
    cdef int64_t i, first = 0, stop
    while first < count:
        stop = first + 1
        if lines[first].may_go:
            while stop < count and in_one_run(lines[stop - 1], lines[stop]):
                stop += 1
            if run_goes(page, lines + first, stop - first):
                for i in range(first, stop):
                    spared[lines[i].row] = False
        first = stop


def belong_to_text(texts, const uint64_t[:, ::1] frequent):
    """A mask of the frequent lines that belong to the text around them.

    `frequent` has the sorted rows `[position in texts, line]`. Any other line counts as rare. Only
    the texts that have a row are read.
    """
    if frequent.shape[1] != 2:
        raise ValueError("a row has a text and a line")
    cdef Strings view = strings_of(texts)
    result = np.ones(len(frequent), np.bool_)
    cdef uint8_t[::1] spared = result.view(np.uint8)
    cdef int64_t count, first = 0, end = 0
    cdef uint64_t position
    cdef Line* lines
    cdef Page page
    page.blocks, page.lines = Buffer(NULL, 0, 0), Buffer(NULL, 0, 0)
    try:
        with nogil:
            while first < frequent.shape[0]:
                position = frequent[first, 0]
                if position >= <uint64_t>view.count:
                    raise IndexError("a row names no text")
                while end < frequent.shape[0] and frequent[end, 0] == position:
                    end += 1
                page.text = text_at(&view, position)
                read_page(&page, &frequent[first, 0], end - first)
                lines, count = <Line*>page.lines.data, page.lines.size // sizeof(Line)
                keep_headline(&page, lines, count)
                keep_continued(lines, count)
                mark_runs(&page, lines, count, &spared[first])
                first = end
        return result
    finally:
        release(&page.blocks)
        release(&page.lines)
