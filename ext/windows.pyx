"""A hash of every run of n consecutive strings of a document: a shingle, or a sentence window."""

import numpy as np

from libc.stdint cimport UINT32_MAX, int64_t, uint8_t, uint64_t

from buffers cimport Strings, strings_of
from paths cimport Path, path_named
from sha1 cimport Message, sha1_each
from xxh cimport XXH32, XXH64


cdef enum:
    BATCH = 1024


cdef struct Hasher:
    const Path* path
    const uint8_t* end  # of the text
    bint sha1
    bint wide


cdef void hash_batch(Hasher hasher, const Message* batch, int64_t count) noexcept nogil:
    cdef int64_t i
    if hasher.sha1:
        sha1_each(hasher.path, batch, count, hasher.end)
        for i in range(0 if hasher.wide else count):
            batch[i].hash[0] &= UINT32_MAX
    elif hasher.wide:
        for i in range(count):
            batch[i].hash[0] = XXH64(batch[i].data, batch[i].size, 0)
    else:
        for i in range(count):
            batch[i].hash[0] = XXH32(batch[i].data, batch[i].size, 0)


def hash_windows(strings, const int64_t[::1] starts, int64_t n, str function, int bits, str path):
    cdef Strings pieces = strings_of(strings)
    if n < 1 or np.diff(starts, prepend=0, append=pieces.count).min() < 0 or not len(starts):
        raise ValueError("windows must lie within the strings")
    window_starts = np.append(0, np.maximum(np.diff(starts) - (n - 1), 0).cumsum())
    result = np.empty(window_starts.max(), np.uint64)

    cdef uint64_t[::1] out = result
    cdef const int64_t* offsets = pieces.offsets
    cdef Hasher hasher = Hasher(
        path_named(path), pieces.data + offsets[pieces.count], function == "sha1", bits == 64
    )
    cdef Message[BATCH] batch
    cdef int64_t document, i, size, waiting = 0, done = 0
    with nogil:
        for document in range(starts.shape[0] - 1):
            for i in range(starts[document], starts[document + 1] - n + 1):
                size = max(offsets[i + n] - offsets[i] - 1, 0)
                batch[waiting] = Message(pieces.data + offsets[i], size, &out[done + waiting])
                waiting += 1
                if waiting == BATCH:
                    hash_batch(hasher, batch, waiting)
                    done, waiting = done + waiting, 0
        hash_batch(hasher, batch, waiting)
    return result, window_starts
