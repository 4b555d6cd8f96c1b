"""Compares the spans that share an anchor, to find exactly which of their windows are equal.

A span's flanks are the `stride - 1` bytes before its anchor, followed by as many after it. A
window's phase says where it lies: the window of phase i consists of the anchor and
`flanks[i : i + stride - 1]`. So all windows of the phases i to j contain
`flanks[j : i + stride - 1]`, and two spans that differ there share none of those windows. `compare`
groups the spans by those bytes, and then does the same for each half of the phases. That takes a
few steps for each place at which spans begin to differ.
"""

import numpy as np

from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.stdlib cimport qsort
from libc.string cimport memcmp, memcpy

from _daskdedup.common.buffers cimport Buffer, Strings, append, release, strings_of, to_numpy
from _daskdedup.common.xxh cimport XXH128_hash_t, XXH3_64bits, XXH3_128bits
from _daskdedup.substrings.places cimport Place, Verdict, check_inside, pack, unpack
from _daskdedup.substrings.shape cimport shape_of


cdef struct Span:
    # The start of a key row. The flanks follow it, with zeros for the bytes outside its windows.
    uint64_t[2] anchor
    uint64_t document
    uint64_t place
    uint64_t copies


cdef struct Member:
    uint64_t hash  # of the bytes that are being compared
    const Span* span
    int64_t verdict  # the index of its latest verdict, or -1


cdef struct Judge:
    int64_t flank  # the bytes on each side of an anchor
    # Documents from this number on are references: they rank first, and get no verdicts.
    uint64_t reference
    bint all_copies
    bint against_only
    Buffer verdicts


cdef inline int64_t columns_for(int64_t stride) noexcept:
    return (sizeof(Span) + 2 * (stride - 1) + 7) // 8


cdef inline uint8_t* flanks_of(const Span* span) noexcept nogil:
    return <uint8_t*>(span + 1)


def flank_keys(
    texts,
    const int64_t[:] owners,
    const uint64_t[:, :] spans,
    const uint64_t[:] groups,
    int64_t window,
):
    """A key row `[anchor (two columns), document, place, copies, flanks...]` for each span.

    `spans` has rows `[document, place, copies]`, and span i lies in the text `owners[i]`.
    """
    cdef Strings view = strings_of(texts)
    cdef int64_t stride = shape_of(window).stride
    if len(owners) != len(spans) or spans.shape[1] != 3 or len(groups) != view.count:
        raise ValueError("each span needs three columns and a text, and each text a group")
    result = np.zeros((len(spans), columns_for(stride)), np.uint64)
    cdef uint64_t[:, ::1] rows = result
    cdef int64_t i, owner, left, right, flank = stride - 1, size = window - flank
    cdef const uint8_t* start
    cdef XXH128_hash_t anchor
    cdef Place place
    cdef Span* span
    with nogil:
        for i in range(rows.shape[0]):
            owner, place, span = owners[i], unpack(spans[i, 1]), <Span*>&rows[i, 0]
            if not 0 <= owner < view.count or place.phase + place.windows > stride:
                raise ValueError("that is not a span of these texts")
            check_inside(place, window, view.offsets[owner + 1] - view.offsets[owner])
            start = view.data + view.offsets[owner] + place.start
            left, right = flank - place.phase, place.phase + place.windows - 1
            anchor = XXH3_128bits(start + left, size)
            span.anchor[0], span.anchor[1] = anchor.low64 ^ groups[owner], anchor.high64
            span.document, span.place, span.copies = spans[i, 0], spans[i, 1], spans[i, 2]
            memcpy(flanks_of(span) + place.phase, start, left)
            memcpy(flanks_of(span) + flank, start + left + size, right)
    return result


cdef inline bint precedes(const Judge* judge, const Span* a, const Span* b) noexcept nogil:
    if a.document == b.document:
        return a.place < b.place
    return a.document - judge.reference < b.document - judge.reference


cdef int add_verdict(
    Judge* judge, Member* member, int64_t low, int64_t high, uint64_t match, uint64_t copies
) except -1 nogil:
    """Record that a member's windows of the phases `low` to `high` are repeated.

    A member's verdicts come in the order of their phases. One that continues the last is merged
    into it.
    """
    cdef Place span = unpack(member.span.place), last
    cdef Place cut = Place(span.start + low - span.phase, high - low + 1, 0)
    cdef Verdict* known
    if member.verdict >= 0:
        known = <Verdict*>judge.verdicts.data + member.verdict
        last = unpack(known.place)
        if last.start + last.windows == cut.start:
            known.place = pack(Place(last.start, last.windows + cut.windows, 0))
            if copies > known.copies:
                known.match, known.copies = match, copies
            return 0
    member.verdict = judge.verdicts.size // sizeof(Verdict)
    cdef Verdict verdict = Verdict(member.span.document, pack(cut), match, copies)
    return append(&judge.verdicts, &verdict, sizeof(verdict))


