"""The first pass of spaCy's tokenizer: one chunk without whitespace, cut by a language's rules."""

from libc.stdint cimport int64_t, uint8_t

from _daskdedup.common.buffers cimport Buffer, append
from _daskdedup.common.utf8 cimport Text
from _daskdedup.patterns.backtracking cimport (
    NO_MATCH, Matcher, Range, byte_at, load, match, match_backward, narrow, search, text_of
)
from _daskdedup.tokenize.hash_table cimport Entry, Table, look_up, values_of


cdef struct Patterns:
    # The numbers of the patterns in one program. The suffix's pattern is read backward.
    int prefix, suffix, infix, token, url


cdef struct Affixes:
    Patterns patterns
    const Table* specials  # from a special case's text to where its tokens end
    Matcher matcher
    int64_t searched  # how far the search for a prefix has got
    Buffer cuts  # the addresses at which the chunk's tokens end
    Buffer suffixes  # the same for its suffixes, outermost first


cdef inline int split_chunk(Affixes* self, Text chunk) except -1 nogil:
    """Set `cuts` for the chunk."""
    self.cuts.size = self.suffixes.size = self.searched = 0
    load(&self.matcher, chunk)
    cdef Range core = self.matcher.window
    _peel(self, &core)
    if core.start < core.end:
        _split_core(self, core)
    while self.suffixes.size:
        self.suffixes.size -= sizeof(uint8_t*)
        append(&self.cuts, self.suffixes.data + self.suffixes.size, sizeof(uint8_t*))
    return 0


cdef inline int _cut(Buffer* cuts, const uint8_t* at) except -1 nogil:
    return append(cuts, &at, sizeof(at))


cdef inline const Entry* _special(const Affixes* self, Range part) noexcept nogil:
    return look_up(self.specials, text_of(&self.matcher, part))


cdef inline int _peel(Affixes* self, Range* rest) except -1 nogil:
    """Take prefixes and suffixes off `rest`."""
    cdef Matcher* matcher = &self.matcher
    cdef int64_t start, end
    while rest.start < rest.end and not _special(self, rest[0]):
        _narrow(self, rest[0])
        if match(matcher, self.patterns.token, rest.start) != NO_MATCH:
            break
        start, end = rest.start + _prefix_size(self), rest.end
        if start == rest.start or not _special(self, Range(start, end)):
            _narrow(self, Range(start, end))
            end = match_backward(matcher, self.patterns.suffix)
            if end == NO_MATCH:
                end = rest.end
            elif start > rest.start and _special(self, Range(rest.start, end)):
                start = rest.start

        if start == rest.start and end == rest.end:
            break
        if start > rest.start:
            _cut(&self.cuts, byte_at(matcher, start))
        if end < rest.end:
            _cut(&self.suffixes, byte_at(matcher, rest.end))
        rest[0] = Range(start, end)
    return 0


cdef inline void _narrow(Affixes* self, Range window) noexcept nogil:
    if not narrow(&self.matcher, window):
        self.searched = 0


cdef inline int64_t _prefix_size(Affixes* self) except -1 nogil:
    # spaCy searches, and takes the size of a match even if that is not at the start, as some of
    # Indonesian's and Malay's need not be. What an earlier round passed over is not tried again.
    cdef Matcher* matcher = &self.matcher
    cdef Range found = Range(NO_MATCH, matcher.window.start)
    cdef int64_t near = matcher.window.start + matcher.reach
    if near < min(self.searched, matcher.window.end):
        if search(matcher, self.patterns.prefix, &found, near):
            return found.end - found.start
        found = Range(NO_MATCH, self.searched)
    if not search(matcher, self.patterns.prefix, &found, matcher.window.end):
        found = Range(matcher.window.end, matcher.window.end)
    self.searched = found.start
    return found.end - found.start


cdef inline int _split_core(Affixes* self, Range core) except -1 nogil:
    cdef Matcher* matcher = &self.matcher
    cdef const Entry* special = _special(self, core)
    cdef int i
    if special:
        for i in range(special.count):
            _cut(&self.cuts, byte_at(matcher, core.start) + values_of(special)[i])
        return 0

    cdef int64_t uncut = self.cuts.size, done = core.start
    cdef Range infix = Range(NO_MATCH, core.start)
    narrow(matcher, core)
    while search(matcher, self.patterns.infix, &infix, core.end):
        if infix.start == core.start:
            continue
        if infix.start > done:
            _cut(&self.cuts, byte_at(matcher, infix.start))
        if infix.end > infix.start:
            _cut(&self.cuts, byte_at(matcher, infix.end))
        done = infix.end

    # SpaCy tests these patterns before the infixes. Without an infix, the core stays whole in any
    # case.
    if done > core.start and (
        match(matcher, self.patterns.token, core.start) != NO_MATCH
        or match(matcher, self.patterns.url, core.start) != NO_MATCH
    ):
        self.cuts.size = uncut
        done = core.start
    if done < core.end:
        _cut(&self.cuts, byte_at(matcher, core.end))
    return 0
