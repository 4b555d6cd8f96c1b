"""Splits normalised texts into tokens."""

import numpy as np

from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t

from _daskdedup.common.buffers cimport Buffer, Strings, release, reserve, strings_of, to_numpy
from _daskdedup.common.mixing cimport GOLDEN, scramble
from _daskdedup.common.utf8 cimport CODE_POINTS, Char, Text, decode, decode_before, text_at
from _daskdedup.sketches.ragged cimport Ragged, Run, ragged_of, read_run


cpdef enum Role:
    GAP  # lies between tokens
    LETTER  # a run of these is a token
    DIGIT  # and so is a run of these
    SYMBOL  # a token of its own, like the next two
    BRACKET  # an opening one, before which a dash may be a minus sign
    UNSPACED  # a letter of an alphabet or a syllabary that is written without spaces
    MARK  # stays with the character before it
    DASH  # a SYMBOL where it is a minus sign, and otherwise a GAP


cdef enum:
    WORD_WEIGHT = 6
    CHUNK = 1 << 14  # bytes, for whose tokens room is made at once

WORD = WORD_WEIGHT


cdef struct Character:
    uint64_t hash  # with the weight of a token that ends in it
    uint16_t role
    uint16_t continued_by  # the role that the next character needs to be in the same token
    uint32_t token_size  # in bytes, and 0 in a gap


cdef Character[DASH + 1] BY_ROLE  # without the hashes
BY_ROLE[<int>GAP] = Character(0, GAP, GAP, 0)
BY_ROLE[<int>LETTER] = Character(WORD_WEIGHT, LETTER, LETTER, 8)
BY_ROLE[<int>DIGIT] = Character(WORD_WEIGHT, DIGIT, DIGIT, 8)
BY_ROLE[<int>SYMBOL] = Character(WORD_WEIGHT // 2, SYMBOL, MARK, 8)
BY_ROLE[<int>BRACKET] = Character(WORD_WEIGHT // 2, BRACKET, MARK, 8)
BY_ROLE[<int>UNSPACED] = Character(WORD_WEIGHT // 3, UNSPACED, MARK, 8)
BY_ROLE[<int>MARK] = Character(0, MARK, MARK, 0)
BY_ROLE[<int>DASH] = Character(0, DASH, MARK, 0)


cdef inline Character character_of(uint32_t code, uint8_t role) noexcept nogil:
    cdef Character character = BY_ROLE[role]
    character.hash = with_weight(scramble((code + 1) * GOLDEN), character.hash)
    return character


cdef inline uint64_t with_weight(uint64_t hash, uint64_t weight) noexcept nogil:
    """`hash`, with the lowest bits of `weight` as its own."""
    return hash & ~<uint64_t>WEIGHT_BITS | weight & WEIGHT_BITS


cdef bint is_minus_sign(const uint8_t* roles, Text text, const uint8_t* end) noexcept nogil:
    """Whether a digit or a bracket follows the dash that ends at `end`.

    As in the normalisation, a dash that directly follows two letters is no minus sign. But here
    spaces may follow it, so that `x-3` equals `x - 3`.
    """
    cdef Text before = Text(text.start, end - decode_before(text.start, end).size)
    cdef Text after = Text(end, text.end)
    while after.start < after.end and after.start[0] == ord(" "):
        after.start += 1
    if after.start == after.end:
        return False
    if roles[decode(after.start, after.end).code] not in (DIGIT, BRACKET):
        return False
    cdef int letters = 0
    cdef Char found
    while letters < 2 and before.end > before.start:
        found = decode_before(before.start, before.end)
        if roles[found.code] not in (LETTER, MARK):
            break
        letters += roles[found.code] == LETTER
        before.end -= found.size
    return letters < 2


cdef int append_tokens(
    const uint8_t* roles, const Character* ascii, Text text, Buffer* tokens
) except -1 nogil:
    """The ends of tokens cannot be foreseen, so the loop has no branch on them.

    It writes the unfinished token at every character, and moves on once that token has ended.
    """
    cdef const uint8_t* at = text.start
    cdef const uint8_t* stop
    cdef uint8_t* out
    cdef uint64_t hash = 0, continues  # all ones, or 0
    cdef Character current, last = BY_ROLE[<int>GAP]
    cdef Char found
    while at < text.end:
        stop = at + min(text.end - at, CHUNK)
        reserve(tokens, (CHUNK + 1) * sizeof(uint64_t))
        out = tokens.data + tokens.size
        while at < stop:
            if at[0] < 0x80:
                current = ascii[at[0]]
                at += 1
            else:
                found = decode(at, text.end)
                current = character_of(found.code, roles[found.code])
                at += found.size
            if current.role >= MARK:
                if current.role == MARK:  # it continues any token, and leaves its weight as it is
                    last.hash, last.role = with_weight(current.hash, last.hash), last.continued_by
                    current = last
                elif is_minus_sign(roles, text, at):
                    current = character_of(ord("-"), SYMBOL)
                else:
                    current = BY_ROLE[<int>GAP]
            continues = -<uint64_t>(current.role == last.continued_by)
            out += last.token_size & ~continues
            hash = ((hash << 7 | hash >> 57) & continues) + current.hash
            (<uint64_t*>out)[0], last = with_weight(hash, current.hash), current
        tokens.size = out - tokens.data
    tokens.size += last.token_size
    return 0


def split_tokens(texts, const uint8_t[::1] roles):
    """The tokens of all texts, and where each text's start. `roles` has each code point's Role."""
    if len(roles) != CODE_POINTS:
        raise ValueError("every code point needs a role")
    cdef Strings view = strings_of(texts)
    starts = np.zeros(view.count + 1, np.int64)
    cdef int64_t[::1] bounds = starts
    cdef Buffer tokens = Buffer(NULL, 0, 0)
    cdef Character[128] ascii
    cdef int64_t i
    for i in range(128):
        ascii[i] = character_of(i, roles[i])
    try:
        with nogil:
            reserve(&tokens, 2 * (view.offsets[view.count] - view.offsets[0]))  # enough for prose
            for i in range(view.count):
                append_tokens(&roles[0], ascii, text_at(&view, i), &tokens)
                bounds[i + 1] = tokens.size // sizeof(uint64_t)
        return to_numpy(&tokens, np.uint64), starts
    finally:
        release(&tokens)


def weigh_as_words(uint64_t[::1] hashes):
    """Turn hashes into tokens that each have the weight of a word."""
    cdef int64_t i
    with nogil:
        for i in range(hashes.shape[0]):
            hashes[i] = with_weight(hashes[i], WORD_WEIGHT)


def measure(tokens, starts, int64_t most):
    """The hash and the weight of each text, or of its first `most` tokens if it has more."""
    cdef Ragged texts = ragged_of(tokens, starts)
    results = np.empty(texts.count, np.uint64), np.empty(texts.count, np.int32)
    cdef uint64_t[::1] hashes = results[0]
    cdef int32_t[::1] weights = results[1]
    cdef int64_t i
    cdef Run text
    with nogil:
        for i in range(texts.count):
            read_run(&texts, i, &text)
            hashes[i] = hash_of(text.values, min(text.size, most))
            weights[i] = total_weight(text.values, min(text.size, most))
    return results
