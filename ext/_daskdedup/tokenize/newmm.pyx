"""Thai words as PyThaiNLP's newmm gives them.

It covers the text with the fewest words of a dictionary. A word may end only where a cluster ends,
which here means a group of Thai characters that cannot be split.
"""

from libc.stdint cimport INT32_MAX, int32_t, int64_t, uint8_t
from libc.string cimport memset

from _daskdedup.common.buffers cimport Buffer, append, release, reserve
from _daskdedup.common.double_array cimport (
    NOWHERE, ROOT, DoubleArray, ends_word, fill_double_array, follow
)
from _daskdedup.common.piecewriter cimport Writer, split_all, write, write_unstripped
from _daskdedup.common.utf8 cimport Char, Text, decode, decode_before, is_decimal
from _daskdedup.patterns.automaton cimport Automaton, automaton_of, match


cdef enum:
    MANY_EDGES = 50  # once the graph has more, only the shortest word is added at each position
    # The safe mode cuts a text into chunks, each between these two numbers of characters.
    CHUNK_LEAST = 100
    CHUNK_MOST = 140
    FIRST_CONSONANT = 0xE01
    LAST_CONSONANT = 0xE2E


cdef enum:  # the marks at the byte after a cluster or a word
    CLUSTER = 1
    REACHED = 2  # a word of the graph ends here
    WORD = 4


cdef struct Model:
    DoubleArray words
    Automaton cluster
    Automaton foreign  # a token that is not Thai


cdef struct Edge:  # a word of the dictionary, by its offsets
    int64_t start, end


cdef struct Route:  # the best route from an offset to the end of the graph
    int32_t words, first_size


cdef struct Work:
    const Model* model
    Buffer marks, edges, routes


cdef class Segmenter:
    cdef Model model
    cdef object memory

    def __init__(self, words, cluster, foreign):
        self.memory = fill_double_array(&self.model.words, words), cluster, foreign
        self.model.cluster = automaton_of(cluster)
        self.model.foreign = automaton_of(foreign)

    def __dealloc__(self):
        release(&self.model.words.units)

    def words(self, texts):
        """The stripped words of "newmm-safe", each with a space after it, and their `starts`."""
        return split_all(texts, split_words, &self.model, spaced=True)

    def tokens(self, texts):
        """The tokens of the engine "newmm", and their `starts`.

        They include the whitespace, and so make up the whole text.
        """
        return split_all(texts, split_tokens, &self.model, spaced=False)


cdef int split_words(const void* model, Text text, Writer* out) except -1 nogil:
    return split(<const Model*>model, text, out, safe=True)


cdef int split_tokens(const void* model, Text text, Writer* out) except -1 nogil:
    return split(<const Model*>model, text, out, safe=False)


cdef int split(const Model* model, Text text, Writer* out, bint safe) except -1 nogil:
    cdef Work work
    cdef int64_t size = text.end - text.start, start = 0, at
    cdef Text chunk = Text(text.start, text.start)
    memset(&work, 0, sizeof(work))
    work.model = model
    try:
        reserve(&work.marks, size + 1)
        memset(work.marks.data, 0, size + 1)
        while chunk.end < text.end:
            chunk = Text(chunk.end, text.end)
            if safe:
                chunk.end = end_of_chunk(&work, chunk)
            mark_words(&work, chunk, work.marks.data + (chunk.start - text.start))
        join_numbers(text, work.marks.data)
        for at in range(1, size + 1):
            if not work.marks.data[at] & WORD:
                continue
            if safe:
                write(out, text.start + start, text.start + at)
            else:
                write_unstripped(out, text.start + start, text.start + at)
            start = at
    finally:
        release(&work.marks)
        release(&work.edges)
        release(&work.routes)
    return 0


cdef const uint8_t* end_of_chunk(Work* work, Text text) except NULL nogil:
    """Where the safe mode ends the first chunk of `text`.

    It looks at the characters from CHUNK_LEAST to CHUNK_MOST, and cuts after the last space among
    them, or else before their longest word.
    """
    cdef Text stretch = Text(text.start, text.start)
    cdef int64_t at, start = 0, best = 0
    cdef int count, longest = 0
    for count in range(CHUNK_MOST):
        if stretch.end == text.end:
            return text.end
        if count == CHUNK_LEAST:
            stretch.start = stretch.end
        stretch.end += decode(stretch.end, text.end).size
    for at in range(stretch.end - stretch.start, 0, -1):
        if stretch.start[at - 1] == ord(" "):
            return stretch.start + at

    cdef uint8_t marks[4 * (CHUNK_MOST - CHUNK_LEAST) + 1]
    memset(marks, 0, sizeof(marks))
    mark_words(work, stretch, marks)
    at = count = 0
    while stretch.start + at < stretch.end:
        at += decode(stretch.start + at, stretch.end).size
        count += 1
        if marks[at] & WORD:
            if count >= longest:
                best, longest = start, count
            start, count = at, 0
    return stretch.start + best


cdef int mark_words(Work* work, Text text, uint8_t* marks) except -1 nogil:
    """Mark the ends of words. The graph of words grows until all its paths end at one place.

    Then the best route through it is marked, and a new graph begins.
    """
    cdef int64_t size = text.end - text.start, at = 0, origin = 0, open_ends = 0
    mark_clusters(work.model, text, marks)
    while at < size:
        open_ends += add_edges(work, text, at, marks)
        if open_ends == 0:
            at = origin = end_of_unknown(work.model, text, at, marks)
            marks[at] |= WORD
            continue
        at += 1
        while not marks[at] & REACHED:
            at += 1
        open_ends -= 1
        if open_ends == 0:
            mark_route(work, origin, at, marks)
            origin = at
    return 0


