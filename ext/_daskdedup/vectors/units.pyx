"""Turns vectors into integers, whose products are the same on every machine and in any order."""

import numpy as np

from libc.math cimport rint, sqrt
from libc.stdint cimport int16_t, int64_t

LENGTH = 32000
COARSE_LENGTH = 4000  # an eighth of LENGTH


def quantize(const float[:, ::1] vectors):
    """Scale each vector to `LENGTH`, and round it to int16. A vector of zeros stays as it is.

    Zeros are appended so that a vector fills a whole number of uint64.
    """
    cdef int64_t i, j, width = vectors.shape[1]
    result = np.zeros((vectors.shape[0], (width + 3) // 4 * 4), np.int16)
    cdef int16_t[:, ::1] out = result
    cdef double squares, scale, length = LENGTH
    with nogil:
        for i in range(vectors.shape[0]):
            squares = 0
            for j in range(width):
                squares += <double>vectors[i, j] * vectors[i, j]
            scale = length / sqrt(squares) if squares else 0
            for j in range(width):
                out[i, j] = <int16_t>rint(vectors[i, j] * scale)
    return result


def coarse(const int16_t[:, :] vectors):
    """Quantized vectors as whole numbers in float32, at an eighth of their length.

    The product of two is under 2**24, so a matrix product gives it exactly, whatever its shape.
    """
    cdef int64_t i, j, width = vectors.shape[1]
    result = np.empty((vectors.shape[0], width), np.float32)
    if not result.size:
        return result
    if vectors.strides[1] != sizeof(int16_t):
        raise ValueError("each vector must be contiguous")
    cdef float[:, ::1] out = result
    cdef const int16_t* vector
    cdef float* row
    with nogil:
        for i in range(vectors.shape[0]):
            vector, row = &vectors[i, 0], &out[i, 0]
            for j in range(width):
                row[j] = (vector[j] + 4) >> 3
    return result
