"""Rules out most of the hashes that occur only once, without sorting them."""

import numpy as np

from libc.stdint cimport int64_t, uint8_t, uint64_t


def may_repeat(const uint64_t[:] hashes):
    """True for every hash that occurs more than once, and for a few others."""
    # Equal hashes share a slot, so a hash that is alone in its slot is unique. There are at least
    # eight slots for each hash, so about seven in eight unique hashes are alone.
    cdef int64_t i, count = hashes.shape[0]
    cdef uint64_t low_bits = 1
    while low_bits < <uint64_t>(8 * count):
        low_bits = 2 * low_bits + 1
    cdef uint8_t[::1] slots = np.zeros(low_bits + 1, np.uint8)
    result = np.empty(count, np.bool_)
    cdef uint8_t[::1] out = result.view(np.uint8)
    with nogil:
        for i in range(count):
            slots[hashes[i] & low_bits] = 1 + (slots[hashes[i] & low_bits] > 0)
        for i in range(count):
            out[i] = slots[hashes[i] & low_bits] > 1
    return result
