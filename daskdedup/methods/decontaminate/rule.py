"""The numbers in the rule that docs/decontamination.md states. Weights are in parts of a `WORD`."""

from typing import NamedTuple

from _daskdedup.items.tokens import WORD

MOST_SHARING = 2  # a run that more texts of one column have is boilerplate
BOILERPLATE_DISCOUNT = 3  # in a part that appears whole, so many words of boilerplate count as one
# A text is stock in over MOST_ROWS rows, or in over MANY_ROWS that are most of the benchmark. Rows
# are counted, and not distinct items, so that naming a further column changes nothing for this one.
MANY_ROWS, MOST_ROWS = 20, 100


class Needed(NamedTuple):
    """The weight that the present parts of an item must have together."""

    without_question: int = 30 * WORD
    with_question: int = 13 * WORD
    whole_question: int = 6 * WORD
    in_short_turn: int = 4 * WORD  # if a whole question has that much by itself


class Rule(NamedTuple):
    """All that decides whether a document holds an item. The first three are options."""

    n_grams: int
    min_overlap: float
    count_boilerplate: bool
    stretch: int = 3  # the runs of a part must lie within this many times its length
    in_a_row: int = 30 * WORD  # a part is present with so much of it, however long it is
    near: int = 100  # the most tokens between two parts that count together
    short_turn: int = 100 * WORD

    @property
    def any_run(self) -> bool:
        """Whether one run of an item is enough, as in datatrove. Then no text is stock."""
        return not self.min_overlap

    @property
    def needed(self) -> Needed:
        return Needed(0, 0, 0, 0) if self.any_run else Needed()
