"""Sudachi's split mode A, with the plugins of its default settings."""

import numpy as np

from libc.stdint cimport int16_t, int32_t, int64_t, uint8_t, uint32_t
from libc.string cimport memset

from _daskdedup.common.buffers cimport Buffer, release, strings_of
from _daskdedup.common.piecewriter cimport Writer, split_all, write_unstripped
from _daskdedup.common.trie cimport build_trie
from _daskdedup.common.utf8 cimport Text, strip
from _daskdedup.sudachi.dictionary cimport Block, Dictionary, Entry, Numbers, entry_at, short_units
from _daskdedup.sudachi.joins cimport Path, join_katakana, join_numbers
from _daskdedup.sudachi.lattice cimport Grammar, Guess, Lattice, Word, close_lattice, find_path
from _daskdedup.sudachi.letters cimport (
    CLOSES, OPENS, PROLONGS, REPLACEABLE, Alphabet, Letter, read_letters
)

CATEGORIES = (
    "DEFAULT", "SPACE", "KANJI", "SYMBOL", "NUMERIC", "ALPHA", "HIRAGANA", "KATAKANA",
    "KANJINUMERIC", "GREEK", "CYRILLIC", "USER1", "USER2", "USER3", "USER4", "NOOOVBOW", "NOOOVEOW",
)


cdef struct Model:
    Alphabet alphabet
    Grammar grammar
    int numeral  # the part of speech of numbers
    int shortest_katakana


cdef struct Work:
    const Model* model
    bint stripped
    Lattice lattice
    Buffer letters, words


cdef class Segmenter:
    cdef Model model
    cdef list memory

    def __init__(self, blocks, settings):
        """`blocks` are those of a dictionary, by name. `settings` is a `sudachi.Settings`."""
        self.memory = [blocks, settings]
        self.model.grammar.dictionary = dictionary_of(blocks)
        self.model.numeral = settings.numeral
        self.model.shortest_katakana = settings.shortest_katakana
        self._set_guesses(settings)
        self._set_alphabet(settings)

    cdef _set_guesses(self, settings):
        cdef const int32_t[:, ::1] guesses = np.array(settings.guesses, np.int32)
        entries = np.zeros((len(settings.unknown), sizeof(Entry) // 2), np.int16)
        entries[:, :4] = settings.unknown
        cdef const int16_t[:, ::1] unknown = entries
        self.memory += guesses, unknown
        self.model.grammar.guesses = <const Guess*>&guesses[0, 0]
        self.model.grammar.unknown = <const Entry*>&unknown[0, 0]

    cdef _set_alphabet(self, settings):
        cdef Alphabet* alphabet = &self.model.alphabet
        cdef const int64_t[::1] numbers = np.arange(len(settings.replaced))
        cdef uint32_t[::1] categories = settings.categories.copy()
        for flag, members in [
            (PROLONGS, settings.prolonging),
            (OPENS, settings.opening),
            (CLOSES, settings.closing),
            (REPLACEABLE, settings.replaced.to_pylist()),
        ]:
            for member in members:
                categories[ord(member[0])] |= <uint32_t>flag
        self.memory += categories, build_trie(&alphabet.replaced, settings.replaced, &numbers[0])
        alphabet.categories = &categories[0]
        alphabet.replacements = strings_of(settings.replacements)
        alphabet.prolonged = ord(settings.prolonged)
        alphabet.longest_reading = settings.longest_reading

    def split(self, texts, *, bint stripped):
        """The words that are not blank, each with a space after it. A text has at most 64 kB.

        Raises ValueError if the dictionary is damaged.
        """
        cdef Work work
        memset(&work, 0, sizeof(work))
        work.model, work.stripped, work.lattice.grammar = &self.model, stripped, &self.model.grammar
        try:
            return split_all(texts, split, &work, spaced=True)
        finally:
            close_lattice(&work.lattice)
            release(&work.letters)
            release(&work.words)


cdef Block block_of(const uint8_t[::1] data) except *:
    return Block(&data[0], data.shape[0])


cdef Dictionary dictionary_of(blocks) except *:
    cdef const int16_t[::1] matrix = np.frombuffer(blocks["ConnMatrix"], np.int16)
    cdef int64_t costs = matrix.shape[0] - 2  # which follow the two sizes
    if costs < 1 or min(matrix[0], matrix[1]) < 1 or costs < matrix[0] * matrix[1]:
        raise ValueError("it is damaged")
    return Dictionary(
        block_of(blocks["TrieIndex"]),
        block_of(blocks["WordPointers"]),
        block_of(blocks["Entries"]),
        block_of(blocks["Strings"]),
        &matrix[2],
        lefts=matrix[1],
        rights=matrix[0],
    )


cdef int split(const void* state, Text text, Writer* out) except -1 nogil:
    cdef Work* work = <Work*>state
    cdef int32_t count = read_letters(&work.model.alphabet, text, &work.letters), i
    cdef const Letter* letters = <const Letter*>work.letters.data
    count = find_path(&work.lattice, letters, count, &work.words)
    cdef Path path = Path(&work.model.grammar, letters, <Word*>work.words.data, count)
    join_numbers(&path, work.model.numeral)
    join_katakana(&path, &work.lattice, work.model.shortest_katakana)
    for i in range(path.count):
        write_units(work, text, path.words[i], out)
    return 0


cdef int write_units(const Work* work, Text text, Word word, Writer* out) except -1 nogil:
    cdef const Dictionary* dictionary = &work.model.grammar.dictionary
    cdef const Letter* letters = <const Letter*>work.letters.data
    cdef int32_t end, size, i
    cdef uint32_t code
    cdef Numbers units
    short_units(dictionary, word.entry, &units)
    for i in range(units.count - 1):
        end, size = word.start, entry_at(dictionary, units.values[i]).size
        while end < word.end:
            code = letters[end].code
            size -= 1 + (code >= 0x80) + (code >= 0x800) + (code >= 0x10000)
            if size < 0:
                break
            end += 1
        write_letters(work, text, word.start, end, out)
        word.start = end
    return write_letters(work, text, word.start, word.end, out)


cdef inline int write_letters(
    const Work* work, Text text, int32_t start, int32_t end, Writer* out
) except -1 nogil:
    cdef const Letter* letters = <const Letter*>work.letters.data
    cdef Text word = Text(text.start + letters[start].origin, text.start + letters[end].origin)
    cdef Text bare = strip(word.start, word.end)
    if bare.start == bare.end:
        return 0
    word = bare if work.stripped else word
    return write_unstripped(out, word.start, word.end)
