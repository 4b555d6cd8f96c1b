"""How windows of one size are divided into spans."""

from libc.stdint cimport int64_t

from _daskdedup.substrings.places cimport PERIODIC


cdef struct Shape:
    int64_t window
    # The number of windows that hold one anchor, which is the most that a span can have.
    int64_t stride
    int64_t gram  # the bytes in a gram, which is a short run whose hash may be a window's minimizer
    int64_t grams  # the number of grams that a window chooses from: a multiple of the stride


cdef inline Shape shape_of(int64_t window) except *:
    if window < 1:
        raise ValueError("a window has at least one byte")
    cdef int64_t gram = min(max(window // 6, 8), 32, (window + 1) // 2), grams = window - gram + 1
    # A long stride makes fewer spans. But more of them need their flanks sent, and those are longer.
    cdef int64_t strides = max(2, min(grams // 64, 4))
    cdef int64_t stride = max(1, min(grams // strides, <int64_t>PERIODIC))
    return Shape(window, stride, gram, grams // stride * stride)
