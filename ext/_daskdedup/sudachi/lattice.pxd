"""Finds the cheapest path through all the words, known and unknown, that a text may hold.

The dictionary is far larger than the CPU's cache. So the words are gathered in several passes, each
of which prefetches the memory that the next will read.
"""

from libc.stdint cimport INT64_MAX, int16_t, int32_t, int64_t, uint8_t, uint32_t
from libc.string cimport memset

from _daskdedup.common.buffers cimport Buffer, release, reserve
from _daskdedup.common.builtins cimport prefetch
from _daskdedup.sudachi.dictionary cimport (
    NOWHERE, Dictionary, Entry, connections_to, entry_at, follow, next_in_list, root
)
from _daskdedup.sudachi.letters cimport (
    CLASSES, NO_UNKNOWN_FOLLOWS, NO_UNKNOWN_STARTS, Letter, starts_word
)


cdef enum:
    # A route is stored as its cost times NODES, plus its last node. So of two routes of equal cost,
    # the one with the earlier node compares as less.
    NODES = 1 << 28
    REMEMBERED = 64  # the slots in the cache of routes to the words that start at one position


cdef struct Guess:  # how unknown words are made of the letters of one category
    int32_t always  # if 0, only where no known word starts
    int32_t whole_run
    int32_t longest  # the most letters in a guess that is not the whole run
    int32_t first, last  # each guess gets a word for each entry in `unknown[first:last]`


cdef struct Grammar:
    Dictionary dictionary
    const Guess* guesses
    # The entries of unknown words. The first serves where no other word starts.
    const Entry* unknown


cdef struct Word:
    const Entry* entry
    int32_t start, end  # in letters


cdef struct Match:  # letters that are in the dictionary, with the list of their entries
    int64_t list
    int32_t start, end


cdef struct Node:
    Word word
    int64_t route  # the cheapest route that ends with this word
    int32_t previous  # the node before it on that route
    int32_t sibling  # another node with the same end, or NOWHERE


cdef struct Position:
    int32_t first_starting, last_ending  # the numbers of nodes


# The cheapest route through one word that ends at a position, and that word's `right`.
cdef struct Arrival:
    int64_t route, right


cdef struct Departure:  # the cheapest route onto a word with one `left`
    int64_t route, key


cdef struct Lattice:
    const Grammar* grammar
    Buffer matches, words, nodes, positions, arrivals
    Departure departures[REMEMBERED]


cdef inline void close_lattice(Lattice* self) noexcept nogil:
    release(&self.matches)
    release(&self.words)
    release(&self.nodes)
    release(&self.positions)
    release(&self.arrivals)


cdef inline int32_t find_path(
    Lattice* self, const Letter* letters, int32_t count, Buffer* path
) except -1 nogil:
    """Fill `path` with words, and return their number."""
    cdef Entry edge  # stands for the start and the end of the text
    cdef int32_t at, last
    memset(&edge, 0, sizeof(edge))
    _match(self, letters, count)
    _list_words(self)
    _connect_all(self, letters, count, &edge)
    _arrive(self, count)
    last = _depart(self, count, &edge) & NODES - 1

    cdef const Node* nodes = <const Node*>self.nodes.data
    at, count = last, 0
    while at:
        at, count = nodes[at].previous, count + 1
    reserve(path, count * sizeof(Word))
    for at in range(count - 1, -1, -1):
        (<Word*>path.data)[at], last = nodes[last].word, nodes[last].previous
    return count


cdef inline const Entry* cheapest_entry(
    const Lattice* self, int32_t start, int32_t end
) noexcept nogil:
    """The cheapest entry in the lattice with these bounds, or else that of an unknown word."""
    cdef const Position* positions = <const Position*>self.positions.data
    cdef const Entry* best = NULL
    cdef Word word
    cdef int32_t i
    for i in range(positions[start].first_starting, positions[start + 1].first_starting):
        word = (<const Node*>self.nodes.data)[i].word
        if word.end == end and (best == NULL or word.entry.cost < best.cost):
            best = word.entry
    return best or self.grammar.unknown


cdef inline void* _push(Buffer* buffer, int64_t size) except NULL nogil:
    reserve(buffer, size)
    buffer.size += size
    return buffer.data + buffer.size - size


cdef inline int _match(Lattice* self, const Letter* letters, int32_t count) except -1 nogil:
    cdef const Dictionary* dictionary = &self.grammar.dictionary
    cdef int64_t first = root(dictionary), node, found = NOWHERE
    cdef int32_t start, end
    self.matches.size = 0
    for start in range(count):
        node = first
        for end in range(start + 1, count + 1):
            node = _follow_letter(dictionary, node, letters[end - 1].code, &found)
            if node == NOWHERE:
                break
            if found != NOWHERE and starts_word(letters, end):
                prefetch(dictionary.lists.data + min(found, dictionary.lists.size))
                (<Match*>_push(&self.matches, sizeof(Match)))[0] = Match(found, start, end)
    return 0


cdef inline int64_t _follow_letter(
    const Dictionary* dictionary, int64_t node, uint32_t code, int64_t* found
) except -2 nogil:
    """`follow` for each byte of a character, since the trie is over UTF-8."""
    cdef int shift = 6 * ((code >= 0x80) + (code >= 0x800) + (code >= 0x10000))
    cdef uint8_t lead = 0xFF80 >> shift // 6 if shift else 0
    node = follow(dictionary, node, lead | code >> shift, found)
    while shift and node != NOWHERE:
        shift -= 6
        node = follow(dictionary, node, 0x80 | code >> shift & 0x3F, found)
    return node


