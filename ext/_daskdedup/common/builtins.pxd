"""What GCC and Clang provide. The counts of zeros are undefined for 0."""

from libc.stdint cimport uint64_t


cdef extern from * nogil:
    int leading_zeros "__builtin_clzll"(uint64_t bits)
    int trailing_zeros "__builtin_ctzll"(uint64_t bits)
    int count_ones "__builtin_popcountll"(uint64_t bits)
    uint64_t swap_bytes "__builtin_bswap64"(uint64_t word)
    void prefetch "__builtin_prefetch"(const void* address)
