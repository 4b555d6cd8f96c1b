"""Judges documents in order, each against those that have stayed and share a bucket with it."""

import numpy as np

cimport cython
from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcpy

from _daskdedup.common.buffers cimport Buffer, release
from _daskdedup.common.mixing cimport high_product, scramble
from _daskdedup.common.xxh cimport XXH3_64bits
from _daskdedup.sketches.lists cimport runs_of
from _daskdedup.sketches.merging cimport compare_sets
from _daskdedup.sketches.parts cimport compare_rows
from _daskdedup.sketches.ragged cimport Run


cdef enum:
    # A document is compared with the first kept one of each bucket, and with so many of the last.
    # That bounds its cost, however many of a bucket's documents stay.
    LATEST = 8
    MOST_WORDS = 1 << 26  # in an array of records, unless one call needs more


cdef struct Record:
    # Of a kept document. One pointer for each bucket follows, to the kept document before it there,
    # and then its features.
    uint64_t document
    uint64_t number  # its place in the order of judging
    uint64_t compared  # the place of the last document that was compared with it
    int64_t size  # of its features


cdef struct Bucket:
    uint64_t key
    Record* first  # NULL in a free slot
    Record* last


cdef inline Record** earlier_in_buckets(Record* record) noexcept nogil:
    return <Record**>(record + 1)


@cython.final
cdef class KeptDocuments:
    """The documents that have stayed so far, with their features, by the keys of their buckets.

    `allocate` makes the large arrays, as `np.empty` does.
    """

    cdef double threshold
    cdef object allocate
    cdef list arrays  # which hold the records
    cdef uint64_t* free_start
    cdef int64_t free_words
    cdef uint64_t[:, ::1] table  # a hash table of `Bucket`
    cdef int64_t used
    cdef int64_t width  # the buckets of a document. The last is for those with equal features
    cdef uint64_t judged

    def __init__(self, double threshold, int64_t buckets, allocate=np.empty):
        if buckets < 1:
            raise ValueError("a document needs a bucket")
        self.threshold, self.width, self.allocate, self.arrays = threshold, buckets + 1, allocate, []
        self.table = np.zeros((1, 3), np.uint64)

    def judge(self, const uint64_t[:, :] rows, const uint64_t[:, :] keys, features):
        """Judge the next documents, which are the `rows` `[component, document]`.

        `keys` has each one's key in each bucket, and the `Lists` `features` its shingles. Only the
        documents of one component are compared. Returns for each its most similar kept match, and
        their similarity. A document without a match stays, and gets its own number.
        """
        cdef int64_t i, count = len(features)
        if rows.shape[0] != count or keys.shape[0] != count:
            raise ValueError("every document needs its keys and its features")
        if rows.shape[1] != 2 or keys.shape[1] != self.width - 1:
            raise ValueError("the rows or the keys have the wrong number of columns")
        survivors, similarities = np.empty(count, np.uint64), np.empty(count, np.float64)
        cdef uint64_t[::1] survivor = survivors
        cdef double[::1] similarity = similarities
        cdef uint64_t[::1] own = np.empty(self.width, np.uint64)
        cdef Buffer room = Buffer(NULL, 0, 0)
        cdef const Run* runs
        cdef Record* match
        cdef int64_t bucket
        try:
            runs = runs_of(features, &room)
            self.make_room(runs, count)
            with nogil:
                for i in range(count):
                    for bucket in range(self.width - 1):
                        own[bucket] = keys[i, bucket]
                    own[self.width - 1] = XXH3_64bits(runs[i].values, runs[i].size * 8)
                    for bucket in range(self.width):
                        own[bucket] = scramble(own[bucket] + scramble(scramble(rows[i, 0]) + bucket))
                    self.judged += 1
                    match = self.best_match(runs[i], &own[0], &similarity[i])
                    survivor[i] = match.document if match else rows[i, 1]
                    if not match:
                        self.keep(rows[i, 1], runs[i], &own[0])
            return survivors, similarities
        finally:
            release(&room)

    cdef make_room(self, const Run* runs, int64_t count):
        """Make sure that all of `count` documents with these features can stay."""
        cdef uint64_t[::1] array
        cdef uint64_t[:, ::1] old = self.table
        cdef int64_t i, words = count * (sizeof(Record) // 8 + self.width)
        for i in range(count):
            words += runs[i].size
        if words > self.free_words:
            before = len(self.arrays[len(self.arrays) - 1]) if self.arrays else 0
            self.arrays.append(self.allocate((max(words, min(2 * before, MOST_WORDS)),), np.uint64))
            array = self.arrays[len(self.arrays) - 1]
            self.free_start, self.free_words = &array[0], len(array)
        cdef int64_t needed = self.used + count * self.width
        if 3 * needed > 2 * old.shape[0]:
            table = self.allocate((3 * needed, 3), np.uint64)
            table.fill(0)
            self.table = table
            with nogil:
                for i in range(old.shape[0]):
                    if (<Bucket*>&old[i, 0]).first:
                        self.bucket_of(old[i, 0])[0] = (<Bucket*>&old[i, 0])[0]

    cdef inline Bucket* bucket_of(self, uint64_t key) noexcept nogil:
        """The bucket of this key, or the free slot for it."""
        cdef Bucket* buckets = <Bucket*>&self.table[0, 0]
        cdef uint64_t slots = self.table.shape[0], slot = high_product(key, slots)
        while buckets[slot].first and buckets[slot].key != key:
            slot = slot + 1 if slot + 1 < slots else 0
        return buckets + slot

    cdef Record* best_match(
        self, Run features, const uint64_t* keys, double* similarity
    ) except? NULL nogil:
        """The most similar kept document at the threshold or above, and of equals the first."""
        cdef Record* best = NULL
        cdef Record* record
        cdef Bucket* bucket
        cdef int64_t column, step
        cdef double found
        similarity[0] = self.threshold
        for column in range(self.width):
            bucket = self.bucket_of(keys[column])
            record, step = bucket.first, 0
            while record and step <= LATEST:
                if record.compared != self.judged:
                    record.compared = self.judged
                    found = compare_rows(
                        features, self.features_of(record), compare_sets, similarity[0]
                    )
                    if found > similarity[0] or found == similarity[0] and (
                        not best or record.number < best.number
                    ):
                        best, similarity[0] = record, found
                record = earlier_in_buckets(record)[column] if step else bucket.last
                step += 1
        return best

    cdef inline Run features_of(self, Record* record) noexcept nogil:
        return Run(<const uint64_t*>(earlier_in_buckets(record) + self.width), record.size)

    cdef void keep(self, uint64_t document, Run features, const uint64_t* keys) noexcept nogil:
        cdef Record* record = <Record*>self.free_start
        cdef int64_t column, words = sizeof(Record) // 8 + self.width + features.size
        cdef Bucket* bucket
        self.free_start += words
        self.free_words -= words
        record[0] = Record(document, self.judged, self.judged, features.size)
        memcpy(<void*>self.features_of(record).values, features.values, features.size * 8)
        for column in range(self.width):
            bucket = self.bucket_of(keys[column])
            earlier_in_buckets(record)[column] = bucket.last
            if not bucket.first:
                bucket.key, bucket.first = keys[column], record
                self.used += 1
            bucket.last = record
