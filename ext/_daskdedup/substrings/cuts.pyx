"""Turns repeated windows into ranges of bytes, and removes those ranges from the texts."""

import numpy as np
import pyarrow as pa

from libc.stdint cimport int64_t, uint8_t, uint64_t, uintptr_t
from libc.string cimport memchr, memset

from _daskdedup.common.buffers cimport (
    Buffer, Strings, append, release, reserve, strings_of, to_numpy
)
from _daskdedup.common.utf8 cimport (
    Text, decode, decode_before, is_continuation, is_space, strip, text_at
)
from _daskdedup.structure.blocks cimport find_blocks
from _daskdedup.substrings.places cimport PERIODIC, Place, Verdict, check_inside, unpack
from _daskdedup.substrings.sentences cimport Ends, Search, whole_sentences, with_whitespace


cdef enum:
    WORD_BYTES = 64  # how far each end of a cut may move to reach whitespace


cdef struct Rule:
    int64_t window
    bint all_copies
    bint against_only
    bint whole_words
    bint whole_sentences


cdef struct Range:
    int64_t text
    int64_t start
    int64_t stop
    int64_t verdict  # the index of the verdict that justifies it: see `cut_ranges`


cdef int mark(uint8_t* repeated, int64_t size, Verdict verdict, Rule rule) except -1 nogil:
    """Set `repeated` at the first byte of each window that a verdict cuts.

    A text's verdicts must come in order, since a periodic one may copy the flags before it.
    """
    cdef Place place = unpack(verdict.place)
    cdef int64_t at, period = verdict.copies if place.phase == PERIODIC else 0
    check_inside(place, rule.window, size)
    if not 0 <= period <= place.start:
        raise ValueError("a period reaches back beyond its text")
    if period and rule.against_only:
        for at in range(place.start, place.start + place.windows):
            repeated[at] = repeated[at - period]
    elif rule.all_copies:
        memset(repeated + place.start - period, True, period + place.windows)
    else:
        memset(repeated + place.start, True, place.windows)
    return 0


cdef inline int64_t find(const uint8_t* flags, int64_t at, int64_t size, bint flag) noexcept nogil:
    cdef const uint8_t* found = <const uint8_t*>memchr(flags + at, flag, size - at)
    return size if found == NULL else found - flags


cdef inline bint is_boundary(Text text, const uint8_t* at) noexcept nogil:
    return at == text.start or at == text.end or not is_continuation(at[0])


cdef Text whole_characters(Text text, Text cut) noexcept nogil:
    while not is_boundary(text, cut.start):
        cut.start += 1
    while not is_boundary(text, cut.end):
        cut.end -= 1
    return cut


cdef Text whole_words(Text text, Text cut) noexcept nogil:
    """Shrink a cut to whole words. The whitespace on both sides stays, so that none are joined."""
    cdef const uint8_t* at
    if cut.start > text.start:
        at = cut.start
        while at <= text.end and at - cut.start <= WORD_BYTES:
            if is_boundary(text, at) and is_space(decode_before(text.start, at).code):
                cut.start = at
                break
            at += 1
    if cut.end < text.end:
        at = cut.end
        while at >= text.start and cut.end - at <= WORD_BYTES:
            if is_boundary(text, at) and is_space(decode(at, text.end).code):
                cut.end = at
                break
            at -= 1
    return cut


cdef inline uint64_t copies_of(Verdict verdict) noexcept nogil:
    return 0 if unpack(verdict.place).phase == PERIODIC else verdict.copies


cdef int64_t most_repeated(
    const Verdict* verdicts, int64_t first, int64_t last, int64_t start, int64_t stop, Rule rule
) noexcept nogil:
    """Of the verdicts from `first` to before `last`, the first that has the most copies.

    Only those count whose windows overlap the bytes from `start` to `stop`. Returns -1 if none does.
    """
    cdef int64_t i, best = -1
    cdef Place place
    for i in range(first, last):
        place = unpack(verdicts[i].place)
        if place.start < stop and start < place.start + place.windows - 1 + rule.window:
            if best < 0 or copies_of(verdicts[i]) > copies_of(verdicts[best]):
                best = i
    return best


