"""Compiles patterns of `re` into a graph that kernels match without the GIL (backtracking.pxd).

The graph is searched in the order in which `re` backtracks, so it finds the same matches.
Characters that no pattern tells apart form a class. Every node has a guard: the classes of the next
character with which it can succeed. A branch whose guard fails is never tried, which avoids most of
the search.
"""

import re
from collections.abc import Iterable, Sequence
from enum import IntEnum
from functools import cache
from re import _compiler, _constants, _parser  # type: ignore[attr-defined]
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from daskdedup.text import unicode

# One past the last code point stands for what lies outside the text, which makes each anchor an
# ordinary lookaround. The kernel knows it as the last class.
EDGE = unicode.CODE_POINTS
FORWARD, BACKWARD = 1, -1

Ranges = tuple[tuple[int, int], ...]  # the first and the last code point of each range
Item = tuple[Any, Any]  # an operator of `re`'s parser, and its argument

_ALWAYS_FINE = re.UNICODE | re.IGNORECASE | re.VERBOSE
_UNBOUNDED = 2**48
_RANGES = "ranges"  # our own operator, whose argument is Ranges
_AT_EDGE: Item = (_RANGES, ((EDGE, EDGE),))


class NodeKind(IntEnum):
    CHAR = 0  # take a character of set `other`, then go to `next`
    FORK = 1  # try `next`, and if that fails, `other`
    LOOK = 2  # go to `next` if `other` matches here
    LOOK_NOT = 3
    ACCEPT = 4


class Node(NamedTuple):
    kind: NodeKind
    next: int
    other: int
    step: int  # FORWARD or BACKWARD
    looking: bool  # whether the node is inside a lookaround


