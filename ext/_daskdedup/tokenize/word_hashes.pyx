"""A hash of each word, where words are found without knowing the language.

Indexes store what comes of these hashes, so neither the cuts nor the hashes may ever change.
"""

import numpy as np

cimport cython
from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from _daskdedup.common.buffers cimport Buffer, Strings, release, reserve, strings_of, to_numpy
from _daskdedup.common.mixing cimport GOLDEN, fold, scramble
from _daskdedup.common.utf8 cimport CODE_POINTS, Char, Text, decode, text_at
from _daskdedup.common.xxh cimport XXH3_64bits
from _daskdedup.normalize.rewrite cimport SIGN, SPACE, Rewriter


cdef extern from "_daskdedup/tokenize/find_words.h" nogil:
    enum:
        WORDS_REACH
    ctypedef struct Words:
        uint16_t* edges
        int64_t count
        uint8_t* copy
        uint16_t* unusual
        int64_t unusual_count
    void prepare_find_words()
    void find_ascii_words(const uint8_t* text, int64_t size, bint lower, Words* words)
    bint find_spaced_words(const uint8_t* text, int64_t size, Words* words)

prepare_find_words()


cpdef enum Role:
    LETTER  # a run of these is a word
    GAP  # lies between words
    ALONE  # is a word of its own
    IDEOGRAPH  # a run of these is cut between five of eight pairs of neighbours
    UNSPACED  # and a run of these between three of eight
    MARK  # stays with the character before it, and has no part in the choice of cuts


cdef enum:
    SHORT = 16  # a word of up to this many bytes is hashed without a branch
    # If more than one byte in so many is a sign or not ASCII, it is faster to rewrite all at once.
    UNUSUAL_SHARE = 20

cdef uint8_t[6] EIGHTHS_CUT = [0, 0, 8, 5, 3, 0]  # by Role: of eight pairs of neighbours
cdef uint64_t[SHORT + 1][2] MASKS  # by size, for the bytes of a short word
for length in range(SHORT + 1):
    memset(MASKS[length], 0xFF, length)


cdef inline uint64_t hash_short(const uint8_t* word, int64_t size) noexcept nogil:
    """SHORT bytes must be readable. UTF-8 has no byte 0xFF, so neither factor can be 0."""
    cdef uint64_t head, tail
    memcpy(&head, word, 8)
    memcpy(&tail, word + 8, 8)
    head = head & MASKS[size][0] ^ 0xA0761D64FFBD642FULL
    tail = tail & MASKS[size][1] ^ 0x8EBC6AF0FF88C6E3ULL
    return fold(head, tail) + size


cdef inline uint64_t hash_padded(const uint8_t* word, int64_t size) noexcept nogil:
    """SHORT bytes must be readable."""
    return hash_short(word, size) if size <= SHORT else XXH3_64bits(word, size)


cdef inline uint64_t hash_word(Text word, const uint8_t* readable) noexcept nogil:
    cdef int64_t size = word.end - word.start
    cdef uint8_t[SHORT] padded
    if readable - word.start >= SHORT:
        return hash_padded(word.start, size)
    memset(padded, 0, SHORT)
    memcpy(padded, word.start, size)
    return hash_short(padded, size)


cdef inline bint cuts_between(uint32_t before, uint32_t after, uint8_t role) noexcept nogil:
    """The two characters alone decide, so an edit moves no cut but those beside it."""
    return scramble((<uint64_t>before << 32 | after) * GOLDEN) >> 61 < EIGHTHS_CUT[role]


cdef inline int64_t list_pieces(
    const uint8_t* roles, Text text, const uint8_t* stop, uint64_t* out
) noexcept nogil:
    """List the words and the gaps from the start of `text` until one reaches `stop`.

    Each is written as twice its offset, plus 1 for a word. Twice the offset of the last one's end
    follows. Returns their number. Cuts cannot be foreseen, so the loop has no branch on them.
    """
    cdef const uint8_t* at = text.start
    cdef Char found
    cdef uint32_t before = 0
    cdef uint8_t role, current = GAP
    cdef int64_t count = roles[decode(at, text.end).code] == GAP
    cdef bint counts, cuts
    out[0] = 0
    while at < text.end:
        found = decode(at, text.end)
        role = roles[found.code]
        counts = (role != MARK) | (current == GAP)
        role *= role != MARK  # a mark that starts a word is a LETTER
        cuts = role != current
        if EIGHTHS_CUT[current]:
            cuts |= cuts_between(before, found.code, current)
        cuts &= counts
        if at >= stop and cuts:
            break
        out[count] = 2 * (at - text.start) + (role != GAP)
        count += cuts
        current ^= (current ^ role) & -<int>counts
        before ^= (before ^ found.code) & -<int>counts
        at += found.size
    out[count] = 2 * (at - text.start)
    return count


