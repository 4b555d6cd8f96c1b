"""Shrinks the repeats of one text to whole sentences, and keeps cuts out of its blocks."""

from libc.stdint cimport int64_t, uint8_t

from _daskdedup.common.buffers cimport Buffer
from _daskdedup.common.utf8 cimport Text, decode, decode_before, strip
from _daskdedup.structure.blocks cimport block_at, is_within_block, touches_block
from _daskdedup.structure.gaps cimport (
    BREAK, UNFIT, Rating, after_last_newline, count_newlines, gap_at, rate
)
from _daskdedup.structure.line_kinds cimport has_stop


cdef enum:
    REACH_BYTES = 1000  # how far each end of a cut may move, outside blocks, to reach a break


cdef struct Search:
    # One text, and how far `lies_in_sentence` has looked, so that it reads no byte twice.
    Text text
    const Buffer* blocks
    const uint8_t* searched
    Text next_break


cdef struct Edge:
    # The gap at which a cut starts or ends. It is two NULLs if none was found.
    Text gap
    Rating rating


cdef struct Ends:
    # The gaps on both sides of the text to cut. They are NULLs if there is nothing to cut.
    Text left
    Text right


cdef inline Edge best_gap(
    const Search* search, const uint8_t* at, int64_t distance, bint forwards
) noexcept nogil:
    """The nearest of the best rated gaps within `distance` bytes of `at`, in one direction."""
    cdef Text text = search.text, gap
    cdef Edge best = Edge(Text(NULL, NULL), UNFIT)
    cdef const uint8_t* origin = at
    cdef Rating rating
    while (at - origin if forwards else origin - at) <= distance:
        gap = gap_at(text, at)
        if gap.start != NULL:
            rating = rate(text, gap, search.blocks)
            if rating > best.rating:
                best = Edge(gap, rating)
            if rating == BREAK:  # as the edges of the text are, so the loop never passes those
                break
            at = gap.end if forwards else gap.start
        at += decode(at, text.end).size if forwards else -decode_before(text.start, at).size
    return best


cdef inline bint lies_in_sentence(Search* search, const uint8_t* start) noexcept nogil:
    """Whether the sentence at `start` ends within `REACH_BYTES`, so that the text has sentences.

    The end of the text counts only after a full stop. The calls for one text must come in the order
    of `start`.
    """
    cdef Text text = search.text, gap
    cdef const uint8_t* at = max(search.searched, start)
    if search.next_break.start != NULL and search.next_break.end < start:
        search.next_break = Text(NULL, NULL)
    while search.next_break.start == NULL and at - start <= REACH_BYTES:
        gap = gap_at(text, at)
        if gap.start != NULL:
            at = gap.end
            if rate(text, gap, search.blocks) == BREAK:
                search.next_break = gap
                break
        at += decode(at, text.end).size
    search.searched = at
    gap = search.next_break
    return gap.start != NULL and (gap.end < text.end or has_stop(Text(text.start, gap.start)))


cdef inline Ends whole_sentences(Search* search, Text repeat) noexcept nogil:
    """The gaps between which to cut a repeat, which must consist of whole characters."""
    cdef Ends nothing = Ends(Text(NULL, NULL), Text(NULL, NULL))
    repeat = strip(repeat.start, repeat.end)
    if is_within_block(search.blocks, repeat.start):
        repeat.start = block_at(search.blocks, repeat.start).end
    if is_within_block(search.blocks, repeat.end):
        repeat.end = block_at(search.blocks, repeat.end).start
    cdef int64_t size = repeat.end - repeat.start
    if size <= 0:
        return nothing
    cdef Edge left = best_gap(search, repeat.start, min(size, <int64_t>REACH_BYTES), True)
    if left.rating != BREAK and lies_in_sentence(search, repeat.start):
        return nothing
    # Here a sentence starts within the repeat, or the text has none and any good gap will do.
    cdef Edge right = best_gap(search, repeat.end, min(size, <int64_t>REACH_BYTES), False)
    if left.rating == UNFIT or right.rating == UNFIT:
        if size <= REACH_BYTES:
            return nothing
        # A very long run without whitespace is cut between two characters.
        if left.rating == UNFIT:
            left.gap = Text(repeat.start, repeat.start)
        if right.rating == UNFIT:
            right.gap = Text(repeat.end, repeat.end)
    return Ends(left.gap, right.gap) if left.gap.end < right.gap.start else nothing


cdef inline Text with_whitespace(const Search* search, Ends ends) noexcept nogil:
    """The bytes to cut: the text between two gaps, and the gap that has fewer line breaks.

    So paragraphs stay apart, and a line that follows keeps its indentation.
    """
    cdef Text left = ends.left, right = ends.right
    cdef int64_t before = count_newlines(left), after = count_newlines(right)
    cdef const uint8_t* next_line = right.end
    if after and right.end < search.text.end:
        next_line = after_last_newline(right)
    if left.start == search.text.start:
        return Text(left.start, next_line)
    if right.end == search.text.end:
        return Text(left.start, right.start)
    if touches_block(search.blocks, left.start) and touches_block(search.blocks, right.end):
        return Text(after_last_newline(left), right.start)  # a blank line keeps two tables apart
    if before > after > 0:
        return Text(after_last_newline(left), next_line)
    if before > after or right.start == right.end:
        return Text(left.end, right.end)
    return Text(left.start, right.start)
