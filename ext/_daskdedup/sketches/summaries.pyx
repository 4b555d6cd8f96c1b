"""Summarises a set of shingles for an index, and estimates a later set's similarity from that.

A summary is one uint64 with the size of the set, and a body of at most 84 more.

The body of a set of up to 336 shingles is a list. It has the top 4, 3 or 2 bytes of each shingle,
as many as fit, in ascending order and little-endian. Zeros fill the last uint64.

The body of a larger set is an odd sketch (Mitzenmacher, Pagh and Pham, 2014): each shingle flips
one of its bits. The shingles that two sets share cancel out, so the number of bits in which their
bodies differ tells how many shingles they do not share. Too many flips would leave only noise. So a
set of over 4,096 shingles is sampled: only those below a limit count, and the limit is such that
about 4,096 do.
"""

import numpy as np

from libc.math cimport llround, log1p
from libc.stdint cimport UINT64_MAX, int64_t, uint8_t, uint64_t
from libc.string cimport memcpy

from _daskdedup.common.builtins cimport count_ones
from _daskdedup.common.mixing cimport high_product
from _daskdedup.sketches.lists cimport compare_pairs
from _daskdedup.sketches.ragged cimport Ragged, Run, ragged_of, read_run
from _daskdedup.sketches.similarity cimport similarity


cdef enum:
    BODY_WORDS = 84
    BODY_BYTES = 8 * BODY_WORDS
    BODY_BITS = 64 * BODY_WORDS
    MOST_LISTED = BODY_BYTES // 2
    SAMPLE = 4096


cdef inline int listed_bytes(int64_t size) noexcept nogil:
    """The bytes of each shingle that the list for a set of this size keeps."""
    return min(4, BODY_BYTES // max(size, 1))


cdef inline int64_t summary_words(int64_t size) noexcept nogil:
    return 1 + ((size * listed_bytes(size) + 7) // 8 if size <= MOST_LISTED else BODY_WORDS)


cdef void write_list(Run shingles, uint8_t* body) noexcept nogil:
    cdef int64_t i, byte, width = listed_bytes(shingles.size)
    for i in range(shingles.size):
        for byte in range(width):
            body[i * width + byte] = <uint8_t>(shingles.values[i] >> 8 * (8 - width + byte))


cdef void flip_bits(Run shingles, int64_t size, uint64_t* body) noexcept nogil:
    """Flip a bit for each shingle in the range that a summary of `size` shingles samples."""
    cdef uint64_t bit, limit = UINT64_MAX if size <= SAMPLE else UINT64_MAX // size * SAMPLE
    cdef int64_t i
    for i in range(shingles.size):
        if shingles.values[i] > limit:
            break
        bit = high_product(shingles.values[i] << 32, BODY_BITS)
        body[bit >> 6] ^= 1ULL << (bit & 63)


cdef int64_t shared_with_list(Run shingles, int64_t size, const uint8_t* body) noexcept nogil:
    cdef int64_t i = 0, j = 0, shared = 0, byte, width = listed_bytes(size)
    cdef uint64_t new, old
    while i < shingles.size and j < size:
        new, old = shingles.values[i] >> 8 * (8 - width), 0
        for byte in range(width):
            old |= <uint64_t>body[j * width + byte] << 8 * byte
        shared += new == old
        i += new <= old
        j += old <= new
    return shared


cdef int64_t shared_with_bits(Run shingles, int64_t size, const uint64_t* body) noexcept nogil:
    cdef uint64_t[BODY_WORDS] bits
    cdef int i, odd = 0
    memcpy(bits, body, BODY_BYTES)
    flip_bits(shingles, size, bits)
    for i in range(BODY_WORDS):
        odd += count_ones(bits[i])
    if 2 * odd >= BODY_BITS:
        return 0
    # After d flips, a bit is set with the probability (1 - (1 - 2 / BODY_BITS) ** d) / 2.
    cdef double flips = log1p(-2.0 * odd / BODY_BITS) / log1p(-2.0 / BODY_BITS)
    cdef double unshared = flips * max(size, SAMPLE) / <double>SAMPLE
    # Rounding to whole shingles also hides the last digit of the C library's logarithm.
    return max(llround((shingles.size + size - unshared) / 2), 0)


def summarize(sets, starts):
    """A summary of each of the sets that `distinct` gives, and the offset of each summary."""
    cdef Ragged documents = ragged_of(sets, starts)
    summary_starts = np.zeros(len(starts), np.int64)
    cdef int64_t[::1] bounds = summary_starts
    cdef int64_t document
    cdef Run run
    with nogil:
        for document in range(documents.count):
            read_run(&documents, document, &run)
            bounds[document + 1] = bounds[document] + summary_words(run.size)
    summaries = np.zeros(bounds[documents.count], np.uint64)
    cdef uint64_t[::1] out = summaries
    cdef uint64_t* summary
    with nogil:
        for document in range(documents.count):
            read_run(&documents, document, &run)
            summary = &out[bounds[document]]
            summary[0] = run.size
            if run.size <= MOST_LISTED:
                write_list(run, <uint8_t*>(summary + 1))
            else:
                flip_bits(run, run.size, summary + 1)
    return summaries, summary_starts


cdef double compare(Run new, Run old, double threshold) except? -1 nogil:
    if not old.size or old.values[0] >> 32 or old.size != summary_words(old.values[0]):
        raise ValueError("a summary does not have the length that its first word calls for")
    cdef int64_t size = old.values[0], shared = min(new.size, size)
    if similarity(shared, new.size + size) >= threshold:
        if size <= MOST_LISTED:
            shared = shared_with_list(new, size, <const uint8_t*>(old.values + 1))
        else:
            shared = min(shared, shared_with_bits(new, size, old.values + 1))
    return similarity(shared, new.size + size)


def estimate(sets, summaries, double threshold=0):
    """As `jaccard`, but with summaries on the right. Equal sets give exactly 1."""
    return compare_pairs(sets, summaries, compare, threshold)
