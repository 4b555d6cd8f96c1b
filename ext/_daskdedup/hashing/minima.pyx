"""The least value of each permutation over the shingles of each document.

A permutation maps a hash x to (a * x + b mod 2**64) mod (2**61 - 1), cut to 32 bits if asked. That
is slow, and matters for one shingle only. So a vector screen estimates each value's top 32 bits
with two 32-bit multiplications, and only the blocks that may hold the minimum are computed in full.

Why that is exact. Let m be 2**61, or 2**32 for the cut, and top(v) the top 32 bits of v mod m.
Modulo m, the value is a * x + b plus at most 8. With x as low + 2**21 * middle + 2**29 * high,

    top(b + a * 2**21 * middle)  +  top(a) * low  +  top(a * 2**29) * high

falls short of top(a * x + b) by what `top` cuts off: less than 1 in the first term, and nothing in
the third. If top(a) is rounded to the nearest, the second is off by less than 2**20, in a direction
that is known from a. So with a constant added, the estimate exceeds top(value) by 0 to SLACK,
modulo 2**32. An estimate of SLACK or more has thus not wrapped, and bounds the minimum from above.
The minimum's own estimate is at most SLACK above any such bound.
"""

import numpy as np

from libc.stdint cimport UINT32_MAX, UINT64_MAX, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy

from _daskdedup.common.builtins cimport trailing_zeros
from _daskdedup.cpu.paths cimport (
    BLOCKS, MIDDLES, SCREEN_LANES, SLACK, Estimators, Limbs, Path, path_named
)


cdef enum:
    MIDDLE_BIT = 21
    HIGH_BIT = 29
    SHORTEST_BLOCK = 8
    CHUNK = 1024


cdef struct Chunk:
    # Some shingles of one document. The first is repeated to fill the last block.
    uint64_t hashes[CHUNK]
    Limbs limbs[CHUNK]
    int64_t blocks
    int64_t length  # of a block


cdef struct Permutations:
    const uint64_t* a
    const uint64_t* b
    Estimators* estimators
    int64_t count
    uint64_t mask  # m - 1
    int shift  # from a value to its top 32 bits


cdef inline uint32_t top(const Permutations* permutations, uint64_t value) noexcept nogil:
    return <uint32_t>(value >> permutations.shift)


cdef void prepare(Permutations* permutations) noexcept nogil:
    cdef uint64_t a, b, middle
    cdef uint32_t lift
    cdef int64_t i, lane
    cdef Estimators* group
    for i in range(permutations.count):
        a, b = permutations.a[i], permutations.b[i]
        group, lane = &permutations.estimators[i // SCREEN_LANES], i % SCREEN_LANES
        group.low[lane] = top(permutations, a + (1ULL << permutations.shift >> 1))
        # If the factor was rounded up, that alone raises the estimate by as much as 2**20.
        lift = SLACK if group.low[lane] == top(permutations, a) else SLACK - (1 << 20)
        group.high[lane] = top(permutations, a << HIGH_BIT)
        for middle in range(<uint64_t>MIDDLES):
            group.table[middle][lane] = top(permutations, b + (a * middle << MIDDLE_BIT)) + lift


cdef inline void load(Chunk* chunk, const uint64_t* hashes, int64_t count) noexcept nogil:
    cdef int64_t i
    cdef uint64_t x
    chunk.length = max((count + BLOCKS - 1) // BLOCKS, <int64_t>SHORTEST_BLOCK)
    chunk.blocks = (count + chunk.length - 1) // chunk.length
    memcpy(chunk.hashes, hashes, count * sizeof(uint64_t))
    for i in range(count, chunk.blocks * chunk.length):
        chunk.hashes[i] = hashes[0]
    for i in range(chunk.blocks * chunk.length):
        x = chunk.hashes[i]
        chunk.limbs[i].low = x % (1 << MIDDLE_BIT)
        chunk.limbs[i].middle = (x >> MIDDLE_BIT) % MIDDLES
        chunk.limbs[i].high = <uint32_t>(x >> HIGH_BIT)


cdef inline uint64_t block_minimum(
    const Chunk* chunk, int64_t block, const Permutations* permutations, int64_t which
) noexcept nogil:
    cdef uint64_t prime = (1ULL << 61) - 1, value, least = UINT64_MAX
    cdef int64_t i
    for i in range(block * chunk.length, (block + 1) * chunk.length):
        # The product wraps at 2**64, as in datatrove.
        value = permutations.a[which] * chunk.hashes[i] + permutations.b[which]
        value = (value & prime) + (value >> 61)
        value += (value + 1) >> 61  # with the mask, this takes off `prime` where it fits
        least = min(least, value & permutations.mask)
    return least


cdef void lower(
    uint64_t* signature, const Chunk* chunk, const Permutations* permutations, const Path* path
) noexcept nogil:
    """Lower each value of `signature` to the chunk's minimum."""
    cdef uint32_t[SCREEN_LANES] bounds, candidates
    cdef uint64_t value
    cdef int64_t group, first, lane, lanes, block
    cdef const Estimators* estimators
    for group in range((permutations.count + SCREEN_LANES - 1) // SCREEN_LANES):
        first = group * SCREEN_LANES
        lanes = min(permutations.count - first, <int64_t>SCREEN_LANES)
        for lane in range(SCREEN_LANES):
            bounds[lane] = top(permutations, signature[first + lane]) if lane < lanes else 0
        estimators = &permutations.estimators[group]
        path.screen(estimators, chunk.limbs, chunk.blocks, chunk.length, bounds, candidates)
        for lane in range(lanes):
            while candidates[lane]:
                block = trailing_zeros(candidates[lane])
                value = block_minimum(chunk, block, permutations, first + lane)
                signature[first + lane] = min(signature[first + lane], value)
                candidates[lane] &= candidates[lane] - 1


def minima(
    const uint64_t[::1] hashes,
    const int64_t[::1] starts,
    const uint64_t[::1] a,
    const uint64_t[::1] b,
    int bits,
    str path,
):
    """For each document, a row with its least value under each permutation `(a[j], b[j])`.

    Document i has `hashes[starts[i]:starts[i + 1]]`. One without hashes gets `2**bits - 1`
    throughout. `path` names the instruction set.
    """
    cdef int64_t documents = starts.shape[0] - 1, count = a.shape[0]
    if not 0 < count == b.shape[0]:
        raise ValueError("a and b must be of one length, and not empty")
    result = np.empty((documents, count), np.uint64)

    cdef uint64_t[:, ::1] out = result
    cdef uint8_t[::1] memory = np.zeros((count // SCREEN_LANES + 1) * sizeof(Estimators), np.uint8)
    cdef int width = 32 if bits == 32 else 61
    cdef Permutations permutations = Permutations(
        &a[0], &b[0], <Estimators*>&memory[0], count, (1ULL << width) - 1, width - 32
    )
    cdef const Path* chosen = path_named(path)
    cdef Chunk chunk
    cdef int64_t document, at, stop, i
    with nogil:
        prepare(&permutations)
        for document in range(documents):
            at, stop = starts[document], starts[document + 1]
            if not 0 <= at <= stop <= hashes.shape[0]:
                raise ValueError("documents must lie within the hashes")
            for i in range(count):
                out[document, i] = UINT32_MAX if bits == 32 else UINT64_MAX
            while at < stop:
                load(&chunk, &hashes[at], min(stop - at, <int64_t>CHUNK))
                lower(&out[document, 0], &chunk, &permutations, chosen)
                at += CHUNK
    return result
