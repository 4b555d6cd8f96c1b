"""The least value of each permutation over the shingles of each document.

A permutation maps a hash x to (a * x + b mod 2**64) mod (2**61 - 1), cut to 32 bits if asked. That
is slow, and matters for one shingle only. So a vector screen estimates the value's top 16 bits, and
only the blocks of shingles that may hold the minimum are computed in full.

Why that is exact. Let m be 2**61, or 2**32 for the cut. Modulo m, the value is a * x + b plus at
most 8. As a share of m, that is the fractional part of

    b / m  +  (a mod m) / m * low half of x  +  (a * 2**32 mod m) / m * high half of x.

Summed in doubles on top of 2**36, the last 16 bits of the mantissa are the first 16 of that
fraction. In units of the last bit, cutting b loses less than 1, two roundings move the sum by at
most 1, and all else by less than 0.1. With 2 added, the estimate exceeds the true top 16 bits by 0
to SLACK, modulo 2**16. An estimate of SLACK or more has thus not wrapped, and bounds the minimum
from above. The minimum's own estimate is at most SLACK above any such bound.
"""

import numpy as np

from libc.stdint cimport UINT16_MAX, UINT32_MAX, UINT64_MAX, int64_t, uint8_t, uint16_t, uint64_t

from paths cimport SCREEN_LANES, SCREEN_SHINGLES, Estimators, Halves, Path, path_named


cdef extern from * nogil:
    int __builtin_ctzll(unsigned long long)


cdef enum:
    SLACK = 4
    BLOCKS = 64  # in a chunk: one for each bit of a mask
    CHUNK = BLOCKS * SCREEN_SHINGLES


cdef struct Chunk:
    # Shingles of one document. The last one is repeated to fill its block.
    uint64_t hashes[CHUNK]
    Halves halves[CHUNK]
    int64_t blocks


cdef struct Permutations:
    const uint64_t* a
    const uint64_t* b
    const Estimators* estimators
    int64_t count
    int bits  # of a value


cdef inline void load(Chunk* chunk, const uint64_t* hashes, int64_t count) noexcept nogil:
    cdef int64_t i
    chunk.blocks = (count + SCREEN_SHINGLES - 1) // SCREEN_SHINGLES
    for i in range(count):
        chunk.hashes[i] = hashes[i]
    for i in range(count, chunk.blocks * SCREEN_SHINGLES):
        chunk.hashes[i] = hashes[count - 1]
    for i in range(chunk.blocks * SCREEN_SHINGLES):
        chunk.halves[i] = Halves(chunk.hashes[i] & UINT32_MAX, chunk.hashes[i] >> 32)


cdef inline uint64_t block_minimum(
    const uint64_t* hashes, uint64_t a, uint64_t b, uint64_t mask
) noexcept nogil:
    cdef uint64_t prime = (1ULL << 61) - 1, value, least = UINT64_MAX
    cdef int i
    for i in range(SCREEN_SHINGLES):
        value = a * hashes[i] + b  # wraps at 2**64, as in datatrove
        value = (value & prime) + (value >> 61)
        least = min(least, min(value, value - prime) & mask)
    return least


cdef inline void find_candidates(
    const uint16_t (*least)[SCREEN_LANES], int64_t blocks, uint16_t* bounds, uint64_t* candidates
) noexcept nogil:
    """Set a bit for each block that may hold a lane's minimum, which is at most its bound."""
    cdef int64_t block, lane
    for block in range(blocks):
        for lane in range(SCREEN_LANES):
            if least[block][lane] >= SLACK:
                bounds[lane] = min(bounds[lane], least[block][lane])
    for lane in range(SCREEN_LANES):
        candidates[lane] = 0
    for block in range(blocks):
        for lane in range(SCREEN_LANES):
            candidates[lane] |= <uint64_t>(least[block][lane] <= bounds[lane] + SLACK) << block


cdef void lower(
    uint64_t* signature, const Chunk* chunk, const Permutations* permutations, const Path* path
) noexcept nogil:
    """Lower each value of `signature` to the chunk's minimum."""
    cdef uint16_t least[BLOCKS][SCREEN_LANES]
    cdef uint16_t[SCREEN_LANES] bounds
    cdef uint64_t[SCREEN_LANES] candidates
    cdef uint64_t mask = (1ULL << permutations.bits) - 1, value
    cdef int64_t group, first, lane, lanes, at
    for group in range((permutations.count + SCREEN_LANES - 1) // SCREEN_LANES):
        first = group * SCREEN_LANES
        lanes = min(permutations.count - first, <int64_t>SCREEN_LANES)
        path.screen(&permutations.estimators[group], chunk.halves, chunk.blocks, least)
        for lane in range(SCREEN_LANES):
            bounds[lane] = signature[first + lane] >> (permutations.bits - 16) if lane < lanes else 0
        find_candidates(least, chunk.blocks, bounds, candidates)
        for lane in range(lanes):
            at = first + lane
            while candidates[lane]:
                value = block_minimum(
                    chunk.hashes + __builtin_ctzll(candidates[lane]) * SCREEN_SHINGLES,
                    permutations.a[at],
                    permutations.b[at],
                    mask,
                )
                signature[at] = min(signature[at], value)
                candidates[lane] &= candidates[lane] - 1


cdef void prepare(Estimators* estimators, const Permutations* permutations) noexcept nogil:
    cdef uint64_t modulus = 1ULL << permutations.bits, top
    cdef int64_t i, lane
    cdef Estimators* group
    for i in range(permutations.count):
        group, lane = &estimators[i // SCREEN_LANES], i % SCREEN_LANES
        top = permutations.b[i] % modulus >> (permutations.bits - 16)
        group.bias[lane] = 2.0**36 + (top + 2) / 2.0**16
        group.low[lane] = permutations.a[i] % modulus / <double>modulus
        group.high[lane] = (permutations.a[i] << 32) % modulus / <double>modulus


def minima(
    const uint64_t[::1] hashes,
    const int64_t[::1] starts,
    const uint64_t[::1] a,
    const uint64_t[::1] b,
    int bits,
    str path,
):
    cdef int64_t documents = starts.shape[0] - 1, count = a.shape[0]
    if documents < 0 or np.min(starts) < 0 or np.max(starts) > hashes.shape[0]:
        raise ValueError("documents must lie within the hashes")
    if not 0 < count == b.shape[0]:
        raise ValueError("a and b must be of one length, and not empty")
    result = np.full((documents, count), UINT32_MAX if bits == 32 else UINT64_MAX, np.uint64)

    cdef uint64_t[:, ::1] out = result
    cdef uint8_t[::1] memory = np.zeros((count // SCREEN_LANES + 1) * sizeof(Estimators), np.uint8)
    cdef Estimators* estimators = <Estimators*>&memory[0]
    cdef Permutations permutations = Permutations(
        &a[0], &b[0], estimators, count, 32 if bits == 32 else 61
    )
    cdef const Path* chosen = path_named(path)
    cdef Chunk chunk
    cdef int64_t document, at
    with nogil:
        prepare(estimators, &permutations)
        for document in range(documents):
            at = starts[document]
            while at < starts[document + 1]:
                load(&chunk, &hashes[at], min(starts[document + 1] - at, <int64_t>CHUNK))
                lower(&out[document, 0], &chunk, &permutations, chosen)
                at += CHUNK
    return result