class Program(NamedTuple):
    """Patterns over one alphabet, as backtracking.pxd reads them."""

    classes: NDArray[np.uint16]  # the class of each code point
    nodes: NDArray[np.int32]
    guards: NDArray[np.bool_]  # a row for each guard, a column for each class
    reach: int  # no lookaround reads more characters than this

    def can_match_within(self, root: int, chars: str) -> bool:
        """Whether the pattern might match in a text made of `chars`. Only False is certain."""
        present = [*np.unique(self.classes[unicode.to_codes(chars)]).tolist(), -1]
        passable = np.any(self.guards[:, present], axis=1).tolist()
        nodes = self.nodes.tolist()

        def can_accept(start: int) -> bool:
            seen, waiting = set(), [start]
            while waiting:
                number = waiting.pop()
                kind, then, other, _, guard, *_ = nodes[number]
                if number in seen or not passable[guard // self.guards.shape[1]]:
                    continue
                seen.add(number)
                if kind == NodeKind.ACCEPT:
                    return True
                if kind != NodeKind.LOOK or can_accept(other):
                    waiting += [then, other] if kind == NodeKind.FORK else [then]
            return False

        return can_accept(root)


class Compiler:
    """Compiles several patterns into one `Program`."""

    def __init__(self) -> None:
        self._nodes: list[Node] = []
        self._numbers: dict[Node, int] = {}
        self._sets: dict[Ranges, int] = {}
        self._loops: dict[tuple[int, int, bool], int] = {}
        self._ignore_case = False

    def add(self, pattern: str, flags: int = 0, *, step: int = FORWARD) -> int:
        """Compile `pattern`, and return its root: the number by which kernels know it.

        The pattern is read from its start, or with BACKWARD from its end.
        """
        parsed = _parser.parse(pattern, flags)
        if parsed.state.flags & ~_ALWAYS_FINE:
            raise NotImplementedError(f"patterns cannot have {re.RegexFlag(parsed.state.flags)}")
        self._ignore_case = bool(parsed.state.flags & re.IGNORECASE)
        return self._sequence(parsed, self._accept(step, looking=False))

    def program(self) -> Program:
        classes, members = _partition(list(self._sets))
        guards, guard_of = _distinct_rows(np.array(self._guards(members)))
        loop_of = {number: loop for loop, number in enumerate(self._loops.values())}
        rows = [
            (
                *(node.kind, node.next, node.other, node.step),
                guard * guards.shape[1],
                -1 if node.looking else loop_of.get(number, -1),
                node.looking or guards[guard, -1],
            )
            for number, (node, guard) in enumerate(zip(self._nodes, guard_of, strict=True))
        ]
        return Program(classes, np.array(rows, np.int32), guards, self._reach())

    def _reach(self) -> int:
        @cache
        def reach(number: int) -> int:
            kind, then, other, *_ = self._nodes[number]
            if number in self._loops.values():
                return _UNBOUNDED
            if kind == NodeKind.ACCEPT:
                return 0
            return 1 + reach(then) if kind == NodeKind.CHAR else max(reach(then), reach(other))

        looks = (node for node in self._nodes if node.kind in (NodeKind.LOOK, NodeKind.LOOK_NOT))
        return max((reach(node.other) for node in looks), default=0)

    def _guards(self, members: NDArray[np.bool_]) -> list[NDArray[np.bool_]]:
        @cache
        def guard(number: int) -> NDArray[np.bool_]:
            kind, then, other, step, _ = self._nodes[number]
            if kind == NodeKind.ACCEPT:
                return np.ones(members.shape[1], np.bool_)
            if kind == NodeKind.CHAR:
                return np.asarray(members[other])
            if kind == NodeKind.FORK:
                return guard(then) | guard(other)
            if kind == NodeKind.LOOK and self._nodes[other].step == step:
                return guard(then) & guard(other)
            return guard(then)

        return [guard(number) for number in range(len(self._nodes))]

    def _store(self, node: Node) -> int:
        if node not in self._numbers:
            self._numbers[node] = len(self._nodes)
            self._nodes.append(node)
        return self._numbers[node]

    def _accept(self, step: int, looking: bool) -> int:
        return self._store(Node(NodeKind.ACCEPT, 0, 0, step, looking))

    def _node(self, kind: NodeKind, then: int, other: int) -> int:
        return self._store(Node(kind, then, other, *self._nodes[then][3:]))

    # Each method below compiles one part of a pattern. It gets the node that follows that part as
    # `then`, and returns the part's first node.

    def _sequence(self, items: Iterable[Item], then: int) -> int:
        for item in list(items)[:: -self._nodes[then].step]:
            then = self._item(item, then)
        return then

    def _item(self, item: Item, then: int) -> int:
        operator, argument = item
        match str(operator):
            case "LITERAL" | "NOT_LITERAL" | "ANY" | "IN":
                frozen = tuple(argument) if isinstance(argument, list) else argument
                return self._item((_RANGES, _ranges((operator, frozen), self._ignore_case)), then)
            case "ranges":
                return self._node(
                    NodeKind.CHAR, then, self._sets.setdefault(argument, len(self._sets))
                )
            case "BRANCH":
                return self._choice([self._sequence(branch, then) for branch in argument[1]])
            case "SUBPATTERN" if not any(argument[1:3]):
                return self._sequence(argument[3], then)
            case "MAX_REPEAT" | "MIN_REPEAT" if argument[1] <= 1 or argument[2].getwidth()[0]:
                return self._repeat(*argument, then=then, greedy=operator is _constants.MAX_REPEAT)
            case "ASSERT" | "ASSERT_NOT":
                inside = self._sequence(argument[1], self._accept(argument[0], looking=True))
                kind = NodeKind.LOOK if operator is _constants.ASSERT else NodeKind.LOOK_NOT
                return self._node(kind, then, inside)
            case "AT" if anchor := _anchors().get(argument):
                return self._sequence(anchor, then)
        raise NotImplementedError(f"patterns cannot have {operator} {argument}")

    def _choice(self, options: Sequence[int]) -> int:
        """Join the options in a balanced tree, so that guards find the right one in a few steps."""
        if half := len(options) // 2:
            return self._node(
                NodeKind.FORK, self._choice(options[:half]), self._choice(options[half:])
            )
        return options[0]

    def _repeat(self, least: int, most: int, body: Any, *, then: int, greedy: bool) -> int:
        if most == _constants.MAXREPEAT:
            first = self._loop(body, then, greedy)
        else:
            first = then
            for _ in range(most - least):
                first = self._choice([self._sequence(body, first), then][:: 1 if greedy else -1])
        for _ in range(least):
            first = self._sequence(body, first)
        return first

    def _loop(self, body: Any, then: int, greedy: bool) -> int:
        # Equal loops are shared, because each costs the kernel a bit for every character.
        key = self._sequence(body, then), then, greedy
        if key not in self._loops:
            head = self._loops[key] = len(self._nodes)
            # A placeholder, from which the body takes its direction.
            self._nodes.append(self._nodes[then])
            first, second = [self._sequence(body, head), then][:: 1 if greedy else -1]
            self._nodes[head] = Node(NodeKind.FORK, first, second, *self._nodes[then][3:])
        return self._loops[key]


@cache
def _anchors() -> dict[Any, Iterable[Item]]:
    at_end = [_AT_EDGE], [(_constants.LITERAL, ord("\n")), _AT_EDGE]
    return {
        _constants.AT_BEGINNING: [(_constants.ASSERT, (BACKWARD, [_AT_EDGE]))],
        _constants.AT_END: [(_constants.ASSERT, (FORWARD, [(_constants.BRANCH, (None, at_end))]))],
        _constants.AT_BOUNDARY: _parser.parse(r"(?<=\w)(?!\w)|(?<!\w)(?=\w)"),
    }


@cache
def _ranges(item: Item, ignore_case: bool) -> Ranges:
    """The ranges of code points that an item matches, if it matches a single character."""
    operator, argument = item
    if ignore_case:
        # The flag affects only the characters that have a case. `re` itself is asked about those.
        taken = np.zeros(EDGE, np.bool_)
        for first, last in _ranges(item, False):
            taken[first : last + 1] = True
        taken[unicode.to_codes(_cased())] = False
        return _runs(taken | unicode.table(_alone(item, re.IGNORECASE).findall(_cased())))
    match str(operator):
        case "LITERAL":
            return ((argument, argument),)
        case "RANGE":
            return (argument,)
        case "CATEGORY":
            return _category(argument)
        case "ANY":
            return _complement(((ord("\n"), ord("\n")),))
        case "NOT_LITERAL":
            return _complement(((argument, argument),))
        case "IN" if argument[0][0] is _constants.NEGATE:
            return _complement(_ranges((operator, argument[1:]), False))
    return tuple(span for member in argument for span in _ranges(member, False))


def _category(category: Any) -> Ranges:
    everything = np.arange(EDGE, dtype="<u4").tobytes().decode("utf-32-le", "surrogatepass")
    escape = {
        members[0][1]: escape
        for escape, (operator, members) in _parser.CATEGORIES.items()
        if operator is _constants.IN
    }[category]
    return tuple((run.start(), run.end() - 1) for run in re.finditer(f"{escape}+", everything))


def _alone(item: Item, flags: int) -> Any:
    return _compiler.compile(_parser.SubPattern(_parser.State(), [item]), int(flags | re.UNICODE))


@cache
def _cased() -> str:
    return "".join(char for char in unicode.varied() if char.lower() != char.upper())


def _runs(taken: NDArray[np.bool_]) -> Ranges:
    changes = np.flatnonzero(np.diff(taken, prepend=False, append=False))
    return tuple(zip(changes[::2].tolist(), (changes[1::2] - 1).tolist(), strict=True))


def _complement(ranges: Ranges) -> Ranges:
    gaps, start = [], 0
    for first, last in [*sorted(ranges), (EDGE, EDGE)]:
        if start < first:
            gaps.append((start, first - 1))
        start = max(start, last + 1)
    return tuple(gaps)


def _partition(sets: Sequence[Ranges]) -> tuple[NDArray[np.uint16], NDArray[np.bool_]]:
    """The class of each code point, and for each set the classes in it. EDGE is the last class."""
    cuts = sorted({0, EDGE, EDGE + 1}.union(*({a, z + 1} for s in sets for a, z in s)))
    column = {cut: number for number, cut in enumerate(cuts)}
    inside = np.zeros((len(sets) + 1, len(cuts) - 1), np.bool_)
    for row, ranges in zip(inside, [((EDGE, EDGE),), *sets], strict=True):
        for first, last in ranges:
            row[column[first] : column[last + 1]] = True
    members, classes = _distinct_rows(inside.T)
    return np.repeat(classes.astype(np.uint16), np.diff(cuts))[:EDGE], members.T[1:]


def _distinct_rows(rows: NDArray[np.bool_]) -> tuple[NDArray[np.bool_], NDArray[np.intp]]:
    """np.unique with axis=0 and the inverse, but many times faster."""
    keys = np.packbits(rows, axis=1).copy(order="C")
    _, examples, inverse = np.unique(keys.view(f"V{keys.shape[1]}").ravel(), True, True)
    return np.ascontiguousarray(rows[examples]), inverse
