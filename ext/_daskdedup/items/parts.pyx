"""Finds the parts of benchmark items in documents.

Each run of a document is looked up, and its hits are then taken part by part. A run is indexed for
few parts of a column, and once for each, so the hits grow only with the document.
"""

import numpy as np

cimport cython
from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t
from libc.stdlib cimport qsort

from _daskdedup.common.buffers cimport Buffer, append, release, reserve, to_numpy
from _daskdedup.common.builtins cimport prefetch
from _daskdedup.common.mixing cimport GOLDEN
from _daskdedup.items.index cimport (
    Index, Search, filter_bits, index_of, key_of, last_start, next_number, search_for, slot_of
)
from _daskdedup.items.tokens cimport are_equal, extended, total_weight, weight_of
from _daskdedup.sketches.ragged cimport Ragged, Run, ragged_of, read_run


cdef enum:
    BLOCK = 64  # runs whose words of the filter are fetched together, as a large one is not cached
    WHOLE = -1


cdef struct Hit:
    uint32_t part
    uint32_t at  # in the document
    int64_t place  # of the run in the parts, or WHOLE


cdef int by_part(const void* left, const void* right) noexcept nogil:
    """Order hits by part. Its whole copies come before its runs, both in the document's order."""
    cdef const Hit* a = <const Hit*>left
    cdef const Hit* b = <const Hit*>right
    if a.part != b.part:
        return 1 if a.part > b.part else -1
    if (a.place == WHOLE) != (b.place == WHOLE):
        return 1 if b.place == WHOLE else -1
    return (a.at > b.at) - (a.at < b.at)


