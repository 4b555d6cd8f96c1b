"""Integer hashing. Indexes store the results, so nothing here may ever change."""

from libc.stdint cimport uint64_t


cdef extern from * nogil:
    """
    #if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
    #error "daskdedup needs a little-endian CPU"
    #endif
    #define GOLDEN 0x9E3779B97F4A7C15ULL
    #define high_product(a, b) ((uint64_t)((unsigned __int128)(a) * (uint64_t)(b) >> 64))
    """
    const uint64_t GOLDEN  # 2**64 over the golden ratio
    uint64_t high_product(uint64_t a, uint64_t b)


cdef inline uint64_t fold(uint64_t a, uint64_t b) noexcept nogil:
    """The exclusive or of the two halves of the 128-bit product."""
    return high_product(a, b) ^ a * b


cdef inline uint64_t scramble(uint64_t value) noexcept nogil:
    """Mix the bits of a value. Different values give different results."""
    value = (value ^ value >> 32) * 0xD6E8FEB86659FD93ULL
    return value ^ value >> 32
