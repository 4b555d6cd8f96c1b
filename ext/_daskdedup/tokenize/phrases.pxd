"""The second pass of spaCy's tokenizer: special cases that the first pass cut up or kept apart.

A phrase is the sequence of tokens that the first pass would make of a special case if it knew no
special cases. Phrases are found by their tokens alone. Where they overlap, the longest wins, then
the earliest. The winner is cut as its special case says, provided that its text, with its spaces,
is a special case too.
"""

from libc.stdint cimport int32_t, int64_t, uint8_t

from _daskdedup.common.buffers cimport Buffer, append
from _daskdedup.common.utf8 cimport Text
from _daskdedup.tokenize.hash_table cimport Entry, Table, look_up, values_of


cdef enum:
    # The low bits of Token.word
    LEADS = 1  # some phrase has a token after this one
    FOLLOWS = 2  # some phrase has a token before this one


cdef struct Token:
    Text text
    int32_t word  # its number among the tokens of phrases, or 0
    int32_t phrase  # the number of tokens in the longest phrase that starts here


cdef struct Phrases:
    Table words  # from a token's text to its Token.word
    Table steps  # a trie, from a node and a word to the next node and whether a phrase ends there
    int longest  # the tokens in the longest phrase


cdef inline int32_t word_of(const Phrases* self, Text text) noexcept nogil:
    cdef const Entry* entry = look_up(&self.words, text)
    return values_of(entry)[0] if entry else 0


cdef inline int append_token(Buffer* tokens, Text text, int32_t word) except -1 nogil:
    cdef Token token = Token(text, word, 0)
    return append(tokens, &token, sizeof(Token))


cdef inline int64_t count_tokens(const Buffer* tokens) noexcept nogil:
    return tokens.size // sizeof(Token)


cdef inline int apply_phrases(
    const Phrases* self, const Table* specials, Buffer* tokens, Buffer* spare
) except -1 nogil:
    cdef Token* old = <Token*>tokens.data
    cdef int64_t i, count = count_tokens(tokens)
    cdef bint any_found = False
    for i in range(count):
        old[i].phrase = _longest(self, old + i, count - i)
        any_found |= old[i].phrase > 0
    if not any_found:
        return 0

    cdef const Entry* special
    cdef Text text
    cdef int j
    spare.size = i = 0
    while i < count:
        special = NULL
        if old[i].phrase and _wins(self, old, i):
            text = Text(old[i].text.start, old[i + old[i].phrase - 1].text.end)
            special = look_up(specials, text)
        if special:
            text.end = old[i].text.start
            for j in range(special.count):
                text = Text(text.end, old[i].text.start + values_of(special)[j])
                append_token(spare, text, 0)
            i += old[i].phrase
        else:
            append_token(spare, old[i].text, 0)
            i += 1
    tokens[0], spare[0] = spare[0], tokens[0]
    return 0


cdef inline int _longest(const Phrases* self, const Token* tokens, int64_t count) noexcept nogil:
    # The tokens in the longest phrase that starts here. A shorter one cannot matter: it never wins,
    # and it blocks no phrase that the longest does not block.
    cdef int32_t[2] key = [0, 0]
    cdef const Entry* step
    cdef int size = 0, longest = 0
    while size < count and tokens[size].word:
        key[1] = tokens[size].word
        step = look_up(&self.steps, Text(<const uint8_t*>key, <const uint8_t*>key + sizeof(key)))
        if step == NULL:
            break
        size += 1
        key[0] = values_of(step)[0]
        if values_of(step)[1]:
            longest = size
    return longest


cdef inline bint _wins(const Phrases* self, const Token* tokens, int64_t i) noexcept nogil:
    # As in spaCy, a phrase blocks those that it beats, even if another phrase beats it.
    cdef int size = tokens[i].phrase
    cdef int64_t j
    for j in range(max(0, i - self.longest), i):
        if j + tokens[j].phrase > i and tokens[j].phrase >= size:
            return False
    for j in range(i + 1, i + size):
        if tokens[j].phrase > size:
            return False
    return True