cdef void mark_clusters(const Model* model, Text text, uint8_t* marks) noexcept nogil:
    cdef const uint8_t* last = text.end - ((text.end - 1)[0] == ord("\n"))  # where `$` matches
    cdef const uint8_t* at = text.start
    while at < text.end:
        at = match(&model.cluster, at, last) or at + decode(at, text.end).size
        marks[at - text.start] |= CLUSTER


cdef inline int add_edges(Work* work, Text text, int64_t start, uint8_t* marks) except -1 nogil:
    """Add the words that begin at `start`, and return how many of them reach a new place."""
    cdef const DoubleArray* words = &work.model.words
    cdef Edge edge = Edge(start, start)
    cdef int32_t node = ROOT
    cdef int new = 0
    cdef Char found
    while text.start + edge.end < text.end:
        found = decode(text.start + edge.end, text.end)
        edge.end += found.size
        node = follow(words, node, found.code)
        if node == NOWHERE:
            break
        if ends_word(words, node) and marks[edge.end] & CLUSTER:
            append(&work.edges, &edge, sizeof(edge))
            new += not marks[edge.end] & REACHED
            marks[edge.end] |= REACHED
            if work.edges.size > MANY_EDGES * <int64_t>sizeof(edge):
                break
    return new


cdef inline int mark_route(
    Work* work, int64_t origin, int64_t goal, uint8_t* marks
) except -1 nogil:
    """Mark the route from `origin` to `goal` that has the fewest words, and empty the graph.

    Of several such routes, it takes the one whose first words are shortest.
    """
    cdef const Edge* edges = <const Edge*>work.edges.data
    cdef int64_t count = work.edges.size // sizeof(Edge), at = origin, i
    work.edges.size = 0
    marks[goal] |= WORD
    if count == 1:
        return 0
    reserve(&work.routes, (goal - origin + 1) * sizeof(Route))
    cdef Route* routes = <Route*>work.routes.data
    cdef Route* route
    cdef int32_t words
    for i in range(count):
        routes[edges[i].end - origin].words = INT32_MAX - 1
    routes[0].words, routes[goal - origin].words = INT32_MAX - 1, 0
    for i in range(count - 1, -1, -1):
        route, words = &routes[edges[i].start - origin], routes[edges[i].end - origin].words + 1
        if words <= route.words:
            route[0] = Route(words, edges[i].end - edges[i].start)
    while at < goal:
        at += routes[at - origin].first_size
        marks[at] |= WORD
    return 0


cdef int64_t end_of_unknown(
    const Model* model, Text text, int64_t start, const uint8_t* marks
) noexcept nogil:
    """The end of the token at `start`, where no word of the dictionary fits.

    It is either a token that is not Thai, or all the text before the next such token or the next
    known word.
    """
    cdef const uint8_t* end = match(&model.foreign, text.start + start, text.end)
    cdef int64_t at
    if end:
        return end - text.start
    for at in range(start + 1, text.end - text.start):
        if marks[at] & CLUSTER and (
            starts_word(model, text, at, marks) or match(&model.foreign, text.start + at, text.end)
        ):
            return at
    return text.end - text.start


cdef inline bint starts_word(
    const Model* model, Text text, int64_t at, const uint8_t* marks
) noexcept nogil:
    """Whether a known word starts at `at`. A word of one or two bare consonants does not count."""
    cdef int32_t node = ROOT
    cdef int weight = 0
    cdef Char found
    while text.start + at < text.end:
        found = decode(text.start + at, text.end)
        at += found.size
        weight += 1 if FIRST_CONSONANT <= found.code <= LAST_CONSONANT else 3
        node = follow(&model.words, node, found.code)
        if node == NOWHERE:
            break
        if weight > 2 and ends_word(&model.words, node) and marks[at] & CLUSTER:
            return True
    return False


cdef void join_numbers(Text text, uint8_t* marks) noexcept nogil:
    """Join the words that start within a number such as 12:30 or 1,234.5."""
    cdef const uint8_t* at = text.start
    cdef Text number
    cdef bint started
    cdef int64_t i
    while at < text.end:
        if at[0] not in b".,:":
            at += 1
            continue
        number = number_around(text, at)
        started = number.start == text.start or marks[number.start - text.start] & WORD
        for i in range(number.start - text.start + 1, number.end - text.start):
            if started:
                marks[i] = 0
            started = started or marks[i] & WORD
        at = number.end


cdef Text number_around(Text text, const uint8_t* separator) noexcept nogil:
    """The number whose first separator this is. If there is no number, the separator alone."""
    cdef Text number = Text(separator, separator)
    cdef Char found
    while number.start > text.start:
        found = decode_before(text.start, number.start)
        if not is_decimal(found.code):
            break
        number.start -= found.size
    while number.start < separator and number.end < text.end and number.end[0] in b".,:":
        if skip_digits(number.end + 1, text.end) == number.end + 1:
            break
        number.end = skip_digits(number.end + 1, text.end)
    return number if number.end > separator else Text(separator, separator + 1)


cdef inline const uint8_t* skip_digits(const uint8_t* at, const uint8_t* end) noexcept nogil:
    cdef Char found
    while at < end:
        found = decode(at, end)
        if not is_decimal(found.code):
            break
        at += found.size
    return at
