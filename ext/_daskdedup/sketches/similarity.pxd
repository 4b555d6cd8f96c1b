from libc.stdint cimport int64_t


cdef inline double similarity(int64_t shared, int64_t sizes) noexcept nogil:
    """The Jaccard similarity of two sets whose sizes add up to `sizes`. It is 0 for empty sets."""
    return <double>shared / (sizes - shared) if shared else 0
