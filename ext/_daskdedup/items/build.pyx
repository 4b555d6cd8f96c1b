"""From the tokens of all parts of the items, one part after another, to the index of their runs.

A place is a position among those tokens. The place of a run is that of its first token.
"""

import numpy as np

from libc.stdint cimport UINT32_MAX, int32_t, int64_t, uint8_t, uint32_t, uint64_t

from _daskdedup.items.index cimport filter_bits, key_of, last_start, slot_of
from _daskdedup.items.tokens cimport are_equal, hash_of, total_weight
from _daskdedup.sketches.ragged cimport Ragged, Run, ragged_of, read_run


cdef enum Use:
    NONE  # no run starts at this place, or one that is not looked for
    FIRST  # the first of the equal runs in its part
    REPEAT  # a later one


cdef enum:
    ENTRIES_A_SLOT = 4
    KEYS_A_WORD = 4  # 16 bits each, so under 1% of other keys pass the filter


def make_index(entries):
    """The sorted `entries`, and their directory."""
    directory = np.zeros(len(entries) // ENTRIES_A_SLOT + 2, np.uint32)
    cdef const uint64_t[::1] values = entries
    cdef uint32_t[::1] bounds = directory
    cdef int64_t i, slots = len(directory) - 1
    with nogil:
        for i in range(values.shape[0]):
            bounds[slot_of(key_of(values[i]), slots) + 1] += 1
        for i in range(slots):
            bounds[i + 1] += bounds[i]
    return entries, directory


def make_filter(*indexes):
    """A Bloom filter of the keys in the indexes."""
    result = np.zeros(sum(len(each) for each, _ in indexes) // KEYS_A_WORD + 1, np.uint64)
    cdef uint64_t[::1] words = result
    cdef const uint64_t[::1] entries
    cdef uint32_t key
    cdef int64_t i
    for entries, _ in indexes:
        with nogil:
            for i in range(entries.shape[0]):
                key = key_of(entries[i])
                words[slot_of(key, words.shape[0])] |= filter_bits(key)
    return result


def index_runs(tokens, starts, columns, counted, sought, int64_t n, int64_t most, bint spare):
    """Index the runs of `n` tokens in the `sought` parts, except for boilerplate.

    A run is boilerplate if over `most` of the `counted` parts of one column have it. With `spare`,
    the first `most` of these keep it. The parts begin at the places `starts`, and the columns at
    the places `columns`. Both end with the number of tokens.

    Returns the index, which has the first place of each run in each part. Then, for each place, the
    next one in its part with the same run, or else 0. Then each part's own weight, which is that of
    its tokens that lie in an indexed run.
    """
    if len(tokens) > UINT32_MAX:
        raise ValueError("an index takes under 2**32 tokens")
    uses, repeats = np.zeros(len(tokens), np.uint8), np.zeros(len(tokens), np.uint32)
    entries = np.empty(np.maximum(np.diff(starts)[counted] - n + 1, 0).sum(), np.uint64)
    cdef Ragged parts = ragged_of(tokens, starts)
    list_runs(&parts, counted.view(np.uint8), sought.view(np.uint8), n, entries, uses)
    entries.sort()
    classify(&parts, entries, columns, n, most, spare, uses, repeats)
    kept = keep_firsts(entries, uses)
    return make_index(entries[:kept]), repeats, own_weights(&parts, uses, n)


cdef int list_runs(
    const Ragged* parts,
    const uint8_t[::1] counted,
    const uint8_t[::1] sought,
    int64_t n,
    uint64_t[::1] entries,
    uint8_t[::1] uses,
) except -1:
    cdef int64_t part, place, count = 0
    cdef Run text
    with nogil:
        for part in range(parts.count):
            read_run(parts, part, &text)
            if counted[part]:
                for place in range(parts.starts[part], parts.starts[part + 1] - n + 1):
                    entries[count] = hash_of(parts.values + place, n) >> 32 << 32 | place
                    uses[place] = FIRST if sought[part] else NONE
                    count += 1
    return 0


cdef int classify(
    const Ragged* parts,
    const uint64_t[::1] entries,
    const int64_t[::1] columns,
    int64_t n,
    int64_t most,
    bint spare,
    uint8_t[::1] uses,
    uint32_t[::1] repeats,
) except -1:
    """Set the Use of the runs that occur several times in a column, and link their `repeats`."""
    cdef uint8_t[::1] done = np.zeros(len(entries), np.uint8)
    cdef int64_t i, j, stop, first, place, before, holders, part_end, end, count = len(entries)
    cdef const uint64_t* tokens = parts.values
    with nogil:
        for i in range(count - 1):
            if key_of(entries[i]) != key_of(entries[i + 1]) or done[i]:
                continue
            first = <uint32_t>entries[i]
            end = columns[last_start(&columns[0], columns.shape[0], first) + 1]
            stop, holders, part_end, before = i, 0, 0, 0
            while stop < count and entries[stop] < entries[i] - first + end:
                place = <uint32_t>entries[stop]
                stop += 1
                if not are_equal(tokens + place, tokens + first, n):
                    continue
                done[stop - 1] = True
                if place < part_end:
                    if uses[place] != NONE:
                        uses[place], repeats[before] = REPEAT, place
                elif holders < most:
                    part_end = parts.starts[last_start(parts.starts, parts.count + 1, place) + 1]
                    holders += 1
                else:
                    uses[place], holders = NONE, most + 1
                before = place
            if holders > most and not spare:
                for j in range(i, stop):
                    place = <uint32_t>entries[j]
                    if uses[place] != NONE and are_equal(tokens + place, tokens + first, n):
                        uses[place] = NONE
    return 0


cdef int64_t keep_firsts(uint64_t[::1] entries, const uint8_t[::1] uses) except -1:
    """Move the entries of the runs whose Use is FIRST to the front, and return their number."""
    cdef int64_t i, kept = 0
    with nogil:
        for i in range(entries.shape[0]):
            entries[kept] = entries[i]
            kept += uses[<uint32_t>entries[i]] == FIRST
    return kept


cdef object own_weights(const Ragged* parts, const uint8_t[::1] uses, int64_t n):
    weights = np.zeros(parts.count, np.int32)
    cdef int32_t[::1] out = weights
    cdef int64_t part, place, counted = 0
    with nogil:
        for part in range(parts.count):
            for place in range(parts.starts[part], parts.starts[part + 1]):
                if uses[place] != NONE:
                    counted = max(place, counted)
                    out[part] += total_weight(parts.values + counted, place + n - counted)
                    counted = place + n
    return weights
