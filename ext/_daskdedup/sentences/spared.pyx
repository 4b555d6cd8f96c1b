"""Shrinks runs of removed sentences, so that no cut harms a block, a sentence, a list or code."""

import numpy as np

from libc.stdint cimport int64_t, uint8_t

from _daskdedup.common.buffers cimport Buffer, Strings, release, strings_of
from _daskdedup.common.utf8 cimport Text, is_ascii_digit, text_at
from _daskdedup.structure.blocks cimport find_blocks, is_within_block, touches_block
from _daskdedup.structure.gaps cimport (
    BETWEEN_WORDS, UNFIT, Rating, count_newlines, gap_at, is_within_code, rate
)
from _daskdedup.structure.line_kinds cimport byte_before, is_blank


cdef enum:
    NUMBER_BYTES = 16  # the most in the number of an item or a section, with its indentation


cdef struct Page:
    Text text
    Buffer blocks
    const int64_t* offsets  # sentence i starts `offsets[i] - offsets[0]` bytes into the text
    bint trusted  # whether any two sentences outside a block may be parted


cdef Text gap_before(const Page* page, int64_t sentence) noexcept nogil:
    """The whitespace with which a sentence starts, which may be empty."""
    cdef const uint8_t* at = page.text.start + (page.offsets[sentence] - page.offsets[0])
    cdef Text gap = gap_at(page.text, at)
    return gap if gap.start != NULL else Text(at, at)


cdef bint ends_in_item_number(Text text) noexcept nogil:
    """Whether the text's last line holds nothing but a number such as `4.`, `2.1.` or `B.3.`."""
    cdef const uint8_t* at = text.end
    cdef bint has_digit = False
    while text.start < at and text.end - at < NUMBER_BYTES and (
        is_ascii_digit(byte_before(at)) or byte_before(at) == c"." or is_blank(byte_before(at))
    ):
        at -= 1
        has_digit |= is_ascii_digit(at[0])
    if text.start < at and at[0] == c"." and c"A" <= byte_before(at) <= c"Z":
        at -= 1
    return has_digit and (at == text.start or byte_before(at) == c"\n")


cdef bint may_cut_at(const Page* page, Text gap) noexcept nogil:
    if gap.start == page.text.start or gap.end == page.text.end:
        return True
    if page.trusted:
        return not is_within_block(&page.blocks, gap.start)
    if gap.start == gap.end and byte_before(gap.start) < 0x80 and gap.end[0] < 0x80:
        return False  # a tokenizer has split `java.util.List` or the like
    cdef Text before = Text(page.text.start, gap.start), after = Text(gap.end, page.text.end)
    cdef Rating rating = rate(page.text, gap, &page.blocks)
    if rating == UNFIT:
        return False
    if count_newlines(gap):
        return not is_within_code(before, gap, after)
    if rating == BETWEEN_WORDS:
        return False  # a tokenizer has split after `Ltd.,` or after an opening quotation mark
    return not ends_in_item_number(before)


cdef bint crowds_block(const Page* page, Text left, Text right, int64_t newlines) noexcept nogil:
    """Whether a cut between two gaps would bring the text after it too near the block before it.

    A cut takes its left gap with it. It leaves its right gap, which has so many `newlines`.
    """
    if left.start == page.text.start or right.end == page.text.end:
        return False
    cdef int64_t needed = 2 if touches_block(&page.blocks, right.end) else count_newlines(left)
    return touches_block(&page.blocks, left.start) and newlines < min(needed, 2)


cdef void shrink_run(const Page* page, uint8_t* removed, int64_t first, int64_t stop) noexcept nogil:
    """Clear `removed` at both ends of the run of sentences from `first` to before `stop`."""
    while first < stop and not may_cut_at(page, gap_before(page, stop)):
        stop -= 1
        removed[stop] = False
    cdef Text left, right = gap_before(page, stop)
    cdef int64_t newlines = count_newlines(right)
    while first < stop:
        left = gap_before(page, first)
        if may_cut_at(page, left) and not crowds_block(page, left, right, newlines):
            break
        removed[first] = False
        first += 1


def shrink_runs(texts, sentences, const int64_t[::1] starts, removed, bint trusted):
    """Return the mask `removed` without the sentences that must stay at the ends of each run.

    Text i is the `sentences[starts[i]:starts[i + 1]]` put together, and the mask has an entry for
    every sentence. No cut is left that starts or ends within a block. Unless the sentences
    are `trusted`, neither is one within a word, a clause or indented code, or after the number of a
    list item.
    """
    cdef Strings view = strings_of(texts), pieces = strings_of(sentences)
    result = np.array(removed, np.bool_)
    if len(starts) != view.count + 1 or len(result) != pieces.count:
        raise ValueError("each text needs its sentences, and each sentence an entry in the mask")
    cdef uint8_t[::1] goes = result.view(np.uint8)
    cdef int64_t i, first, stop
    cdef Page page
    page.blocks, page.trusted = Buffer(NULL, 0, 0), trusted
    try:
        with nogil:
            for i in range(view.count):
                page.text = text_at(&view, i)
                if not 0 <= starts[i] <= starts[i + 1] <= pieces.count or (
                    pieces.offsets[starts[i + 1]] - pieces.offsets[starts[i]]
                    != page.text.end - page.text.start
                ):
                    raise ValueError("the sentences must add up to their texts")
                page.offsets = pieces.offsets + starts[i]
                find_blocks(page.text, &page.blocks)
                first = stop = starts[i]
                while first < starts[i + 1]:
                    while stop < starts[i + 1] and goes[stop] == goes[first]:
                        stop += 1
                    if goes[first]:
                        shrink_run(&page, &goes[starts[i]], first - starts[i], stop - starts[i])
                    first = stop
        return result
    finally:
        release(&page.blocks)
