"""Decides which items a document holds, from the parts that are present in it.

Each present part leads to its items, of which there are few. Their other parts count if they are
near it.
"""

import numpy as np

cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t

from _daskdedup.common.buffers cimport Buffer, append, release, to_numpy
from _daskdedup.items.index cimport last_start
from _daskdedup.items.parts cimport Presence
from _daskdedup.items.tokens cimport are_equal, weight_of
from _daskdedup.sketches.ragged cimport Ragged, Run, ragged_of, read_run


cdef struct Match:
    int64_t document
    int64_t item
    int64_t found  # the weight of the item's tokens that are there
    int64_t size  # and of those that count
    int64_t start  # the document's tokens that hold them
    int64_t stop


@cython.final
cdef class Judge:
    """One thread's view of an `ItemTable`, and of the document that it judges."""

    cdef Ragged parts, parts_of_items, items_of_parts
    cdef const int32_t[::1] own, if_whole
    cdef const uint8_t[::1] is_question
    cdef int64_t n, near, short_turn
    cdef int64_t without_question, with_question, whole_question, in_short_turn
    cdef int64_t[::1] last_found  # for each item, 1 + the last document that held it
    cdef Buffer matches
    # The document:
    cdef const uint64_t* tokens
    cdef const int64_t* turns  # where they begin in the batch, and where the last ends
    cdef const Presence* present
    cdef int64_t size, turn_count, present_count

    def __init__(self, table, rule):
        self.parts = ragged_of(table.parts.tokens.values, table.parts.tokens.starts)
        self.own, self.if_whole = table.parts.own, table.parts.if_whole
        self.parts_of_items = ragged_of(table.parts_of_items.values, table.parts_of_items.starts)
        self.items_of_parts = ragged_of(table.items_of_parts.values, table.items_of_parts.starts)
        self.is_question = table.is_question.view(np.uint8)
        self.n, self.near, self.short_turn = rule.n_grams, rule.near, rule.short_turn
        self.without_question, self.with_question = rule.needed[:2]
        self.whole_question, self.in_short_turn = rule.needed[2:]
        self.last_found = np.zeros(self.parts_of_items.count, np.int64)

    def __dealloc__(self):
        release(&self.matches)

    cdef int judge(self) except -1 nogil:
        cdef const Presence* anchor
        cdef int64_t i, j
        cdef Run items
        for i in range(self.present_count):
            anchor = self.present + i
            read_run(&self.items_of_parts, anchor.part, &items)
            for j in range(items.size):
                if self.last_found[items.values[j]] <= anchor.document:
                    self.judge_item(items.values[j], anchor)
        return 0

    cdef int judge_item(self, int64_t item, const Presence* anchor) except -1 nogil:
        """Add up the item's parts around `anchor`, which is one of them."""
        cdef Match match = Match(anchor.document, item, 0, 0, anchor.start, anchor.stop)
        cdef int64_t i, part, counts, evidence = 0, needed = self.without_question
        cdef Presence each
        cdef Run parts
        read_run(&self.parts_of_items, item, &parts)
        for i in range(parts.size):
            part = parts.values[i]
            each = anchor[0] if part == anchor.part else self.beside(anchor, part)
            counts = self.if_whole[part] if each.is_whole else self.own[part]
            match.size += counts
            if each.start < each.stop:
                evidence += counts
                match.found += each.found
                match.start, match.stop = min(match.start, each.start), max(match.stop, each.stop)
                if self.is_question[self.parts_of_items.starts[item] + i]:
                    needed = min(needed, self.needed_with(&each))
        if evidence >= needed:
            self.last_found[item] = anchor.document + 1
            append(&self.matches, &match, sizeof(Match))
        return 0

    cdef int64_t needed_with(self, const Presence* question) noexcept nogil:
        if not (question.is_whole and question.found):
            return self.with_question
        if question.found >= self.in_short_turn and self.is_in_short_turn(question.start):
            return self.in_short_turn
        return self.whole_question

    cdef bint is_in_short_turn(self, int64_t at) noexcept nogil:
        cdef const int64_t* turn = self.turns
        turn += last_start(self.turns, self.turn_count, self.turns[0] + at)
        cdef int64_t weight = 0
        for at in range(turn[0] - self.turns[0], turn[1] - self.turns[0]):
            weight += weight_of(self.tokens[at])
            if weight > self.short_turn:
                return False
        return True

    cdef Presence beside(self, const Presence* anchor, int64_t part) noexcept nogil:
        """The first presence of `part` near `anchor` but not within it, or else an empty one."""
        cdef int64_t start = anchor.start - self.near, stop = anchor.stop + self.near
        cdef int64_t size = self.parts.starts[part + 1] - self.parts.starts[part]
        if size < self.n or not self.if_whole[part]:  # it is not in the indexes
            return self.scan(anchor, part, max(start - size, 0), min(stop, self.size - size))
        cdef const Presence* each = self.first_reaching(part, start)
        while each < self.present + self.present_count and each.part == part and each.start <= stop:
            if not is_within(each.start, each.stop, anchor):
                return each[0]
            each += 1
        return Presence(anchor.document, part, 0, 0, 0, False)

    cdef Presence scan(
        self, const Presence* anchor, int64_t part, int64_t first, int64_t last
    ) noexcept nogil:
        """As `beside`, by comparing the part with the document at each token from first to last."""
        cdef const uint64_t* tokens = self.parts.values + self.parts.starts[part]
        cdef int64_t at, size = self.parts.starts[part + 1] - self.parts.starts[part]
        for at in range(first, last + 1):
            if are_equal(self.tokens + at, tokens, size) and not is_within(at, at + size, anchor):
                return Presence(anchor.document, part, at, at + size, self.if_whole[part], True)
        return Presence(anchor.document, part, 0, 0, 0, False)

    cdef const Presence* first_reaching(self, int64_t part, int64_t at) noexcept nogil:
        """The first presence of `part` that stops at `at` or later, or where that would be."""
        cdef const Presence* first = self.present
        cdef int64_t half, count = self.present_count
        while count:
            half = count // 2
            if first[half].part < part or first[half].part == part and first[half].stop < at:
                first, count = first + half + 1, count - half - 1
            else:
                count = half
        return first


cdef inline bint is_within(int64_t start, int64_t stop, const Presence* anchor) noexcept nogil:
    """A choice such as "the heart" is no further evidence where it is a piece of the question."""
    return anchor.start <= start and stop <= anchor.stop


def find_items(
    table,
    rule,
    const int64_t[:, ::1] presences,
    const uint64_t[::1] tokens,
    const int64_t[::1] turns,
    const int64_t[::1] documents,
):
    """The items of an `ItemTable` that documents hold, given what `find_parts` returned for them.

    The other arguments are those of `find_parts`. A row is a Match. They ascend by document.
    """
    cdef Judge judge = Judge(table, rule)
    cdef int64_t document, first = 0, stop = 0
    with nogil:
        while first < presences.shape[0]:
            document = presences[first, 0]
            while stop < presences.shape[0] and presences[stop, 0] == document:
                stop += 1
            judge.present, judge.present_count = <const Presence*>&presences[first, 0], stop - first
            judge.turns = &turns[documents[document]]
            judge.turn_count = documents[document + 1] - documents[document]
            judge.tokens = &tokens[judge.turns[0]]
            judge.size = judge.turns[judge.turn_count] - judge.turns[0]
            judge.judge()
            first = stop
    return to_numpy(&judge.matches, np.int64).reshape(-1, sizeof(Match) // sizeof(int64_t))
