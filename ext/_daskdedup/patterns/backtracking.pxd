"""Matches patterns as `re` would, but in linear time.

daskdedup/text/languages/patterns/backtracking.py compiles the patterns, and explains the terms. The
search backtracks, but it remembers which loops it has entered at each position, and enters none
twice: what failed there once would fail again.

Patterns see only a window on the text. The remembered failures last from one query to the next,
even when the window narrows, so the time stays linear when a tokenizer takes off many affixes and
asks again after each. Positions count characters, not bytes.
"""

from libc.stdint cimport INT64_MAX, int32_t, int64_t, uint8_t, uint16_t
from libc.string cimport memset

from _daskdedup.common.buffers cimport Buffer, release, reserve
from _daskdedup.common.utf8 cimport Char, Text, decode


cdef enum:
    NO_MATCH = -1


cdef enum Kind:
    CHAR, FORK, LOOK, LOOK_NOT, ACCEPT


cdef struct Node:
    int32_t kind, next, other
    int32_t step  # 1 reads the character after the position, -1 the one before it
    int32_t guard  # where its row of the guards starts
    int32_t loop  # its bit in Matcher.entered, or -1
    int32_t sees_edge  # whether the text's ending here could turn a failure into a match


cdef struct Range:
    int64_t start, end


cdef struct Choice:
    int64_t node, at


cdef struct Matcher:
    const uint16_t* classes
    const Node* nodes
    const uint8_t* guards
    int edge  # the class of what lies outside the window
    int loop_bytes
    int64_t reach  # the most characters that a lookaround reads

    Range window  # the part of the loaded text that patterns see
    Range seen  # the remembered failures stay valid while the window contains this range
    int heading  # the step of the pattern being matched

    Buffer symbols  # the class of each character
    Buffer addresses  # of each character, and of the end
    Buffer choices  # a stack of the alternatives that have not been tried
    Buffer entered  # at each position, a bit for each loop
    Range dirty  # the positions that may have such a bit