cdef int judge_equal(
    Judge* judge, Member* members, int64_t count, int64_t low, int64_t high
) except -1 nogil:
    """Give verdicts to members whose windows of the phases `low` to `high` are equal."""
    cdef const Span* first = members[0].span
    cdef const Span* second = NULL
    cdef const Span* span
    cdef uint64_t copies = first.copies
    cdef int64_t i
    for i in range(1, count):
        span = members[i].span
        copies += span.copies
        if precedes(judge, span, first):
            first, second = span, first
        elif second == NULL or precedes(judge, span, second):
            second = span
    if judge.against_only and first.document < judge.reference:
        return 0
    for i in range(count):
        span = members[i].span
        if span.document < judge.reference and (span != first or judge.all_copies):
            add_verdict(
                judge, members + i, low, high, (second if span == first else first).document, copies
            )
    return 0


cdef bint all_equal(
    const Judge* judge, const Member* members, int64_t count, int64_t low, int64_t high
) noexcept nogil:
    cdef const uint8_t* first = flanks_of(members[0].span) + low
    cdef Place place
    cdef int64_t i
    for i in range(count):
        place = unpack(members[i].span.place)
        if place.phase > low or place.phase + place.windows <= high:
            return False
        if memcmp(flanks_of(members[i].span) + low, first, high - low + judge.flank):
            return False
    return True


cdef int by_hash(const void* a, const void* b) noexcept nogil:
    cdef uint64_t ours = (<const Member*>a).hash, theirs = (<const Member*>b).hash
    return (ours > theirs) - (ours < theirs)


cdef int compare(
    Judge* judge, Member* members, int64_t count, int64_t low, int64_t high
) except -1 nogil:
    """Find and judge the equal windows of the phases `low` to `high`. This reorders the members."""
    cdef int64_t i, start = 0, inside = 0, middle = (low + high) // 2
    cdef bint mixed = False
    cdef Member member
    cdef Place place
    for i in range(count):
        member, place = members[i], unpack(members[i].span.place)
        if place.phase <= high and low < place.phase + place.windows:
            member.hash = XXH3_64bits(flanks_of(member.span) + high, low + judge.flank - high)
            members[i] = members[inside]
            members[inside] = member
            mixed |= member.hash != members[0].hash
            inside += 1
    if mixed:
        qsort(members, inside, sizeof(Member), by_hash)
    for i in range(1, inside + 1):
        if i < inside and members[i].hash == members[start].hash:
            continue
        if i - start > 1:
            if low == high or all_equal(judge, members + start, i - start, low, high):
                judge_equal(judge, members + start, i - start, low, high)
            else:
                compare(judge, members + start, i - start, low, middle)
                compare(judge, members + start, i - start, middle + 1, high)
        start = i
    return 0


def equal_windows(
    const uint64_t[:, ::1] keys,
    int64_t window,
    uint64_t reference,
    bint all_copies,
    bint against_only,
):
    """The verdicts `[document, place, match, copies]` on the sorted rows of `flank_keys`."""
    cdef int64_t stride = shape_of(window).stride
    if len(keys) and keys.shape[1] != columns_for(stride):
        raise ValueError(f"these are not the keys of windows of {window} bytes")
    cdef Judge judge = Judge(stride - 1, reference, all_copies, against_only, Buffer(NULL, 0, 0))
    cdef Buffer members = Buffer(NULL, 0, 0)
    cdef int64_t i, count = keys.shape[0]
    cdef Member member
    try:
        with nogil:
            for i in range(count):
                member = Member(0, <const Span*>&keys[i, 0], -1)
                append(&members, &member, sizeof(member))
                if i + 1 == count or memcmp(&keys[i, 0], &keys[i + 1, 0], sizeof(member.span.anchor)):
                    compare(
                        &judge, <Member*>members.data, members.size // sizeof(member), 0, stride - 1
                    )
                    members.size = 0
        return to_numpy(&judge.verdicts, "u8").reshape(-1, 4)
    finally:
        release(&members)
        release(&judge.verdicts)
