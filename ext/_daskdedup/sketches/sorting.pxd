"""Sorts a run of hashes, and drops the repeats.

Hashes are spread evenly, so a counting sort by their top bits puts nearly all of them in place, and
an insertion sort does the rest. If the insertion sort needs too many moves, the C library's sort
takes over.
"""

from libc.stdint cimport int64_t, uint32_t, uint64_t
from libc.stdlib cimport qsort
from libc.string cimport memset

from _daskdedup.common.buffers cimport Buffer, reserve
from _daskdedup.common.mixing cimport high_product
from _daskdedup.sketches.ragged cimport Run


cdef enum:
    SLOTS_PER_VALUE = 2
    MOVES_PER_VALUE = 8  # the moves that the insertion sort may make before it gives up


cdef inline int64_t sort_distinct(Run run, uint64_t* out, Buffer* scratch) except -1 nogil:
    """Write the run's distinct values to `out` in ascending order, and return their number.

    `out` must have room for the whole run.
    """
    if run.size == 0:
        return 0
    if run.size >> 32:
        raise ValueError("A document has over 4 billion words. Split it.")
    cdef int64_t i, slots = SLOTS_PER_VALUE * run.size
    reserve(scratch, slots * sizeof(uint32_t))
    cdef uint32_t* places = <uint32_t*>scratch.data
    cdef uint32_t count, before = 0
    cdef uint64_t value, slot
    memset(places, 0, slots * sizeof(uint32_t))
    for i in range(run.size):
        places[high_product(run.values[i], slots)] += 1
    for i in range(slots):
        count = places[i]
        places[i] = before
        before += count
    for i in range(run.size):
        value = run.values[i]
        slot = high_product(value, slots)
        out[places[slot]] = value
        places[slot] += 1
    return _insertion_sort(out, run.size)


cdef inline int64_t _insertion_sort(uint64_t* values, int64_t size) noexcept nogil:
    """Sort in place, dropping repeats, and return how many values are left.

    The greatest so far is held back, so two neighbours change places without a branch.
    """
    cdef int64_t i, place, kept = 0, moves = MOVES_PER_VALUE * size
    cdef uint64_t value, last = 0, greatest = values[0]
    for i in range(1, size):
        if values[i] == greatest:
            continue
        value, greatest = min(values[i], greatest), max(values[i], greatest)
        if value > last or not kept:
            values[kept] = last = value
            kept += 1
            continue
        place = kept - 1
        while place and values[place - 1] >= value:
            place -= 1
        moves -= kept - place
        if moves < 0:  # what lies between `kept` and `i` only repeats other values
            values[i - 1], values[i] = value, greatest
            qsort(values, size, sizeof(uint64_t), _compare)
            return _insertion_sort(values, size)
        if values[place] != value:
            kept += 1
            while place < kept:
                values[place], value = value, values[place]
                place += 1
    values[kept] = greatest
    return kept + 1


cdef inline int _compare(const void* left, const void* right) noexcept nogil:
    cdef uint64_t a = (<const uint64_t*>left)[0], b = (<const uint64_t*>right)[0]
    return (a > b) - (a < b)
