"""Chinese words as `jieba.cut` gives them. Sums keep jieba's order, so ties fall the same way."""

import numpy as np

from libc.math cimport log
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t

from _daskdedup.common.buffers cimport Buffer, release, reserve
from _daskdedup.common.piecewriter cimport Writer, split_all, write
from _daskdedup.common.trie cimport NOWHERE, ROOT, Trie, build_trie, follow, has_word
from _daskdedup.common.utf8 cimport Char, Text, decode, decode_before, is_ascii_digit


cdef enum:
    FIRST_HAN = 0x4E00
    LAST_HAN = 0x9FD5
    HAN_BYTES = 3
    WORD_BYTES = 256  # every word of the dictionary is shorter

HAN = range(FIRST_HAN, LAST_HAN + 1)


cdef enum State:  # a character's place in its word; of equal scores, jieba takes the later state
    BEGIN, END, MIDDLE, SINGLE

STATES = "BEMS"


cdef struct Model:
    Trie words
    const double* weights  # log probabilities, by a word's value in the trie
    double unknown  # the log probability of a character that starts no word
    const double* initial  # [state]
    const double* transition  # [state][next state]
    const double* emission  # [character - FIRST_HAN][state]


cdef class Segmenter:
    cdef Model model
    cdef object memory

    def __init__(
        self,
        words,
        counts,
        const double[::1] initial,
        const double[:, ::1] transition,
        const double[:, ::1] emission,
    ):
        """Counts are above 0. The log probabilities are in the order of STATES and HAN."""
        # Few counts are distinct, so their weights stay in the cache.
        distinct, inverse = np.unique(counts, return_inverse=True)
        cdef const int64_t[::1] ranks = inverse
        cdef double total = log(counts.sum())
        cdef double[::1] weights = np.array([log(count) - total for count in distinct])
        trie = build_trie(&self.model.words, words, &ranks[0])
        self.memory = trie, weights, initial, transition, emission
        self.model.weights, self.model.unknown = &weights[0], -total
        self.model.initial = &initial[0]
        self.model.transition = &transition[0, 0]
        self.model.emission = &emission[0, 0]

    def split(self, texts):
        return split_all(texts, split, &self.model, spaced=True)


cdef inline bint is_han(uint32_t code) noexcept nogil:
    return FIRST_HAN <= code <= LAST_HAN


cdef inline bint is_alphanumeric(uint32_t code) noexcept nogil:
    return is_ascii_digit(code) or ord("a") <= code | 0x20 <= ord("z")


cdef inline bint is_joiner(uint32_t code) noexcept nogil:
    return code < 0x80 and <uint8_t>code in b"+#&._%-"


cdef inline bint is_in_block(uint32_t code) noexcept nogil:
    return is_han(code) or is_alphanumeric(code) or is_joiner(code)


ctypedef bint (*Test)(uint32_t code) noexcept nogil


cdef inline const uint8_t* skip(Test test, const uint8_t* at, const uint8_t* end) noexcept nogil:
    cdef Char found
    while at < end:
        found = decode(at, end)
        if not test(found.code):
            break
        at += found.size
    return at


cdef int split(const void* model, Text text, Writer* out) except -1 nogil:
    """Split one text. A block is a run of Han characters, letters, digits and joiners.

    Any other character is a word of its own.
    """
    cdef Buffer scratch = Buffer(NULL, 0, 0)
    cdef const uint8_t* end
    try:
        while text.start < text.end:
            end = skip(is_in_block, text.start, text.end)
            if end == text.start:
                end += decode(end, text.end).size
                write(out, text.start, end)
            else:
                reserve(&scratch, end - text.start)
                split_block(<const Model*>model, Text(text.start, end), scratch.data, out)
            text.start = end
    finally:
        release(&scratch)
    return 0


cdef int split_block(const Model* model, Text block, uint8_t* sizes, Writer* out) except -1 nogil:
    """Follow the likeliest route through the dictionary, then look again at single characters."""
    find_route(model, block, sizes)
    cdef const uint8_t* at = block.start
    cdef const uint8_t* singles = at
    cdef int size
    while at < block.end:
        size = sizes[at - block.start]
        if size > decode(at, block.end).size:
            split_singles(model, Text(singles, at), sizes + (singles - block.start), out)
            write(out, at, at + size)
            singles = at + size
        at += size
    return split_singles(model, Text(singles, at), sizes + (singles - block.start), out)