@cython.final
cdef class Searcher:
    """One thread's view of a `PartTable`, and its scratch space."""

    cdef Index runs, openings, wholes
    cdef Ragged parts
    cdef const uint64_t[::1] filter, hashes, powers
    cdef const int32_t[::1] own, if_whole
    cdef const uint32_t[::1] repeats
    cdef int64_t n, stretch, in_a_row
    cdef double min_overlap
    cdef uint32_t[::1] run_counts, token_counts  # within the stretch. All 0 between two parts
    cdef Run document
    cdef Buffer prefixes  # the hash of the document's first i tokens, for each i
    cdef Buffer hits, presences

    def __init__(self, table, rule):
        self.runs, self.openings = index_of(table.runs), index_of(table.openings)
        self.wholes, self.filter = index_of(table.wholes), table.filter
        self.parts = ragged_of(table.tokens.values, table.tokens.starts)
        self.hashes, self.repeats = table.hashes, table.repeats
        self.own, self.if_whole = table.own, table.if_whole
        self.n, self.min_overlap = rule.n_grams, rule.min_overlap
        self.stretch, self.in_a_row = rule.stretch, rule.in_a_row
        self.run_counts, self.token_counts = np.zeros((2, table.longest + 1), np.uint32)
        powers = np.full(max(table.longest, self.n) + 1, GOLDEN, np.uint64)
        powers[0] = 1
        self.powers = powers.cumprod()

    def __dealloc__(self):
        release(&self.prefixes)
        release(&self.hits)
        release(&self.presences)

    cdef int begin(self, Run document) except -1 nogil:
        self.document, self.hits.size = document, 0
        reserve(&self.prefixes, (document.size + 1) * sizeof(uint64_t))
        cdef uint64_t* prefixes = <uint64_t*>self.prefixes.data
        cdef uint64_t hash = 0
        cdef int64_t at
        for at in range(document.size):
            prefixes[at], hash = hash, extended(hash, document.values[at])
        prefixes[document.size] = hash
        return 0

    cdef inline int64_t size_of(self, int64_t part) noexcept nogil:
        return self.parts.starts[part + 1] - self.parts.starts[part]

    cdef int look_up_runs(self) except -1 nogil:
        cdef const uint64_t* prefixes = <const uint64_t*>self.prefixes.data
        cdef const uint64_t* filter = &self.filter[0]
        cdef uint64_t power = self.powers[self.n]
        cdef uint32_t words = self.filter.shape[0]
        cdef uint32_t[BLOCK] keys
        cdef int64_t i, count, at = 0, n = self.n
        while at <= self.document.size - n:
            count = min(BLOCK, self.document.size - n + 1 - at)
            for i in range(count):
                keys[i] = key_of(prefixes[at + i + n] - prefixes[at + i] * power)
                prefetch(filter + slot_of(keys[i], words))
            for i in range(count):
                if filter_bits(keys[i]) & ~filter[slot_of(keys[i], words)] == 0:
                    self.look_up_run(keys[i], at + i)
                    self.look_up_opening(keys[i], at + i)
            at += count
        return 0

    cdef int look_up_run(self, uint32_t key, int64_t at) except -1 nogil:
        cdef Search search = search_for(&self.runs, key)
        cdef Hit hit = Hit(0, at, next_number(&search))
        while hit.place >= 0:
            if are_equal(self.parts.values + hit.place, self.document.values + at, self.n):
                hit.part = last_start(self.parts.starts, self.parts.count + 1, hit.place)
                append(&self.hits, &hit, sizeof(Hit))
            hit.place = next_number(&search)
        return 0

    cdef int look_up_opening(self, uint32_t key, int64_t at) except -1 nogil:
        """Try each length that parts with this first run have, however many the parts are."""
        cdef Search lengths = search_for(&self.openings, key)
        cdef int64_t length = next_number(&lengths)
        while 0 <= length <= self.document.size - at:
            self.look_up_whole(at, length)
            length = next_number(&lengths)
        return 0

    cdef int look_up_whole(self, int64_t at, int64_t length) except -1 nogil:
        cdef const uint64_t* prefixes = <const uint64_t*>self.prefixes.data
        cdef uint64_t hash = prefixes[at + length] - prefixes[at] * self.powers[length]
        cdef Search search = search_for(&self.wholes, key_of(hash))
        cdef int64_t part = next_number(&search)
        cdef Hit hit
        while part >= 0:
            if self.hashes[part] == hash and self.size_of(part) == length:
                hit = Hit(part, at, WHOLE)
                append(&self.hits, &hit, sizeof(Hit))
            part = next_number(&search)
        return 0

    cdef int judge(self, int64_t document) except -1 nogil:
        cdef Hit* hits = <Hit*>self.hits.data
        cdef int64_t first = 0, stop = 0, count = self.hits.size // sizeof(Hit)
        if count > 1:
            qsort(hits, count, sizeof(Hit), by_part)
        while first < count:
            while stop < count and hits[stop].part == hits[first].part:
                stop += 1
            self.judge_part(document, hits + first, stop - first)
            first = stop
        return 0

    cdef int judge_part(self, int64_t document, const Hit* hits, int64_t count) except -1 nogil:
        """List each whole copy of one part, or else its best stretch if that is enough."""
        cdef int64_t i = 0, part = hits.part
        cdef Presence found = Presence(document, part, 0, 0, self.if_whole[part], True)
        while i < count and hits[i].place == WHOLE:
            found.start, found.stop = hits[i].at, hits[i].at + self.size_of(part)
            append(&self.presences, &found, sizeof(Presence))
            i += 1
        if i:
            return 0
        found = self.best_stretch(document, hits, count)
        cdef double overlap = <double>found.found / self.own[part]
        if overlap >= self.min_overlap or self.has_excerpt(hits, count):
            append(&self.presences, &found, sizeof(Presence))
        return 0

    cdef bint has_excerpt(self, const Hit* hits, int64_t count) noexcept nogil:
        """Whether hits that follow one another, in the document and in the part, weigh enough."""
        cdef const uint64_t* tokens = self.document.values
        cdef int64_t i, weight = 0
        for i in range(count):
            if i and hits[i].at == hits[i - 1].at + 1 and hits[i].place == hits[i - 1].place + 1:
                weight += weight_of(tokens[hits[i].at + self.n - 1])
            else:
                weight = total_weight(tokens + hits[i].at, self.n)
            if weight >= self.in_a_row:
                return True
        return False

    cdef Presence best_stretch(
        self, int64_t document, const Hit* hits, int64_t count
    ) noexcept nogil:
        """Slide a stretch along the hits of one part, to where it has most of the part's weight.

        A run in the document stands for all its repeats in the part. So that a few words cannot
        stand for many, the weight found is at most that of the document's tokens in those hits.
        """
        cdef int64_t start = self.parts.starts[hits.part]
        cdef int64_t reach = self.stretch * self.size_of(hits.part) - self.n
        cdef int64_t last, first = 0, stop = 0, of_part = 0, of_document = 0
        cdef Presence best = Presence(document, hits.part, 0, 0, 0, False)
        for last in range(count):
            of_part += self.count_run(start, hits[last].place, 1)
            of_document += self.weight_between(max(hits[last].at, stop), hits[last].at + self.n)
            stop = hits[last].at + self.n
            while hits[last].at - hits[first].at > reach:
                of_part += self.count_run(start, hits[first].place, -1)
                of_document -= self.weight_between(
                    hits[first].at, min(hits[first].at + self.n, hits[first + 1].at)
                )
                first += 1
            if min(of_part, of_document) > best.found:
                best.found = min(of_part, of_document)
                best.start, best.stop = hits[first].at, stop
        for last in range(first, count):
            self.count_run(start, hits[last].place, -1)
        return best

    cdef inline int64_t weight_between(self, int64_t start, int64_t stop) noexcept nogil:
        return total_weight(self.document.values + start, stop - start)

    cdef int64_t count_run(self, int64_t start, int64_t place, int step) noexcept nogil:
        """Let a run enter the stretch or leave it. Returns the change in the weight found."""
        cdef int64_t token, change = 0
        cdef uint32_t edge = step > 0  # the count after the first has entered, or the last has left
        self.run_counts[place - start] += step
        if self.run_counts[place - start] != edge:
            return 0
        while True:
            for token in range(place, place + self.n):
                self.token_counts[token - start] += step
                if self.token_counts[token - start] == edge:
                    change += weight_of(self.parts.values[token])
            place = self.repeats[place]
            if not place:
                return step * change


def find_parts(table, rule, tokens, const int64_t[::1] turns, const int64_t[::1] documents):
    """The parts of a `PartTable` that are present in documents.

    The turns begin at the `tokens` that `turns` gives, and the documents at the turns that
    `documents` gives. A row is a Presence. The rows are sorted.
    """
    starts = np.asarray(turns)[documents]
    cdef Ragged texts = ragged_of(tokens, starts)
    cdef Searcher searcher = Searcher(table, rule)
    cdef int64_t document, turn, length
    cdef Run text
    with nogil:
        for document in range(texts.count):
            read_run(&texts, document, &text)
            searcher.begin(text)
            searcher.look_up_runs()
            for turn in range(documents[document], documents[document + 1]):
                length = turns[turn + 1] - turns[turn]
                if 0 < length < searcher.n:  # a part that has no run must be a whole turn
                    searcher.look_up_whole(turns[turn] - texts.starts[document], length)
            searcher.judge(document)
    return to_numpy(&searcher.presences, np.int64).reshape(-1, sizeof(Presence) // sizeof(int64_t))
