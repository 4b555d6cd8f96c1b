"""spaCy's rule-based tokenizer, and the words and sentences that datatrove takes from it.

The first pass (affixes.pxd) sees one chunk at a time. The second (phrases.pxd) can join two chunks,
but only if the first ends with a token that LEADS and the second starts with one that FOLLOWS. A
group is a longest run of chunks that may be joined in this way. Its tokens do not depend on the
rest of the document, so each function here tokenizes only the groups that it needs.
"""

import numpy as np

cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t

from _daskdedup.common.bounds cimport append_bounds, count_bounds, to_bounds
from _daskdedup.common.buffers cimport (
    Buffer, Strings, append, append_int, release, reserve, strings_of, to_numpy, to_strings
)
from _daskdedup.common.utf8 cimport Char, Text, decode, strip, text_at
from _daskdedup.patterns.backtracking cimport close_matcher, open_matcher
from _daskdedup.sentences.sentencizer cimport TERMINAL, Sentencizer, feed
from _daskdedup.tokenize.affixes cimport Affixes, Patterns, split_chunk
from _daskdedup.tokenize.chunks cimport (
    after_chunk, before_gap, chunk_at, chunk_ending, starts_blank
)
from _daskdedup.tokenize.hash_table cimport (
    Entry, Table, clear_table, close_table, fill_table, insert, look_up, values_of
)
from _daskdedup.tokenize.phrases cimport (
    FOLLOWS, LEADS, Phrases, Token, append_token, apply_phrases, count_tokens, word_of
)
from _daskdedup.tokenize.plain_words cimport PlainWords, add_exception, skip_plain_words


cdef enum:
    # The cache of first passes is emptied at either of the first two limits. It holds no chunk that
    # is longer than the third.
    MEMORY_ENTRIES = 1 << 17
    MEMORY_BYTES = 1 << 23
    MEMORY_CHUNK_BYTES = 64
    STRIDE = 8


@cython.final
cdef class Rules:
    """One language's rules. They never change, so threads share them.

    `patterns` has the numbers in `program` of the patterns prefix, suffix, infix, token and url.
    `specials` maps each special case to the offsets at which its tokens end. phrases.pxd explains
    `words`, `steps` and `longest`, and plain_words.pxd explains `inert` and `exceptions`.
    """

    cdef object program
    cdef Patterns patterns
    cdef Table specials
    cdef Phrases phrases
    cdef const uint8_t[::1] inert
    cdef PlainWords plain

    def __init__(self, program, patterns, specials, words, steps, longest, inert, exceptions):
        self.program = program
        self.patterns = patterns
        fill_table(&self.specials, specials)
        fill_table(&self.phrases.words, words)
        fill_table(&self.phrases.steps, steps)
        self.phrases.longest = longest
        self.inert = inert.view("u1")
        self.plain.inert = &self.inert[0]
        for word in exceptions:
            add_exception(&self.plain, word, len(word))

    def __dealloc__(self):
        close_table(&self.specials)
        close_table(&self.phrases.words)
        close_table(&self.phrases.steps)


