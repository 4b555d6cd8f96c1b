"""A hash of every run of n consecutive strings of a document: a shingle, or a sentence window.

A hash of a few words spends most of its time on mispredicted branches about its length. So windows
wait in bins by length, and are hashed a bin at a time.
"""

import numpy as np

from libc.stdint cimport UINT32_MAX, int64_t, uint8_t, uint64_t

from _daskdedup.common.buffers cimport Strings, strings_of
from _daskdedup.common.xxh cimport XXH32, XXH64
from _daskdedup.cpu.paths cimport Path, path_named
from _daskdedup.hashing.sha1 cimport Message, sha1_blocks, sha1_each


cdef enum:
    BINS = 128  # one for each size below 64, then one for each count of SHA-1 blocks
    BIN_SIZE = 32


cdef struct Bin:
    Message messages[BIN_SIZE]
    int64_t count


cdef struct Hasher:
    const Path* path
    const uint8_t* end  # of the text
    bint sha1
    bint wide


cdef void empty(Bin* bin, const Hasher* hasher) noexcept nogil:
    """Hash the messages in a bin, and empty it."""
    cdef const Message* messages = bin.messages
    cdef int64_t i, count = bin.count
    if hasher.sha1:
        sha1_each(hasher.path, messages, count, hasher.end)
        for i in range(0 if hasher.wide else count):
            messages[i].hash[0] &= UINT32_MAX
    elif hasher.wide:
        for i in range(count):
            messages[i].hash[0] = XXH64(messages[i].data, messages[i].size, 0)
    else:
        for i in range(count):
            messages[i].hash[0] = XXH32(messages[i].data, messages[i].size, 0)
    bin.count = 0


cdef inline void submit(Message message, Bin* bins, const Hasher* hasher) noexcept nogil:
    cdef Bin* bin = &bins[min(message.size, 62 + max(sha1_blocks(message.size), 2), BINS - 1)]
    bin.messages[bin.count] = message
    bin.count += 1
    if bin.count == BIN_SIZE:
        empty(bin, hasher)


cdef int64_t count_windows(
    const int64_t[::1] starts, int64_t strings, int64_t n, int64_t[::1] window_starts
) except -1 nogil:
    cdef int64_t i, total = 0
    for i in range(starts.shape[0] - 1):
        if not 0 <= starts[i] <= starts[i + 1] <= strings:
            raise ValueError("windows must lie within the strings")
        total += max(starts[i + 1] - starts[i] - (n - 1), 0)
        window_starts[i + 1] = total
    return total


def hash_windows(strings, const int64_t[::1] starts, int64_t n, str function, int bits, str path):
    """Hash each run of `n` strings of a document, without the space that ends the last string.

    Document i has `strings[starts[i]:starts[i + 1]]`. Returns the hashes, and the position of each
    document's first hash.
    """
    if n < 1:
        raise ValueError("a window has at least one string")
    cdef Strings pieces = strings_of(strings)
    window_starts = np.zeros(starts.shape[0], np.int64)
    result = np.empty(count_windows(starts, pieces.count, n, window_starts), np.uint64)

    cdef uint64_t[::1] out = result
    cdef const int64_t* offsets = pieces.offsets
    cdef Hasher hasher = Hasher(
        path_named(path), pieces.data + offsets[pieces.count], function == "sha1", bits == 64
    )
    cdef uint8_t[::1] memory = np.zeros(BINS * sizeof(Bin), np.uint8)
    cdef Bin* bins = <Bin*>&memory[0]
    cdef int64_t document, i, size, done = 0
    with nogil:
        for document in range(starts.shape[0] - 1):
            for i in range(starts[document], starts[document + 1] - n + 1):
                size = max(offsets[i + n] - offsets[i] - 1, 0)
                submit(Message(pieces.data + offsets[i], size, &out[done]), bins, &hasher)
                done += 1
        for i in range(BINS):
            empty(&bins[i], &hasher)
    return result, window_starts
