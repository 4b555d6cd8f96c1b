"""The first pass of spaCy's tokenizer: one chunk without whitespace, cut by a language's rules."""

from libc.stdint cimport int32_t, int64_t, uint8_t

from buffers cimport Buffer, append
from lookup cimport Entry, Table, look_up, values_of
from matcher cimport (
    NO_MATCH, Matcher, Range, begin_query, byte_at, load, match, match_backward, search, text_of,
)
from utf8 cimport Text


cdef struct Patterns:
    # Roots in one program. The suffix is read backward.
    int prefix, suffix, infix, token, url


cdef struct Affixes:
    Patterns patterns
    const Table* specials  # from a special case's text to where its tokens end
    Matcher matcher
    Buffer cuts  # the addresses at which the chunk's tokens end
    Buffer suffixes  # the same for its suffixes, outermost first


cdef struct Failures:
    # Each round of peeling asks the same questions of a shorter text. Remembering what the
    # answers depended on keeps a long chunk with many affixes from taking quadratic time.
    Range token  # the token pattern fails at `start` in a window that reaches `end`
    Range prefix  # the prefix pattern does
    Range suffix  # the suffix pattern fails at `end` in a window that reaches back to `start`
    int64_t resume  # no prefix starts before here, unless the window's start bears on it,
    int64_t reach  # in a window that reaches here


cdef inline int split_chunk(Affixes* self, Text chunk) except -1 nogil:
    """Set `cuts` for the chunk."""
    self.cuts.size = self.suffixes.size = 0
    load(&self.matcher, chunk)
    cdef Range core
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


cdef inline int _peel(Affixes* self, Range* core) except -1 nogil:
    """Take prefixes and suffixes off the loaded chunk, and set `core` to what is left."""
    cdef Range rest = self.matcher.window, none = Range(NO_MATCH, NO_MATCH)
    cdef Failures failures = Failures(none, none, none, 0, 0)
    cdef int64_t prefix, suffix
    while rest.start < rest.end:
        if _special(self, rest) or _is_token(self, rest, &failures.token):
            break
        prefix = _prefix_size(self, rest, &failures)
        if prefix and _special(self, Range(rest.start + prefix, rest.end)):
            suffix = 0
        else:
            suffix = _suffix_size(self, Range(rest.start + prefix, rest.end), &failures.suffix)
            if suffix and _special(self, Range(rest.start, rest.end - suffix)):
                prefix = 0
        if prefix:
            rest.start += prefix
            _cut(&self.cuts, byte_at(&self.matcher, rest.start))
        if suffix:
            _cut(&self.suffixes, byte_at(&self.matcher, rest.end))
            rest.end -= suffix
        if not prefix and not suffix:
            break
    core[0] = rest
    return 0


cdef inline int64_t _match_size(Matcher* matcher, int root, Range part, Range* failure) except -2 nogil:
    """The size of the match at the start of `part`, or NO_MATCH, which `failure` remembers."""
    if failure.start == part.start and failure.end <= part.end:
        return NO_MATCH
    matcher.window = part
    cdef int64_t end = match(matcher, root, part.start)
    if end != NO_MATCH:
        return end - part.start
    failure[0] = Range(part.start, matcher.seen.end)
    return NO_MATCH


cdef inline int _is_token(Affixes* self, Range part, Range* failure) except -1 nogil:
    return _match_size(&self.matcher, self.patterns.token, part, failure) != NO_MATCH


cdef inline int64_t _prefix_size(Affixes* self, Range part, Failures* failures) except -1 nogil:
    # spaCy searches, and takes the size of a match even if that is not at the start. Some of
    # Indonesian's and Malay's patterns can match further in.
    cdef Matcher* matcher = &self.matcher
    cdef int root = self.patterns.prefix
    cdef int64_t at, end, size = _match_size(matcher, root, part, &failures.prefix)
    if size != NO_MATCH:
        return size

    matcher.window = part
    cdef int64_t clear = min(part.start + matcher.lookbehind, part.end + 1)
    for at in range(part.start + 1, clear):
        end = match(matcher, root, at)
        if end != NO_MATCH:
            return end - at

    if failures.reach > part.end:
        failures.resume = failures.reach = 0
    cdef Range found = Range(NO_MATCH, max(clear, failures.resume))
    begin_query(matcher)
    if not search(matcher, root, &found):
        found = Range(part.end + 1, part.end + 1)
    failures.resume = found.start
    failures.reach = max(failures.reach, matcher.seen.end)
    return found.end - found.start


cdef inline int64_t _suffix_size(Affixes* self, Range part, Range* failure) except -1 nogil:
    if failure.end == part.end and failure.start >= part.start:
        return 0
    self.matcher.window = part
    cdef int64_t start = match_backward(&self.matcher, self.patterns.suffix)
    if start != NO_MATCH:
        return part.end - start
    failure[0] = Range(self.matcher.seen.start, part.end)
    return 0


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
    matcher.window = core
    begin_query(matcher)
    while search(matcher, self.patterns.infix, &infix):
        if infix.start == core.start:
            continue
        if infix.start > done:
            _cut(&self.cuts, byte_at(matcher, infix.start))
        if infix.end > infix.start:
            _cut(&self.cuts, byte_at(matcher, infix.end))
        done = infix.end

    # spaCy asks this first, but without an infix either answer leaves the core whole.
    if done > core.start and (
        match(matcher, self.patterns.token, core.start) != NO_MATCH
        or match(matcher, self.patterns.url, core.start) != NO_MATCH
    ):
        self.cuts.size = uncut
        done = core.start
    if done < core.end:
        _cut(&self.cuts, byte_at(matcher, core.end))
    return 0
