"""Counts the documents that have each line."""

from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcmp

from _daskdedup.common.buffers cimport Buffer, append, append_int, release, to_numpy


def count_documents(const uint64_t[:, ::1] places):
    """Turn sorted rows `[key..., document, line]` into `[key..., first document, documents]`.

    The result has one row for each key. Its last column counts the distinct documents that have the
    key.
    """
    cdef int64_t i, words = places.shape[1] - 2
    if words < 1:
        raise ValueError("a place is a key, a document and a line")
    cdef Buffer out = Buffer(NULL, 0, 0)
    try:
        with nogil:
            for i in range(places.shape[0]):
                if i == 0 or memcmp(&places[i, 0], &places[i - 1, 0], 8 * words):
                    append(&out, &places[i, 0], 8 * (words + 1))
                    append_int(&out, 1)
                elif places[i, words] != places[i - 1, words]:
                    (<int64_t*>(out.data + out.size))[-1] += 1
        return to_numpy(&out, "u8").reshape(-1, words + 2)
    finally:
        release(&out)
