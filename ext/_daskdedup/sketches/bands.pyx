"""Band keys by fast similarity sketching (Dahlgaard, Knudsen and Thorup, 2017).

The signature is a row of bins. In each round, every shingle draws a pseudo-random value and is
thrown into the bin that the value selects. A bin keeps the least value of the first round that
reaches it, and rounds go on until no bin is empty. Two documents then agree in a bin with the
probability of their Jaccard similarity, as they do in a permutation of MinHash. But a shingle is
hashed about once, and not once for each bin.
"""

import numpy as np

from libc.stdint cimport UINT64_MAX, int64_t, uint64_t

from _daskdedup.common.buffers cimport Buffer, release, reserve
from _daskdedup.common.mixing cimport GOLDEN, fold, high_product, scramble
from _daskdedup.sketches.ragged cimport Ragged, Run, ragged_of, read_run
from _daskdedup.sketches.sorting cimport sort_distinct


cdef extern from * nogil:
    bint unlikely(bint condition)


cdef enum:
    ROUND_BITS = 20  # a bin holds the round in its top bits, and the value in the others
    MAX_BINS = 1 << 18
    # Distinct shingles fill n bins in about n * ln(n) throws, so far more is a sign of repeats.
    THROWS_PER_BIN = 12
    GROUP = 8  # values are drawn this many at a time, which is faster than one by one
    FEW_EMPTY = 32  # `throw_few` takes over when at most one bin in this many is empty


cdef struct Signature:
    uint64_t* bins
    int64_t size
    uint64_t seed
    Buffer distinct
    Buffer scratch


cdef inline uint64_t draw(uint64_t shingle, uint64_t seed, uint64_t round) noexcept nogil:
    cdef uint64_t state = shingle + (seed + round * GOLDEN)
    return fold(state, state ^ 0xE7037ED1A0B428DBULL)


cdef inline uint64_t ranked(uint64_t drawn, uint64_t round) noexcept nogil:
    return round << (64 - ROUND_BITS) | drawn & UINT64_MAX >> ROUND_BITS


cdef inline bint throw(
    uint64_t* bins, uint64_t size, uint64_t drawn, uint64_t round
) noexcept nogil:
    """Put a drawn value into its bin if it is the least so far. Returns whether the bin was empty.
    """
    cdef uint64_t* bin = bins + high_product(drawn, size)
    cdef uint64_t held = bin[0]
    bin[0] = min(held, ranked(drawn, round))
    return held == UINT64_MAX


cdef inline int64_t throw_all(Signature signature, Run shingles, uint64_t round) noexcept nogil:
    """Do one round. Returns how many empty bins it has filled."""
    cdef uint64_t[GROUP] drawn
    cdef int64_t i, j, filled = 0
    for i in range(shingles.size // GROUP):
        for j in range(GROUP):
            drawn[j] = draw(shingles.values[GROUP * i + j], signature.seed, round)
        for j in range(GROUP):
            filled += throw(signature.bins, signature.size, drawn[j], round)
    for i in range(shingles.size - shingles.size % GROUP, shingles.size):
        drawn[0] = draw(shingles.values[i], signature.seed, round)
        filled += throw(signature.bins, signature.size, drawn[0], round)
    return filled


cdef inline int64_t throw_few(Signature signature, Run shingles, uint64_t round) noexcept nogil:
    """`throw_all` for when nearly every bin is full. It writes only where the value may be kept."""
    cdef uint64_t drawn
    cdef int64_t i, filled = 0
    for i in range(shingles.size):
        drawn = draw(shingles.values[i], signature.seed, round)
        if unlikely(signature.bins[high_product(drawn, signature.size)] >= ranked(0, round)):
            filled += throw(signature.bins, signature.size, drawn, round)
    return filled


cdef int fill(Signature* signature, Run shingles) except -1 nogil:
    cdef uint64_t* bins = signature.bins
    cdef uint64_t held, seed = signature.seed
    cdef int64_t i, round, size = signature.size, empty = size
    cdef bint may_repeat = True
    for i in range(size):
        bins[i] = UINT64_MAX
    for round in range(size):
        if may_repeat and round * shingles.size > THROWS_PER_BIN * size:
            drop_repeats(signature, &shingles)
            may_repeat = False
        if empty * FEW_EMPTY > size:
            empty -= throw_all(signature[0], shingles, round)
        else:
            empty -= throw_few(signature[0], shingles, round)
        if not empty:
            return 0
    # Some bins are still empty, so each bin gets a round in which all shingles fall into it.
    for round in range(size, 2 * size):
        held = bins[round - size]
        for i in range(shingles.size):
            held = min(held, ranked(draw(shingles.values[i], seed, round), round))
        bins[round - size] = held
    return 0


cdef int drop_repeats(Signature* signature, Run* shingles) except -1 nogil:
    reserve(&signature.distinct, shingles.size * sizeof(uint64_t))
    cdef uint64_t* kept = <uint64_t*>signature.distinct.data
    shingles[0] = Run(kept, sort_distinct(shingles[0], kept, &signature.scratch))
    return 0


def band_keys(
    shingles,
    starts,
    int64_t num_buckets,
    int64_t hashes_per_bucket,
    uint64_t seed,
):
    """The hash of each band of each document's signature, in the shape (documents, buckets).

    The order and the repeats of shingles do not matter. All documents without shingles get the same
    keys.
    """
    if min(num_buckets, hashes_per_bucket) < 1 or num_buckets > MAX_BINS // hashes_per_bucket:
        raise ValueError(f"A signature has between 1 and {MAX_BINS:,} hashes.")
    cdef Ragged documents = ragged_of(shingles, starts)
    keys = np.empty((documents.count, num_buckets), np.uint64)
    cdef uint64_t[:, ::1] out = keys
    cdef uint64_t[::1] bins = np.empty(num_buckets * hashes_per_bucket, np.uint64)
    cdef Signature signature = Signature(
        &bins[0], len(bins), scramble(seed), Buffer(NULL, 0, 0), Buffer(NULL, 0, 0)
    )
    cdef int64_t document, bucket, i
    cdef uint64_t key
    cdef Run run
    try:
        with nogil:
            for document in range(documents.count):
                read_run(&documents, document, &run)
                fill(&signature, run)
                for bucket in range(num_buckets):
                    key = bucket
                    for i in range(bucket * hashes_per_bucket, (bucket + 1) * hashes_per_bucket):
                        key = scramble(key + bins[i])
                    out[document, bucket] = key
        return keys
    finally:
        release(&signature.distinct)
        release(&signature.scratch)