cdef void find_route(const Model* model, Text block, uint8_t* sizes) noexcept nogil:
    """At the offset of each character, put the size of the best word that starts there."""
    # A ring with the score of the best route from each of the next offsets.
    cdef double scores[WORD_BYTES]
    cdef int64_t length = block.end - block.start, start = length, end, first
    cdef int32_t node, rank
    cdef double score, best
    cdef Char found
    scores[length % WORD_BYTES] = 0
    while start > 0:
        first = decode_before(block.start, block.start + start).size
        start -= first
        sizes[start], node, end = 0, ROOT, start
        while end < length:
            found = decode(block.start + end, block.end)
            end += found.size
            node = follow(&model.words, node, found.code)
            if node == NOWHERE or end - start >= WORD_BYTES:
                break
            rank = model.words.edges[node].value
            if rank >= 0:
                score = model.weights[rank] + scores[end % WORD_BYTES]
                if sizes[start] == 0 or score >= best:
                    best, sizes[start] = score, end - start
        if sizes[start] == 0:
            best, sizes[start] = model.unknown + scores[(start + first) % WORD_BYTES], first
        scores[start % WORD_BYTES] = best


cdef int split_singles(const Model* model, Text run, uint8_t* scratch, Writer* out) except -1 nogil:
    """Split a run of characters that the route left single.

    If the run is a word of the dictionary, they stay single. Otherwise the hidden Markov model
    groups the Han characters.
    """
    cdef bint stay_single = has_word(&model.words, run.start, run.end)
    cdef const uint8_t* end
    cdef Char found
    while run.start < run.end:
        found = decode(run.start, run.end)
        if stay_single:
            end = run.start + found.size
        elif is_han(found.code):
            end = skip(is_han, run.start, run.end)
            split_unknown(model, Text(run.start, end), scratch, out)
            run.start = end
            continue
        elif is_joiner(found.code):
            end = skip(is_joiner, run.start, run.end)
        else:
            end = skip_alphanumeric(run.start, run.end)
        write(out, run.start, end)
        run.start = end
    return 0


cdef const uint8_t* skip_alphanumeric(const uint8_t* at, const uint8_t* end) noexcept nogil:
    """Letters and digits take a decimal part and a percent sign with them."""
    at = skip(is_alphanumeric, at, end)
    if end - at >= 2 and at[0] == ord(".") and is_ascii_digit(at[1]):
        at = skip(is_ascii_digit, at + 1, end)
    return at + (at < end and at[0] == ord("%"))


cdef int split_unknown(const Model* model, Text run, uint8_t* trail, Writer* out) except -1 nogil:
    """Cut a run of Han characters by the hidden Markov model's likeliest states."""
    cdef int64_t count = (run.end - run.start) // HAN_BYTES, i
    cdef const double* emission
    cdef double scores[4]
    cdef double before[4]
    cdef double low, high
    cdef int state, one, other
    cdef Char found
    for i in range(count):
        found = decode(run.start + HAN_BYTES * i, run.end)
        emission = model.emission + 4 * (found.code - FIRST_HAN)
        trail[i] = 0  # for each state, two bits that name the state before it
        for state in range(4):
            if i == 0:
                scores[state] = model.initial[state] + emission[state]
                continue
            one, other = (END, SINGLE) if state in (BEGIN, SINGLE) else (BEGIN, MIDDLE)
            low = before[one] + model.transition[4 * one + state] + emission[state]
            high = before[other] + model.transition[4 * other + state] + emission[state]
            scores[state] = max(low, high)
            trail[i] |= (other if high >= low else one) << 2 * state
        before = scores

    state = SINGLE if scores[<int>SINGLE] >= scores[<int>END] else END
    for i in range(count - 1, -1, -1):
        state, trail[i] = trail[i] >> 2 * state & 3, state
    cdef const uint8_t* start = run.start
    for i in range(count):
        if trail[i] in (END, SINGLE):
            write(out, start, run.start + HAN_BYTES * (i + 1))
            start = run.start + HAN_BYTES * (i + 1)
    return 0
