"""A set of words as a double-array trie. For a small alphabet it is far denser than trie.pxd.

The children of a node lie at its `base` plus the numbers of their letters.
"""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t
from libc.string cimport memset

from _daskdedup.common.buffers cimport Buffer, Strings, reserve, strings_of
from _daskdedup.common.utf8 cimport CODE_POINTS, Char, decode


cdef enum:
    ROOT = 0
    NOWHERE = -1


cdef struct Unit:
    int32_t parent  # NOWHERE in a free unit
    int32_t base  # doubled, plus 1 if a word ends here


cdef struct DoubleArray:
    const int32_t* letters  # for each code point its number from 1, or 0 if no word has it
    int32_t letter_count
    Buffer units
    int64_t free  # where the search for a free unit starts


cdef inline int32_t follow(const DoubleArray* self, int32_t node, uint32_t code) noexcept nogil:
    """The child of `node` for a character, or NOWHERE."""
    cdef const Unit* units = <const Unit*>self.units.data
    cdef int32_t child = (units[node].base >> 1) + self.letters[code]
    return child if units[child].parent == node else NOWHERE


cdef inline bint ends_word(const DoubleArray* self, int32_t node) noexcept nogil:
    return (<const Unit*>self.units.data)[node].base & 1


cdef inline object fill_double_array(DoubleArray* self, words):
    """Fill a zeroed DoubleArray from a large_string array of words.

    Returns the array behind `letters`, which the caller must keep alive. The caller also releases
    `units`.
    """
    import numpy as np

    words = words.unique().sort()
    cdef Strings view = strings_of(words)
    alphabet = np.unique(np.frombuffer("".join(words.to_pylist()).encode("utf-32-le"), "<u4"))
    table = np.zeros(CODE_POINTS, np.int32)
    table[alphabet] = np.arange(len(alphabet)) + 1
    cdef const int32_t[::1] letters = table
    self.letters, self.letter_count, self.free = &letters[0], len(alphabet), len(alphabet) + 1
    waiting = [(ROOT, 0, 0, view.count)]
    while waiting:
        node, depth, first, stop = waiting.pop()
        waiting += _add_children(self, &view, node, depth, first, stop)
    return table


cdef inline Unit* _unit(DoubleArray* self, int64_t index) except NULL:
    """The unit at `index`. The array grows, so that `follow` from a base up to there is safe."""
    cdef int64_t extra = (index + self.letter_count + 1) * <int64_t>sizeof(Unit) - self.units.size
    if extra > 0:
        reserve(&self.units, extra)
        memset(self.units.data + self.units.size, NOWHERE, extra)
        self.units.size += extra
    return <Unit*>self.units.data + index


cdef inline list _add_children(
    DoubleArray* self, const Strings* words, int node, int64_t depth, int64_t first, int64_t stop
):
    """Add the children of `node`, to which the first `depth` bytes of `words[first:stop]` lead.

    The words are sorted. Returns `(node, depth, first, stop)` for each child.
    """
    cdef bint ends = first < stop and words.offsets[first + 1] - words.offsets[first] == depth
    cdef int64_t base = 0, i
    cdef Char found
    children = {}  # by letter
    for i in range(first + ends, stop):
        found = decode(words.data + words.offsets[i] + depth, words.data + words.offsets[i + 1])
        children.setdefault(self.letters[found.code], [depth + found.size, i, i])[2] = i + 1
    if children:
        while _unit(self, self.free).parent != NOWHERE:
            self.free += 1
        base = self.free - <int64_t>min(children)
        while not _fits(self, base, children):
            base += 1
    _unit(self, node).base = 2 * base + ends
    for letter in children:
        _unit(self, base + letter).parent = node
    return [(base + letter, *rest) for letter, rest in children.items()]


cdef inline bint _fits(DoubleArray* self, int64_t base, dict children) except -1:
    for letter in children:
        if _unit(self, base + letter).parent != NOWHERE:
            return False
    return True
