"""The matches of a compiled pattern in a batch of texts."""

import numpy as np

from libc.stdint cimport int64_t
from libc.string cimport memset

from _daskdedup.common.bounds cimport append_bounds, count_bounds, to_bounds
from _daskdedup.common.buffers cimport Buffer, Strings, release, strings_of
from _daskdedup.common.utf8 cimport Text, text_at
from _daskdedup.patterns.backtracking cimport (
    NO_MATCH, Matcher, Range, close_matcher, load, match_backward, open_matcher, search, text_of
)


def find_all(program, int root, texts):
    """The matches of `finditer` as rows of start and end in bytes, and each text's first row.

    `root` is the pattern's number in `program`. A BACKWARD pattern gives one match at most: the
    longest that ends where the text ends.
    """
    cdef Strings view = strings_of(texts)
    result = np.zeros(view.count + 1, np.int64)
    cdef int64_t[::1] starts = result
    cdef Buffer bounds = Buffer(NULL, 0, 0)
    cdef Matcher matcher
    cdef int64_t i
    memset(&matcher, 0, sizeof(matcher))
    try:
        open_matcher(&matcher, program)
        with nogil:
            for i in range(view.count):
                add_matches(&matcher, root, text_at(&view, i), &bounds)
                starts[i + 1] = count_bounds(&bounds)
        return to_bounds(&bounds), result
    finally:
        close_matcher(&matcher)
        release(&bounds)


cdef int add_matches(Matcher* matcher, int root, Text text, Buffer* bounds) except -1 nogil:
    cdef Range found = Range(NO_MATCH, 0)
    load(matcher, text)
    if matcher.nodes[root].step < 0:
        found = Range(match_backward(matcher, root), matcher.window.end)
        if found.start != NO_MATCH:
            append_bounds(bounds, text, text_of(matcher, found))
    else:
        while search(matcher, root, &found, matcher.window.end):
            append_bounds(bounds, text, text_of(matcher, found))
    return 0