cdef inline int open_matcher(Matcher* self, program) except -1:
    """Ready a zeroed matcher for one thread at a time. The caller keeps `program` alive."""
    cdef const uint16_t[::1] classes = program.classes
    cdef const int32_t[:, ::1] nodes = program.nodes
    cdef const uint8_t[:, ::1] guards = program.guards.view("u1")
    self.classes = &classes[0]
    self.nodes = <const Node*>&nodes[0, 0]
    self.guards = &guards[0, 0]
    self.edge = guards.shape[1] - 1
    self.reach = program.reach
    for i in range(nodes.shape[0]):
        self.loop_bytes = max(self.loop_bytes, (self.nodes[i].loop + 8) // 8)
    return 0


cdef inline void close_matcher(Matcher* self) noexcept nogil:
    release(&self.symbols)
    release(&self.addresses)
    release(&self.choices)
    release(&self.entered)


cdef inline int load(Matcher* self, Text text) except -1 nogil:
    """Make `text` the subject, with a window on all of it."""
    cdef int64_t count = 0, most = text.end - text.start + 1
    reserve(&self.symbols, most * sizeof(uint16_t))
    reserve(&self.addresses, most * sizeof(uint8_t*))
    if most * self.loop_bytes > self.entered.capacity:
        reserve(&self.entered, most * self.loop_bytes)
        memset(self.entered.data, 0, self.entered.capacity)

    cdef uint16_t* symbols = <uint16_t*>self.symbols.data
    cdef const uint8_t** addresses = <const uint8_t**>self.addresses.data
    cdef const uint8_t* at = text.start
    cdef Char found
    while at < text.end:
        found = decode(at, text.end)
        symbols[count] = self.classes[found.code]
        addresses[count] = at
        at += found.size
        count += 1
    addresses[count] = at
    self.window = Range(0, count)
    _forget_all(self)
    return 0


cdef inline const uint8_t* byte_at(const Matcher* self, int64_t at) noexcept nogil:
    return (<const uint8_t**>self.addresses.data)[at]


cdef inline Text text_of(const Matcher* self, Range part) noexcept nogil:
    return Text(byte_at(self, part.start), byte_at(self, part.end))


cdef inline bint narrow(Matcher* self, Range window) noexcept nogil:
    """Shrink the window. Returns whether earlier failures are still valid.

    Those within `reach` of the window's edges are forgotten in any case.
    """
    self.window = window
    if self.seen.start < window.start or self.seen.end > window.end:
        _forget_all(self)
        return False
    # `seen` covers the direction in which a pattern heads. Only lookarounds read in the other.
    _forget(self, window.start, window.start + self.reach)
    _forget(self, window.end - self.reach, window.end)
    return True


cdef inline int64_t match(Matcher* self, int root, int64_t at) except -2 nogil:
    """Where the match that starts at `at` ends, or NO_MATCH."""
    cdef Range found = Range(NO_MATCH, at)
    return found.end if search(self, root, &found, at) else NO_MATCH


cdef inline int64_t match_backward(Matcher* self, int root) except -2 nogil:
    """Where the longest match that ends with the window starts, for a BACKWARD pattern."""
    self.heading = -1
    cdef int64_t start = _run(self, root, self.window.end, NO_MATCH, True)
    if start != NO_MATCH:
        _forget(self, start, self.window.end)  # loops entered on the way there did not fail
    return start


cdef inline int search(Matcher* self, int root, Range* found, int64_t last) except -1 nogil:
    """Replace `found` with the next match of `finditer`. Returns False if none starts by `last`.

    For the first match, pass Range(NO_MATCH, the position to start at).
    """
    cdef const Node* node = self.nodes + root
    cdef const uint8_t* guard = self.guards + node.guard
    cdef int64_t at, end, barred = found.end if found.start == found.end else NO_MATCH
    self.heading = 1
    for at in range(found.end, last + 1):
        if node.sees_edge or guard[_symbol(self, at)]:
            end = _run(self, root, at, barred, False)
            if end != NO_MATCH:
                _forget(self, at, end)
                found[0] = Range(at, end)
                return True
            if at == barred:
                _forget(self, at, at)
    return False


cdef inline void _forget(Matcher* self, int64_t first, int64_t last) noexcept nogil:
    cdef int64_t start = max(first, self.dirty.start), end = min(last + 1, self.dirty.end)
    if start < end:
        memset(self.entered.data + start * self.loop_bytes, 0, (end - start) * self.loop_bytes)


cdef inline void _forget_all(Matcher* self) noexcept nogil:
    _forget(self, 0, self.dirty.end)
    self.dirty = self.seen = Range(INT64_MAX, 0)


cdef inline int _symbol(const Matcher* self, int64_t index) noexcept nogil:
    if self.window.start <= index < self.window.end:
        return (<const uint16_t*>self.symbols.data)[index]
    return self.edge


cdef inline bint _enter(Matcher* self, int loop, int64_t at) noexcept nogil:
    """Say whether this is the first entry to `loop` at this position."""
    cdef uint8_t* bits = self.entered.data + at * self.loop_bytes + (loop >> 3)
    if bits[0] >> (loop & 7) & 1:
        return False
    bits[0] |= 1 << (loop & 7)
    self.dirty = Range(min(self.dirty.start, at), max(self.dirty.end, at + 1))
    return True


cdef inline int64_t _run(
    Matcher* self, int root, int64_t at, int64_t barred, bint lowest
) except -2 nogil:
    """Match from `root` at `at`. Returns the position at which the match ends, or NO_MATCH.

    That is the first one found which is not `barred`. With `lowest`, it is the lowest of all.
    """
    cdef const Node* node = self.nodes + root
    cdef int step = node.step, behind = step < 0, symbol
    cdef int64_t base = self.choices.size, best = NO_MATCH
    cdef Choice* choice
    while True:
        symbol = _symbol(self, at - behind)
        if node.sees_edge and step == self.heading:
            if behind:
                self.seen.start = min(self.seen.start, at - 1)
            else:
                self.seen.end = max(self.seen.end, at + 1)

        if not self.guards[node.guard + symbol]:
            pass
        elif node.kind == CHAR:
            if symbol != self.edge:
                at += step
            node = self.nodes + node.next
            continue
        elif node.kind == FORK:
            if node.loop < 0 or _enter(self, node.loop, at):
                if not self.guards[self.nodes[node.next].guard + symbol]:
                    node = self.nodes + node.other
                    continue
                if self.guards[self.nodes[node.other].guard + symbol]:
                    reserve(&self.choices, sizeof(Choice))
                    (<Choice*>(self.choices.data + self.choices.size))[0] = Choice(node.other, at)
                    self.choices.size += sizeof(Choice)
                node = self.nodes + node.next
                continue
        elif node.kind != ACCEPT:
            if (_run(self, node.other, at, NO_MATCH, False) != NO_MATCH) == (node.kind == LOOK):
                node = self.nodes + node.next
                continue
        elif lowest:
            best = at if best == NO_MATCH else min(best, at)
        elif at != barred:
            self.choices.size = base
            return at

        if self.choices.size == base:
            return best
        self.choices.size -= sizeof(Choice)
        choice = <Choice*>(self.choices.data + self.choices.size)
        node = self.nodes + choice.node
        at = choice.at
