"""A token is a hash of its characters, whose three lowest bits are replaced by its weight.

The hash of several tokens is the polynomial that has them as its coefficients. So the hashes of a
text's prefixes give the hash of any part of it in constant time.
"""

from libc.stdint cimport int64_t, uint64_t

from _daskdedup.common.mixing cimport GOLDEN


cdef enum:
    WEIGHT_BITS = 7


cdef inline int64_t weight_of(uint64_t token) noexcept nogil:
    return token & WEIGHT_BITS


cdef inline int64_t total_weight(const uint64_t* tokens, int64_t count) noexcept nogil:
    cdef int64_t i, total = 0
    for i in range(count):
        total += weight_of(tokens[i])
    return total


cdef inline uint64_t extended(uint64_t hash, uint64_t token) noexcept nogil:
    """The hash of some tokens, once another follows them."""
    return hash * GOLDEN + token


cdef inline uint64_t hash_of(const uint64_t* tokens, int64_t count) noexcept nogil:
    cdef uint64_t hash = 0
    cdef int64_t i
    for i in range(count):
        hash = extended(hash, tokens[i])
    return hash


cdef inline bint are_equal(
    const uint64_t* some, const uint64_t* others, int64_t count
) noexcept nogil:
    cdef int64_t i
    for i in range(count):
        if some[i] != others[i]:
            return False
    return True
