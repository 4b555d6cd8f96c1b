"""Finds benchmark items in documents.

Each run of a document is looked up, and its hits are then taken item by item. A run is indexed for
few items of a benchmark, and once for each, so the hits grow only with the document.
"""

import numpy as np

cimport cython
from libc.stdint cimport int64_t, uint32_t, uint64_t
from libc.stdlib cimport qsort

from _daskdedup.common.buffers cimport Buffer, append, release, to_numpy
from _daskdedup.common.builtins cimport prefetch
from _daskdedup.common.xxh cimport XXH3_64bits
from _daskdedup.items.index cimport (
    Index, Search, filter_bits, filter_word, index_of, last_start, next_place, search_for
)
from _daskdedup.sketches.ragged cimport Ragged, Run, ragged_of, read_run


cdef enum:
    AHEAD = 16  # runs by which the filter is fetched early, as a large one is not in the cache


cdef struct Hit:
    uint32_t item
    uint32_t at  # the run in the document
    int64_t place  # the run in the items, or -1 if the item is there whole


cdef struct Match:
    int64_t document
    int64_t item
    int64_t found  # words of the item
    int64_t size  # the words of the item that count
    int64_t start  # the words of the document that hold them
    int64_t stop


cdef int by_item(const void* left, const void* right) noexcept nogil:
    cdef const Hit* a = <const Hit*>left
    cdef const Hit* b = <const Hit*>right
    cdef uint64_t x = <uint64_t>a.item << 32 | a.at, y = <uint64_t>b.item << 32 | b.at
    return (x > y) - (x < y)


@cython.final
cdef class Searcher:
    """One thread's view of an `ItemTable`, and its scratch space."""

    cdef Index runs, openings, wholes
    cdef const uint64_t[::1] filter
    cdef const int64_t[::1] starts, sizes, lengths
    cdef const uint32_t[::1] repeats
    cdef int64_t n, stretch
    cdef uint32_t[::1] run_counts, word_counts  # within the stretch. All 0 between two items
    cdef Buffer hits, matches

    def __init__(self, table, int64_t n, int64_t stretch):
        self.runs, self.openings = index_of(table.runs), index_of(table.openings)
        self.wholes, self.filter = index_of(table.wholes), table.filter
        self.starts, self.sizes, self.lengths = table.starts, table.sizes, table.lengths
        self.repeats, self.n, self.stretch = table.repeats, n, stretch
        self.run_counts, self.word_counts = np.zeros((2, table.longest + n), np.uint32)

    def __dealloc__(self):
        release(&self.hits)
        release(&self.matches)

    cdef int find_hits(self, Run document) except -1 nogil:
        cdef const uint64_t* filter = &self.filter[0]
        cdef int64_t at, words = self.filter.shape[0]
        cdef uint64_t hash
        self.hits.size = 0
        for at in range(document.size):
            if at + AHEAD < document.size:
                prefetch(filter + filter_word(document.values[at + AHEAD], words))
            hash = document.values[at]
            if filter_bits(hash) & ~filter[filter_word(hash, words)] == 0:
                self.find_runs(hash, at)
                self.find_wholes(Run(document.values + at, document.size - at), at)
        return 0

    cdef int find_runs(self, uint64_t hash, int64_t at) except -1 nogil:
        cdef Search search = search_for(&self.runs, hash)
        cdef Hit hit = Hit(0, at, next_place(&search))
        while hit.place >= 0:
            hit.item = last_start(&self.starts[0], self.starts.shape[0], hit.place)
            append(&self.hits, &hit, sizeof(Hit))
            hit.place = next_place(&search)
        return 0

    cdef int find_wholes(self, Run rest, int64_t at) except -1 nogil:
        """Try each length that items with this opening have, however many the items are."""
        cdef Search wholes, openings = search_for(&self.openings, rest.values[0])
        cdef int64_t item, opening = next_place(&openings)
        cdef Hit hit
        while opening >= 0 and self.lengths[opening] <= rest.size:
            wholes = search_for(
                &self.wholes, XXH3_64bits(rest.values, self.lengths[opening] * sizeof(uint64_t))
            )
            item = next_place(&wholes)
            while item >= 0:
                hit = Hit(item, at, -1)
                append(&self.hits, &hit, sizeof(Hit))
                item = next_place(&wholes)
            opening = next_place(&openings)
        return 0

    cdef int judge(self, int64_t document, double min_overlap) except -1 nogil:
        cdef Hit* hits = <Hit*>self.hits.data
        cdef int64_t first = 0, stop = 0, count = self.hits.size // sizeof(Hit)
        cdef Match match
        if count > 1:
            qsort(hits, count, sizeof(Hit), by_item)
        while first < count:
            while stop < count and hits[stop].item == hits[first].item:
                stop += 1
            match = self.best_stretch(document, hits + first, stop - first)
            if <double>match.found / match.size >= min_overlap:
                append(&self.matches, &match, sizeof(Match))
            first = stop
        return 0

    cdef Match best_stretch(self, int64_t document, const Hit* hits, int64_t count) noexcept nogil:
        """Slide a stretch along the hits of one item, to where it has most of its words."""
        cdef int64_t item = hits.item, size = self.sizes[item], start = self.starts[item]
        if hits.place < 0:
            return Match(document, item, size, size, hits.at, hits.at + size)
        cdef int64_t reach = self.stretch * (self.starts[item + 1] - start + self.n - 1) - self.n
        cdef int64_t last, first = 0, found = 0
        cdef Match best = Match(document, item, 0, size, 0, 0)
        for last in range(count):
            while hits[last].at - hits[first].at > reach:
                found += self.count_run(start, hits[first].place, -1)
                first += 1
            found += self.count_run(start, hits[last].place, 1)
            if found > best.found:
                best.found, best.start, best.stop = found, hits[first].at, hits[last].at + self.n
        for last in range(first, count):
            self.count_run(start, hits[last].place, -1)
        return best

    cdef int64_t count_run(self, int64_t start, int64_t place, int step) noexcept nogil:
        """Let a run enter the stretch or leave it. Returns the change in the item's words there."""
        cdef int64_t word, change = 0
        cdef uint32_t edge = step > 0  # the count after the first has entered, or the last has left
        self.run_counts[place - start] += step
        if self.run_counts[place - start] != edge:
            return 0
        while True:
            for word in range(place - start, place - start + self.n):
                self.word_counts[word] += step
                change += self.word_counts[word] == edge
            place = self.repeats[place]
            if not place:
                return step * change


def find_items(table, runs, starts, int64_t n, int64_t stretch, double min_overlap):
    """The items of an `ItemTable` that documents hold, from the documents' runs of `n` words.

    At least `min_overlap` of an item must lie within `stretch` times its length. A row is
    `[document, item, words found, words that count, first word, end]`, by document and item.
    """
    cdef Ragged documents = ragged_of(runs, starts)
    cdef Searcher searcher = Searcher(table, n, stretch)
    cdef int64_t document
    cdef Run run
    with nogil:
        for document in range(documents.count):
            read_run(&documents, document, &run)
            searcher.find_hits(run)
            searcher.judge(document, min_overlap)
    return to_numpy(&searcher.matches, np.uint64).reshape(-1, sizeof(Match) // sizeof(int64_t))