@cython.final
cdef class Splitter:
    """Adds the hashes of words to `hashes`.

    Most normalisations do nothing to ASCII but turn it to lower case, and its punctuation to
    spaces. Then the words of ASCII letters and digits are taken straight from the text, and only
    the others are rewritten.
    """

    cdef Rewriter rewriter
    cdef const uint8_t* roles
    cdef bint spaced  # whether the scripts with spaces are split at spaces, and nowhere else
    cdef Buffer hashes, rewritten

    def __dealloc__(self):
        release(&self.hashes)
        release(&self.rewritten)

    cdef int add_text(self, Text text) except -1 nogil:
        cdef Text rest = text
        if self.rewriter.ascii.others_are_spaces and not self.rewriter.ascii.stop_at_digits:
            while rest.start < rest.end and self.add_ascii(&rest, text):
                pass
        self.rewrite(&rest, text)
        while rest.start < rest.end:
            if not (self.spaced and self.add_spaced(&rest)):
                self.add_by_roles(&rest, rest.start + min(rest.end - rest.start, WORDS_REACH))
        return 0

    cdef bint add_ascii(self, Text* rest, Text text) except -1 nogil:
        """Take words from the start of `rest`, a part of `text`, if nearly all of it is ASCII."""
        cdef Words words
        cdef const uint8_t* start = rest.start
        cdef int64_t reach = self.reach(rest[0], False)
        find_ascii_words(start, reach, self.rewriter.ascii.lower_letters != 0, &words)
        if not reach or words.unusual_count * UNUSUAL_SHARE > reach + 4 * UNUSUAL_SHARE:
            return False
        cdef uint64_t* out = self.room(reach)
        cdef const uint16_t* edge = words.edges
        cdef const uint8_t* at
        cdef int64_t i, place, done = 0
        cdef Char found
        words.edges[words.count], words.unusual[words.unusual_count] = reach, reach
        for i in range(words.unusual_count + 1):
            place = words.unusual[i]
            if place < done:
                continue
            while edge[0] < place:
                out[0] = hash_padded(words.copy + edge[0], edge[1] - edge[0])
                out, edge = out + 1, edge + 2
            if place == reach:
                break
            at = start + place
            found = decode(at, rest.end)
            done = place + found.size
            if self.rewriter.rule_of(found).kind == SPACE:
                continue
            if at[0] == ord("-"):
                out[0] = hash_short(words.copy + place, 1)
                out += self.rewriter.is_minus_sign(Text(text.start, at), Text(at + 1, text.end))
                continue
            while self.is_sign(start + done, rest.end):
                done += 1
            if at[0] < 0x80 and (start + done == rest.end or start[done] < 0x80):
                out[0] = hash_padded(words.copy + place, done - place)
                out += 1
                continue
            # Rewrite all up to the next gap, with the word that has just been taken if it touches.
            if edge > words.edges and (edge - 1)[0] == place:
                out, at = out - 1, start + (edge - 2)[0]
            while done < reach and not self.is_gap(start[done]):
                done += 1
            self.hashes.size = <uint8_t*>out - self.hashes.data
            self.add_rewritten(Text(at, start + done), text)
            out = self.room(reach)
            while edge[0] < done:
                edge += 2
        self.hashes.size = <uint8_t*>out - self.hashes.data
        rest.start += reach
        return True

    cdef inline int64_t reach(self, Text rest, bint rewritten) noexcept nogil:
        """The most bytes, up to WORDS_REACH, that end with the text or with an ASCII gap."""
        cdef int64_t reach = WORDS_REACH
        if rest.end - rest.start <= reach:
            return rest.end - rest.start
        while reach and not (
            rest.start[reach - 1] == ord(" ") if rewritten else self.is_gap(rest.start[reach - 1])
        ):
            reach -= 1
        return reach

    cdef inline bint is_gap(self, uint8_t byte) noexcept nogil:
        return byte < 0x80 and self.rewriter.rule_of(Char(byte, 1)).kind == SPACE

    cdef inline bint is_sign(self, const uint8_t* at, const uint8_t* end) noexcept nogil:
        return at < end and at[0] < 0x80 and self.rewriter.rule_of(Char(at[0], 1)).kind == SIGN

    cdef int add_rewritten(self, Text part, Text text) except -1 nogil:
        self.rewrite(&part, text)
        return self.add_by_roles(&part, part.end)

    cdef bint add_spaced(self, Text* rest) except -1 nogil:
        """Take words from the start of `rest`, which has been rewritten, if spaces divide them."""
        cdef Words words
        cdef int64_t i, reach = self.reach(rest[0], True)
        if not (reach and find_spaced_words(rest.start, reach, &words)):
            return False
        cdef uint64_t* out = self.room(words.count)
        cdef const uint16_t* edge = words.edges
        for i in range(words.count // 2):
            out[i] = hash_padded(rest.start + edge[0], edge[1] - edge[0])
            edge += 2
        self.hashes.size += words.count // 2 * sizeof(uint64_t)
        rest.start += reach
        return True

    cdef int add_by_roles(self, Text* rest, const uint8_t* stop) except -1 nogil:
        """Take words from the start of `rest`, which has been rewritten, until `stop` is reached."""
        if rest.start == rest.end:
            return 0
        cdef uint64_t* out = self.room(stop - rest.start + 1)
        cdef int64_t i, words = 0, count = list_pieces(self.roles, rest[0], stop, out)
        cdef uint64_t piece, following = out[0]
        for i in range(count):  # each hash takes the place of a piece that has been read
            piece, following = following, out[i + 1]
            if piece & 1:
                out[words] = hash_padded(rest.start + piece // 2, following // 2 - piece // 2)
                words += 1
        self.hashes.size += words * sizeof(uint64_t)
        rest.start += following // 2
        return 0

    cdef int rewrite(self, Text* part, Text text) except -1 nogil:
        """Point `part` at its result, which holds until the next call. SHORT bytes follow it."""
        self.rewritten.size = 0
        self.rewriter.append(part[0], text, &self.rewritten)
        reserve(&self.rewritten, SHORT)
        part[0] = Text(self.rewritten.data, self.rewritten.data + self.rewritten.size)
        return 0

    cdef uint64_t* room(self, int64_t hashes) except NULL nogil:
        reserve(&self.hashes, (hashes + 1) * sizeof(uint64_t))
        return <uint64_t*>(self.hashes.data + self.hashes.size)


def split_and_hash(texts, Rewriter rewriter not None, const uint8_t[::1] roles, bint spaced):
    """The hashes of the words of all texts once they are rewritten, and where each text's start.

    `roles` has the Role of every code point. ASCII letters and digits must be LETTER, and the space
    a GAP. `spaced` promises that a rewritten text has no other gap and no word ALONE, within the
    ranges that `find_spaced_words` accepts.
    """
    if len(roles) != CODE_POINTS:
        raise ValueError("every code point needs a role")
    cdef Strings view = strings_of(texts)
    starts = np.zeros(view.count + 1, np.int64)
    cdef int64_t[::1] bounds = starts
    cdef Splitter splitter = Splitter()
    splitter.rewriter, splitter.roles, splitter.spaced = rewriter, &roles[0], spaced
    cdef int64_t i
    with nogil:
        splitter.room((view.offsets[view.count] - view.offsets[0]) // 4)  # enough for prose
        for i in range(view.count):
            splitter.add_text(text_at(&view, i))
            bounds[i + 1] = splitter.hashes.size // sizeof(uint64_t)
    return to_numpy(&splitter.hashes, np.uint64), starts


def hash_each(words):
    """The same hash of words that are already apart, less the one space after each."""
    cdef Strings view = strings_of(words)
    hashes = np.empty(view.count, np.uint64)
    cdef uint64_t[::1] out = hashes
    cdef const uint8_t* readable = view.data + view.offsets[view.count]
    cdef int64_t i
    cdef Text word
    with nogil:
        for i in range(view.count):
            word = text_at(&view, i)
            word.end -= word.start < word.end
            out[i] = hash_word(word, readable)
    return hashes