cdef int add_ranges(
    Buffer* ranges,
    Search* search,
    int64_t owner,
    const uint8_t* repeated,
    const Verdict* verdicts,
    int64_t first,
    int64_t last,
    Rule rule,
) except -1 nogil:
    """Append a `Range` for each repeat of one text, whose verdicts lie from `first` to `last`."""
    cdef Text text = search.text, cut
    cdef int64_t size = text.end - text.start, at = find(repeated, 0, size, True)
    cdef int64_t start, stop, own, best
    cdef Ends ends, earlier = Ends(Text(NULL, NULL), Text(NULL, NULL))
    cdef Range found
    while at < size:
        start = stop = at
        while at <= stop and at < size:
            at = find(repeated, at, size, False)
            stop = at - 1 + rule.window
            at = find(repeated, at, size, True)
        while first < last and unpack(verdicts[first].place).start < start:
            first += 1
        own = first
        while first < last and unpack(verdicts[first].place).start < stop:
            first += 1
        cut = whole_characters(text, Text(text.start + start, text.start + stop))
        if rule.whole_sentences and cut.start < cut.end:
            ends = whole_sentences(search, cut)
            cut = Text(ends.left.end, ends.right.start)
            if cut.end - cut.start < rule.window // 3:
                continue  # most of the repeat stays, and so must the few words that belong to it
        elif rule.whole_words:
            cut = whole_words(text, cut)
        if cut.start >= cut.end:
            continue
        best = most_repeated(verdicts, own, first, cut.start - text.start, cut.end - text.start, rule)
        if best < 0:
            best = min(own, last - 1)
        if rule.whole_sentences:
            if ends.left.start == earlier.right.start:  # only a gap parts two cuts, so they are one
                ranges.size -= sizeof(found)
                ends.left = earlier.left
                if copies_of(verdicts[found.verdict]) >= copies_of(verdicts[best]):
                    best = found.verdict
            cut, earlier = with_whitespace(search, ends), ends
        found = Range(owner, cut.start - text.start, cut.end - text.start, best)
        append(ranges, &found, sizeof(found))
    return 0


def cut_ranges(
    texts,
    const int64_t[:] owners,
    const uint64_t[:, ::1] verdicts,
    int64_t window,
    bint all_copies,
    bint against_only,
    bint whole_words,
    bint whole_sentences,
):
    """A row `[text, start, stop, verdict]` for each range of bytes to remove, in order.

    The verdicts are sorted rows `[document, place, match, copies]`, and verdict i is about the text
    `owners[i]`. A range may come from several verdicts. Its last column is the index of the first
    of them that has the most copies. `whole_sentences` has an effect only with `whole_words`.
    """
    cdef Strings view = strings_of(texts)
    if len(owners) != len(verdicts) or verdicts.shape[1] != 4 or window < 1:
        raise ValueError("each verdict needs four columns and a text")
    cdef Rule rule = Rule(window, all_copies, against_only, whole_words, whole_words and whole_sentences)
    cdef Buffer ranges = Buffer(NULL, 0, 0), repeated = Buffer(NULL, 0, 0), blocks = Buffer(NULL, 0, 0)
    cdef int64_t owner, size, first, last = 0, count = len(verdicts)
    cdef const Verdict* rows = <const Verdict*>&verdicts[0, 0] if count else NULL
    cdef Text text
    cdef Search search
    try:
        with nogil:
            while last < count:
                first, owner = last, owners[last]
                if not 0 <= owner < view.count:
                    raise ValueError("a verdict has no text")
                text = text_at(&view, owner)
                size = text.end - text.start
                reserve(&repeated, size + 1)
                memset(repeated.data, False, size)
                while last < count and owners[last] == owner:
                    mark(repeated.data, size, rows[last], rule)
                    last += 1
                if rule.whole_sentences:
                    find_blocks(text, &blocks)
                search = Search(text, &blocks, text.start, Text(NULL, NULL))
                add_ranges(&ranges, &search, owner, repeated.data, rows, first, last, rule)
        return to_numpy(&ranges, "i8").reshape(-1, 4)
    finally:
        release(&ranges)
        release(&repeated)
        release(&blocks)


def without_ranges(texts, const int64_t[:, :] ranges):
    """Remove the ranges `[text, start, stop, ...]` from the texts.

    Returns the remaining texts, and a mask of those of which only whitespace remains.
    """
    cdef Strings view = strings_of(texts)
    if ranges.shape[1] < 3:
        raise ValueError("a range needs three columns")
    room = pa.allocate_buffer(view.offsets[view.count] - view.offsets[0])
    offsets, blank = np.zeros(view.count + 1, np.int64), np.empty(view.count, np.bool_)
    cdef int64_t[::1] bounds = offsets
    cdef uint8_t[::1] is_blank = blank.view(np.uint8)
    cdef Buffer kept = Buffer(<uint8_t*><uintptr_t>room.address, 0, room.size)  # never outgrown
    cdef int64_t i, done, row = 0
    cdef Text text
    with nogil:
        for i in range(view.count):
            text, done = text_at(&view, i), 0
            while row < ranges.shape[0] and ranges[row, 0] == i:
                if not done <= ranges[row, 1] <= ranges[row, 2] <= text.end - text.start:
                    raise ValueError("the ranges must be in order, and within their texts")
                append(&kept, text.start + done, ranges[row, 1] - done)
                done = ranges[row, 2]
                row += 1
            append(&kept, text.start + done, text.end - text.start - done)
            bounds[i + 1] = kept.size
            text = strip(kept.data + bounds[i], kept.data + kept.size)
            is_blank[i] = text.start == text.end
    left = pa.LargeStringArray.from_buffers(view.count, pa.py_buffer(offsets), room[: kept.size])
    return left, blank