cdef inline int _list_words(Lattice* self) except -1 nogil:
    cdef const Dictionary* dictionary = &self.grammar.dictionary
    cdef Match* match = <Match*>self.matches.data
    cdef const Entry* entry
    cdef int64_t number, i
    self.words.size = 0
    for i in range(self.matches.size // sizeof(Match)):
        number = 0
        for _ in range(next_in_list(dictionary, &match[i].list)):
            number += next_in_list(dictionary, &match[i].list)
            entry = entry_at(dictionary, number)
            prefetch(entry)
            (<Word*>_push(&self.words, sizeof(Word)))[0] = Word(entry, match[i].start, match[i].end)
    (<Word*>_push(&self.words, sizeof(Word)))[0] = Word(NULL, NOWHERE, NOWHERE)
    return 0


cdef inline int _connect_all(
    Lattice* self, const Letter* letters, int32_t count, const Entry* edge
) except -1 nogil:
    reserve(&self.positions, (count + 1) * sizeof(Position))
    memset(self.positions.data, NOWHERE, (count + 1) * sizeof(Position))
    memset(self.departures, NOWHERE, sizeof(self.departures))
    cdef Position* positions = <Position*>self.positions.data
    cdef const Word* word = <const Word*>self.words.data
    cdef int32_t at
    cdef bint reached
    self.nodes.size = positions[0].last_ending = 0
    (<Node*>_push(&self.nodes, sizeof(Node)))[0] = Node(Word(edge, 0, 0), 0, 0, NOWHERE)
    for at in range(count + 1):
        positions[at].first_starting = self.nodes.size // sizeof(Node)
        reached = at < count and positions[at].last_ending != NOWHERE
        if reached:
            _arrive(self, at)
        while word.start == at:
            if reached:
                _connect(self, word[0])
            word += 1
        if reached:
            _guess(self, letters, at)
    return 0


cdef inline int _guess(Lattice* self, const Letter* letters, int32_t at) except -1 nogil:
    """Add the unknown words that start here."""
    cdef int64_t before = (<Position*>self.positions.data)[at].first_starting * sizeof(Node)
    cdef bint known = self.nodes.size > before
    cdef uint32_t categories = letters[at].categories
    cdef int32_t run_end = letters[at].run_end, end
    cdef const Guess* guess = self.grammar.guesses
    if categories & NO_UNKNOWN_STARTS or (at and letters[at - 1].categories & NO_UNKNOWN_FOLLOWS):
        categories = 0
    categories &= (1 << CLASSES) - 1
    while categories:
        if categories & 1 and (guess.always or not known):
            if guess.whole_run:
                _connect_unknown(self, guess, at, run_end)
            for end in range(at + 1, min(at + guess.longest, run_end - guess.whole_run) + 1):
                _connect_unknown(self, guess, at, end)
        categories >>= 1
        guess += 1
    if self.nodes.size == before:
        end = at + 1
        while not starts_word(letters, end):
            end += 1
        _connect(self, Word(self.grammar.unknown, at, end))
    return 0


cdef inline int _connect_unknown(
    Lattice* self, const Guess* guess, int32_t start, int32_t end
) except -1 nogil:
    cdef int32_t i
    for i in range(guess.first, guess.last):
        _connect(self, Word(self.grammar.unknown + i, start, end))
    return 0


cdef inline int _connect(Lattice* self, Word word) except -1 nogil:
    cdef int64_t route = _depart(self, word.start, word.entry)
    cdef int32_t previous = route & NODES - 1, own = self.nodes.size // sizeof(Node)
    cdef Position* end = <Position*>self.positions.data + word.end
    route += <int64_t>word.entry.cost * NODES + own - previous
    (<Node*>_push(&self.nodes, sizeof(Node)))[0] = Node(word, route, previous, end.last_ending)
    end.last_ending = own
    return 0


cdef inline int _arrive(Lattice* self, int32_t at) except -1 nogil:
    cdef const Node* nodes = <const Node*>self.nodes.data
    cdef int32_t i = (<const Position*>self.positions.data)[at].last_ending
    cdef Arrival* arrival
    self.arrivals.size = 0
    while i != NOWHERE:
        arrival = <Arrival*>_push(&self.arrivals, sizeof(Arrival))
        arrival[0] = Arrival(nodes[i].route, nodes[i].word.entry.right)
        i = nodes[i].sibling
    return 0


cdef inline int64_t _depart(Lattice* self, int32_t at, const Entry* entry) except? -1 nogil:
    cdef const int16_t* costs = connections_to(&self.grammar.dictionary, entry)
    cdef const Arrival* arrivals = <const Arrival*>self.arrivals.data
    cdef Departure* known = &self.departures[entry.left % REMEMBERED]
    cdef int64_t key = <int64_t>at << 16 | entry.left, best = INT64_MAX, i
    if known.key != key:
        for i in range(self.arrivals.size // sizeof(Arrival)):
            best = min(best, arrivals[i].route + <int64_t>costs[arrivals[i].right] * NODES)
        known[0] = Departure(best, key)
    return known.route
