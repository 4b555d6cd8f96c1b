from libc.stdint cimport uint32_t, uint64_t


cdef extern from "xxhash.h" nogil:
    ctypedef struct XXH128_hash_t:
        uint64_t low64
        uint64_t high64

    uint32_t XXH32(const void* data, size_t size, uint32_t seed)
    uint64_t XXH64(const void* data, size_t size, uint64_t seed)
    XXH128_hash_t XXH3_128bits(const void* data, size_t size)
    uint64_t XXH3_64bits(const void* data, size_t size)
