"""Compiles a small pattern of `re` into a table that takes one step for each character.

It starts from the graph that `backtracking` makes. A state is the list of the nodes from which a
match is still possible, in the order in which `re` would try them. So the table finds the same
match as `re`, provided that each lookahead reads only one character.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from daskdedup.text.languages.patterns.backtracking import Compiler, NodeKind

State = tuple[int, ...]


class Automaton(NamedTuple):
    """The tables that automaton.pxd reads. A match begins in state 1, and state 0 is failure."""

    # The class of each code point. The last class stands for the end of the text.
    classes: NDArray[np.uint16]
    # By state and class: twice the offset of the next state's row, plus 1 if a match ends before
    # the character.
    steps: NDArray[np.int32]


@cache
def compile_pattern(pattern: str) -> Automaton:
    """The automaton of `pattern`. Unlike in `re`, `$` does not match before a final newline."""
    compiler = Compiler()
    root = compiler.add(pattern)
    program = compiler.program()
    nodes, guards = program.nodes.tolist(), program.guards.ravel().tolist()
    width = program.guards.shape[1]

    @cache
    def reached(number: int, symbol: int) -> State:
        """The nodes reached from node `number` that consume `symbol`, or accept before it."""
        kind, then, other, _, guard, *_ = nodes[number]
        if not guards[guard + symbol]:
            return ()
        if kind == NodeKind.FORK:
            return reached(then, symbol) + reached(other, symbol)
        if kind in (NodeKind.LOOK, NodeKind.LOOK_NOT):
            return reached(then, symbol) if sees(other, symbol) == (kind == NodeKind.LOOK) else ()
        return (number,)

    def sees(number: int, symbol: int) -> bool:
        return any(nodes[nodes[each][1]][0] == NodeKind.ACCEPT for each in reached(number, symbol))

    def step(state: State, symbol: int) -> tuple[State, bool]:
        alive: dict[int, None] = {}
        for number in (each for start in state for each in reached(start, symbol)):
            if nodes[number][0] == NodeKind.ACCEPT:
                return tuple(alive), True
            alive[nodes[number][1]] = None
        return tuple(alive), False

    states: list[State] = [(), (root,)]
    numbers = {state: i for i, state in enumerate(states)}
    steps = []
    for state in states:  # the list grows as new states are found
        for symbol in range(width):
            following, accepts = step(state, symbol)
            if numbers.setdefault(following, len(states)) == len(states):
                states.append(following)
            steps.append(2 * width * numbers[following] + accepts)
    return Automaton(program.classes, np.array(steps, np.int32).reshape(-1, width))
