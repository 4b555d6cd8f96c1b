"""From the hashed runs of all items, one item after another, to what `search` reads."""

import numpy as np

from libc.stdint cimport UINT32_MAX, int64_t, uint8_t, uint32_t, uint64_t

from _daskdedup.common.xxh cimport XXH3_64bits
from _daskdedup.items.index cimport filter_bits, filter_word, last_start, slot_of
from _daskdedup.sketches.ragged cimport Ragged, Run, ragged_of, read_run


cpdef enum Use:
    ALONE  # no other run has its hash
    FIRST  # the first with its hash in its item
    REPEAT  # a later one
    SHARED  # boilerplate


cdef enum:
    ENTRIES_A_SLOT = 4
    HASHES_A_WORD = 4  # 16 bits each, so under 1% of other hashes pass the filter


def digest_each(runs, starts):
    """One hash of all the runs of each item."""
    cdef Ragged items = ragged_of(runs, starts)
    digests = np.empty(items.count, np.uint64)
    cdef uint64_t[::1] out = digests
    cdef int64_t item
    cdef Run run
    with nogil:
        for item in range(items.count):
            read_run(&items, item, &run)
            out[item] = XXH3_64bits(run.values, run.size * sizeof(uint64_t))
    return digests


def make_index(hashes, wanted):
    """The `hashes`, the sorted entries of those that are `wanted`, and their directory."""
    if not len(wanted) == len(hashes) <= UINT32_MAX:
        raise ValueError("an index takes under 2**32 hashes, with a flag for each")
    entries = np.empty(np.count_nonzero(wanted), np.uint64)
    directory = np.zeros(len(entries) // ENTRIES_A_SLOT + 2, np.uint32)
    cdef const uint64_t[::1] values = hashes
    cdef const uint8_t[::1] flags = wanted.view(np.uint8)
    cdef uint64_t[::1] out = entries
    cdef uint32_t[::1] bounds = directory
    cdef int64_t i, count = 0, slots = len(directory) - 1
    with nogil:
        for i in range(values.shape[0]):
            if flags[i]:
                out[count] = values[i] >> 32 << 32 | i
                count += 1
    entries.sort()
    with nogil:
        for i in range(count):
            bounds[slot_of(out[i], slots) + 1] += 1
        for i in range(slots):
            bounds[i + 1] += bounds[i]
    return hashes, entries, directory


def make_filter(*indexes):
    """A Bloom filter of the hashes in the indexes."""
    count = sum(len(entries) for _, entries, _ in indexes)
    result = np.zeros(count // HASHES_A_WORD + 1, np.uint64)
    cdef uint64_t[::1] words = result
    cdef const uint64_t[::1] hashes, places
    cdef uint64_t hash
    cdef int64_t i
    for index in indexes:
        hashes, places, _ = index
        with nogil:
            for i in range(places.shape[0]):
                hash = hashes[<uint32_t>places[i]]
                words[filter_word(hash, words.shape[0])] |= filter_bits(hash)
    return result


def classify(
    index, const int64_t[::1] starts, const int64_t[::1] benchmarks, int64_t most, bint spare
):
    """The Use of each run, and the place of the next run of its item with its hash, or else 0.

    Items begin at the places `starts`, and benchmarks at `benchmarks`. Both end with the number of
    runs. A run is shared if over `most` items of a benchmark have it. With `spare`, the first
    `most` of these keep it.
    """
    cdef const uint64_t[::1] hashes = index[0], entries = index[1]
    results = np.zeros(len(hashes), np.uint8), np.zeros(len(hashes), np.uint32)
    cdef uint8_t[::1] uses = results[0]
    cdef uint32_t[::1] repeats = results[1]
    cdef int64_t i, j, stop, first, place, before, items, item_end, end, count = len(entries)
    with nogil:
        for i in range(count - 1):
            first = <uint32_t>entries[i]
            if (entries[i] ^ entries[i + 1]) >> 32 or uses[first] != ALONE:
                continue
            end = benchmarks[last_start(&benchmarks[0], benchmarks.shape[0], first) + 1]
            stop, items, item_end, before = i, 0, 0, 0
            while stop < count and entries[stop] < entries[i] - first + end:
                place = <uint32_t>entries[stop]
                stop += 1
                if hashes[place] != hashes[first]:
                    continue
                if place < item_end:
                    uses[place], repeats[before] = REPEAT, place
                elif items < most:
                    item_end = starts[last_start(&starts[0], starts.shape[0], place) + 1]
                    uses[place] = FIRST
                    items += 1
                else:
                    uses[place], items = SHARED, most + 1
                before = place
            if items > most and not spare:
                for j in range(i, stop):
                    if hashes[<uint32_t>entries[j]] == hashes[first]:
                        uses[<uint32_t>entries[j]] = SHARED
    return results


def count_words(const uint8_t[::1] uses, const int64_t[::1] starts, int64_t n):
    """For each item, the words that lie in a run of `n` which is not shared."""
    counts = np.zeros(len(starts) - 1, np.int64)
    cdef int64_t[::1] out = counts
    cdef int64_t item, place, counted
    with nogil:
        for item in range(out.shape[0]):
            counted = starts[item]
            for place in range(starts[item], starts[item + 1]):
                if uses[place] != SHARED:
                    out[item] += place + n - max(place, counted)
                    counted = place + n
    return counts
