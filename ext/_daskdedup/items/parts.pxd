from libc.stdint cimport int64_t


cdef struct Presence:
    int64_t document
    int64_t part
    int64_t start  # the document's tokens that hold the part
    int64_t stop
    int64_t found  # the weight of the part's tokens that are there
    int64_t is_whole
