from libc.stdint cimport int64_t


cdef inline double similarity(int64_t shared, int64_t sizes) noexcept nogil:
    """Jaccard's, of two sets whose sizes add up to `sizes`. Empty sets are like nothing."""
    return <double>shared / (sizes - shared) if shared else 0
