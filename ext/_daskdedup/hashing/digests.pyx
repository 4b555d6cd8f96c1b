"""One 128-bit digest per text."""

import numpy as np

from libc.stdint cimport int64_t, uint64_t

from _daskdedup.common.buffers cimport Strings, strings_of
from _daskdedup.common.xxh cimport XXH3_128bits, XXH128_hash_t


def xxh128(texts):
    """The XXH3-128 of each text, as a row of its high and its low half."""
    cdef Strings view = strings_of(texts)
    result = np.empty((view.count, 2), np.uint64)
    cdef uint64_t[:, ::1] out = result
    cdef XXH128_hash_t digest
    cdef int64_t i
    with nogil:
        for i in range(view.count):
            digest = XXH3_128bits(view.data + view.offsets[i], view.offsets[i + 1] - view.offsets[i])
            out[i, 0] = digest.high64
            out[i, 1] = digest.low64
    return result