@cython.final
cdef class Splitter:
    """Tokenizes for one thread at a time, and caches the tokens of a bounded number of chunks.

    A method that returns a pair returns `(values, starts)`, where text i has
    `values[starts[i]:starts[i + 1]]`.
    """

    cdef Rules rules
    cdef Affixes affixes
    cdef Table memory  # from a chunk to the size and the word of each of its tokens
    cdef Buffer group, spare  # of tokens

    def __init__(self, Rules rules not None):
        self.rules = rules
        self.affixes.patterns = rules.patterns
        self.affixes.specials = &rules.specials
        open_matcher(&self.affixes.matcher, rules.program)
        clear_table(&self.memory, MEMORY_ENTRIES)

    def __dealloc__(self):
        close_matcher(&self.affixes.matcher)
        close_table(&self.memory)
        release(&self.affixes.cuts)
        release(&self.affixes.suffixes)
        release(&self.group)
        release(&self.spare)

    def tokens(self, texts):
        """Every token, whitespace included, as a row of its start and end in bytes."""
        cdef Strings view = strings_of(texts)
        result = np.zeros(view.count + 1, np.int64)
        cdef int64_t[::1] starts = result
        cdef Buffer bounds = Buffer(NULL, 0, 0)
        cdef int64_t i
        try:
            with nogil:
                for i in range(view.count):
                    self.add_tokens(text_at(&view, i), &bounds)
                    starts[i + 1] = count_bounds(&bounds)
            return to_bounds(&bounds), result
        finally:
            release(&bounds)

    def words(self, texts):
        """The stripped tokens that are not empty, each with a space after it."""
        cdef Strings view = strings_of(texts)
        result = np.zeros(view.count + 1, np.int64)
        cdef int64_t[::1] starts = result
        cdef Buffer data = Buffer(NULL, 0, 0), offsets = Buffer(NULL, 0, 0)
        cdef int64_t i, size = view.offsets[view.count] - view.offsets[0]
        try:
            with nogil:
                # Room for ordinary text, so that the buffers seldom move.
                reserve(&data, size + size // 8)
                reserve(&offsets, 2 * size)
                append_int(&offsets, 0)
                for i in range(view.count):
                    self.add_words(text_at(&view, i), &data, &offsets)
                    starts[i + 1] = offsets.size // sizeof(int64_t) - 1
            return to_strings(&data, &offsets), result
        finally:
            release(&data)
            release(&offsets)

    def count_words(self, texts, int64_t limit):
        """The number of words in each text, or `limit` where it has more."""
        cdef Strings view = strings_of(texts)
        result = np.empty(view.count, np.int64)
        cdef int64_t[::1] counts = result
        cdef int64_t i
        with nogil:
            for i in range(view.count):
                counts[i] = min(self.count_up_to(text_at(&view, i), limit), limit)
        return result

    def sentence_ends(self, texts, const uint8_t[::1] marks):
        """The end of each sentence's last token, in bytes."""
        cdef Strings view = strings_of(texts)
        result = np.zeros(view.count + 1, np.int64)
        cdef int64_t[::1] starts = result
        cdef Buffer ends = Buffer(NULL, 0, 0)
        cdef int64_t i
        try:
            with nogil:
                for i in range(view.count):
                    self.add_sentence_ends(text_at(&view, i), &marks[0], &ends)
                    starts[i + 1] = ends.size // sizeof(int64_t)
            return to_numpy(&ends, np.int64), result
        finally:
            release(&ends)

    cdef int add_tokens(self, Text text, Buffer* bounds) except -1 nogil:
        cdef Text group = Text(text.start, text.start)
        cdef int64_t i
        while group.end < text.end:
            self.next_group(text, group.end, &group)
            for i in range(count_tokens(&self.group)):
                append_bounds(bounds, text, self.token(i))
        return 0

    cdef int64_t count_up_to(self, Text text, int64_t limit) except -1 nogil:
        cdef Text word, group = Text(text.start, text.start)
        cdef int64_t i, count = 0
        while group.end < text.end and count < limit:
            self.next_group(text, group.end, &group)
            for i in range(count_tokens(&self.group)):
                word = self.word(i)
                count += word.start < word.end
        return count

    cdef int add_words(self, Text text, Buffer* data, Buffer* offsets) except -1 nogil:
        cdef Text word, group = Text(text.start, text.start)
        cdef const uint8_t* done
        cdef const uint8_t* at
        cdef int64_t i
        while group.end < text.end:
            done = group.end
            at = skip_plain_words(&self.rules.plain, Text(done, text.end), data.size, offsets)
            self.next_group(text, at, &group)
            append(data, done, group.start - done)
            while (<int64_t*>(offsets.data + offsets.size) - 1)[0] > data.size:
                offsets.size -= sizeof(int64_t)  # the group began among the plain words
            for i in range(count_tokens(&self.group)):
                word = self.word(i)
                if word.start < word.end:
                    append(data, word.start, word.end - word.start)
                    append(data, b" ", 1)
                    append_int(offsets, data.size)
        return 0

    cdef int add_sentence_ends(self, Text text, const uint8_t* marks, Buffer* ends) except -1 nogil:
        # Until a sentence has a terminal no other token matters, so we skip to the next group that
        # has such a character.
        cdef Sentencizer sentencizer = Sentencizer(marks, ends, text.start, text.start, False)
        cdef Text group = Text(text.start, text.start)
        cdef const uint8_t* at
        cdef int64_t i
        while group.end < text.end:
            at = group.end
            if not sentencizer.closing:
                at = after_terminal(Text(at, text.end), marks)
                if at == NULL:
                    break
                at = chunk_ending(text, at).start
            self.next_group(text, at, &group)
            for i in range(count_tokens(&self.group)):
                feed(&sentencizer, self.token(i))
        if text.start < text.end:
            append_int(ends, before_gap(text, text.end) - text.start)
        return 0

    cdef inline Text token(self, int64_t i) noexcept nogil:
        return (<Token*>self.group.data)[i].text

    cdef inline Text word(self, int64_t i) noexcept nogil:
        return strip(self.token(i).start, self.token(i).end)

    cdef int next_group(self, Text text, const uint8_t* at, Text* group) except -1 nogil:
        """Tokenize the group of the chunk that starts at `at`, and move `group` on to it."""
        cdef Text chunk = chunk_at(text, at)
        cdef const uint8_t* start = at
        self.group.size = 0
        cdef int joins = self.first_pass(chunk)
        if joins & FOLLOWS and at > group.end:
            start = self.group_start(text, at, group.end)
            if start < at:
                self.group.size = 0
                chunk = chunk_at(text, start)
                joins = self.first_pass(chunk)

        cdef const uint8_t* end = after_chunk(text, chunk)
        cdef int64_t size
        while joins & LEADS and end < text.end:
            size = self.group.size
            chunk = chunk_at(text, end)
            joins = self.first_pass(chunk)
            if not joins & FOLLOWS:
                self.group.size = size
                break
            end = after_chunk(text, chunk)
        group[0] = Text(start, end)
        return apply_phrases(&self.rules.phrases, &self.rules.specials, &self.group, &self.spare)

    cdef const uint8_t* group_start(
        self, Text text, const uint8_t* at, const uint8_t* floor
    ) except NULL nogil:
        """Go back from a chunk that FOLLOWS for as long as the chunks may be joined."""
        cdef int64_t size = self.group.size
        cdef int joins = FOLLOWS
        cdef Text chunk
        while joins & FOLLOWS and at > floor:
            chunk = chunk_ending(text, before_gap(text, at))
            joins = self.first_pass(chunk)
            self.group.size = size
            if not joins & LEADS:
                break
            at = chunk.start
        return at

    cdef int first_pass(self, Text chunk) except -1 nogil:
        """Add a chunk's tokens to the group.

        Returns the FOLLOWS bit of its first token, together with the LEADS bit of its last.
        """
        cdef int64_t i, first = count_tokens(&self.group)
        cdef const Entry* known = look_up(&self.memory, chunk)
        cdef Text token = Text(chunk.start, chunk.start)
        if known:
            for i in range(0, known.count, 2):
                token = Text(token.end, token.end + values_of(known)[i])
                append_token(&self.group, token, values_of(known)[i + 1])
        else:
            self.split(chunk)
            self.remember(chunk, first)
        cdef const Token* tokens = <Token*>self.group.data
        return tokens[first].word & FOLLOWS | tokens[count_tokens(&self.group) - 1].word & LEADS

    cdef int split(self, Text chunk) except -1 nogil:
        if starts_blank(chunk):  # no language has a rule that cuts whitespace
            return append_token(&self.group, chunk, word_of(&self.rules.phrases, chunk))
        split_chunk(&self.affixes, chunk)
        cdef const uint8_t** cuts = <const uint8_t**>self.affixes.cuts.data
        cdef Text token = Text(chunk.start, chunk.start)
        cdef int64_t i
        for i in range(self.affixes.cuts.size // sizeof(uint8_t*)):
            token = Text(token.end, cuts[i])
            append_token(&self.group, token, word_of(&self.rules.phrases, token))
        return 0

    cdef int remember(self, Text chunk, int64_t first) except -1 nogil:
        if chunk.end - chunk.start > MEMORY_CHUNK_BYTES:
            return 0
        if self.memory.room == 0 or self.memory.entries.size > MEMORY_BYTES:
            clear_table(&self.memory, MEMORY_ENTRIES)
        cdef const Token* tokens = <Token*>self.group.data + first
        cdef int i, count = count_tokens(&self.group) - first
        cdef int32_t* values = insert(&self.memory, chunk, 2 * count)
        for i in range(count):
            values[2 * i] = tokens[i].text.end - tokens[i].text.start
            values[2 * i + 1] = tokens[i].word
        return 0


cdef inline const uint8_t* after_terminal(Text text, const uint8_t* marks) noexcept nogil:
    """The end of the first terminal character, or NULL."""
    cdef Char found
    cdef const uint8_t* stop
    while text.start < text.end:
        while text.end - text.start >= STRIDE and lacks_terminal(text.start, marks):
            text.start += STRIDE
        stop = text.start + min(text.end - text.start, <int64_t>STRIDE)
        while text.start < stop:
            found = decode(text.start, text.end)
            text.start += found.size
            if marks[found.code] & TERMINAL:
                return text.start
    return NULL


cdef inline bint lacks_terminal(const uint8_t* at, const uint8_t* marks) noexcept nogil:
    """Whether the next STRIDE bytes are all ASCII, and none of them is a terminal."""
    cdef uint8_t bytes = 0, found = 0
    cdef int i
    for i in range(STRIDE):
        bytes |= at[i]
        found |= marks[at[i]]
    return not (bytes & 0x80 | found & TERMINAL)
