"""The table in which the runs of a document's tokens are looked up, to find benchmark items."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from _daskdedup.items.build import index_runs, make_filter, make_index
from _daskdedup.items.evidence import find_items
from _daskdedup.items.parts import find_parts
from _daskdedup.items.tokens import measure
from _daskdedup.keys.rows import run_starts
from daskdedup.methods.core.documents import Mask, Rows
from daskdedup.methods.core.lists import Ragged
from daskdedup.methods.decontaminate.items import Items
from daskdedup.methods.decontaminate.rule import (
    BOILERPLATE_DISCOUNT,
    MANY_ROWS,
    MOST_ROWS,
    MOST_SHARING,
    Rule,
)
from daskdedup.methods.decontaminate.tokens import Counts, Turns, Weights

HashIndex = tuple[Rows, NDArray[np.uint32]]  # from hashes to numbers


class Analysis(NamedTuple):
    """What each part counts. A part's own tokens are those in a run that is no boilerplate."""

    own: Weights  # if it is present: the weight of its own tokens
    if_whole: Weights  # if it appears whole. Both are 0 for stock
    runs: HashIndex  # from each run that is no boilerplate to its first place in each part
    repeats: NDArray[np.uint32]  # for each place, the next in its part with the same run

    @classmethod
    def of(cls, items: Items, rule: Rule) -> Self:
        tokens, n = items.tokens, rule.n_grams
        is_part, has_runs = items.rows > 0, tokens.sizes >= n
        sought = is_part & (has_runs if rule.any_run else ~_in_many_rows(items))
        columns = tokens.starts[items.columns]
        runs, repeats, own = index_runs(
            *tokens, columns, is_part, sought, n, MOST_SHARING, rule.count_boilerplate
        )
        own = np.where(has_runs, own, items.weights * sought)
        if_whole = (own + (items.weights - own) // BOILERPLATE_DISCOUNT) * sought
        analysis = cls(own, if_whole, runs, repeats)
        all_boilerplate = sought & (own == 0)
        if all_boilerplate.any() and not rule.any_run:
            without_runs = analysis._replace(runs=make_index(np.zeros(0, np.uint64)))
            table = PartTable.of(items, without_runs, all_boilerplate, n)
            if_whole[_in_other_parts(items, table, rule)] = 0
        return analysis

    def too_short(self, items: Items, rule: Rule) -> Mask:
        """Whether each item counts too little to be found, even if all of it is there."""
        (parts, starts), needed = items.parts, rule.needed
        weights = self.if_whole[parts]
        totals = np.diff(np.r_[0, weights.cumsum()][starts])
        questions = np.maximum.reduceat(np.r_[weights * items.is_question, 0], starts)[:-1]
        questions *= totals > 0  # reduceat gives an item without parts the next one's
        least = np.where(questions > 0, needed.whole_question, needed.with_question)
        short: Mask = (totals < np.maximum(least, 1)) & (questions < max(needed.in_short_turn, 1))
        return short

    def without_runs(self, items: Items, rule: Rule) -> Mask:
        """Whether each item has no part that counts and is long enough for a run."""
        parts, starts = items.parts
        has_runs = (self.if_whole > 0) & (items.tokens.sizes >= rule.n_grams)
        return np.asarray(np.diff(np.r_[0, has_runs[parts].cumsum()][starts]) == 0)


class PartTable(NamedTuple):
    """What the kernel `find_parts` searches. It takes about 22 bytes for each token.

    Parts are found by their runs. Some are also sought whole, by their first run and then by the
    hash of all their tokens.
    """

    tokens: Ragged  # as in `Items`
    hashes: Rows
    longest: int  # the most tokens in any part
    own: Weights  # as in `Analysis`
    if_whole: Weights
    runs: HashIndex
    repeats: NDArray[np.uint32]
    openings: HashIndex  # from the first run of the parts that are sought whole to their lengths
    wholes: HashIndex  # from the hashes of those parts to their numbers
    filter: Rows  # rules out most hashes that are in neither `runs` nor `openings`

    @classmethod
    def of(cls, items: Items, analysis: Analysis, sought_whole: Mask, n_grams: int) -> Self:
        tokens = items.tokens
        opened = sought_whole & (tokens.sizes >= n_grams)
        openings = _index(measure(*tokens, n_grams)[0][opened], tokens.sizes[opened])
        wholes = _index(items.hashes[sought_whole], np.flatnonzero(sought_whole))
        longest, filter = int(tokens.sizes.max(initial=0)), make_filter(analysis.runs, openings)
        return cls(tokens, items.hashes, longest, *analysis, openings, wholes, filter)


class ItemTable(NamedTuple):
    """The table of all parts, and which items they belong to."""

    parts: PartTable
    parts_of_items: Ragged
    is_question: Mask  # for each entry of `parts_of_items`
    items_of_parts: Ragged  # at most MOST_ROWS for each
    too_short: Counts  # the items that count too little ever to be found
    only_whole: Counts  # the others that are found only where a part is a whole turn

    @classmethod
    def of(cls, items: Items, rule: Rule) -> Self:
        holders = items.holders(MOST_ROWS)  # first, as it needs much memory for a while
        analysis = Analysis.of(items, rule)
        short = analysis.too_short(items, rule)
        too_short = np.flatnonzero(short)
        only_whole = np.flatnonzero(analysis.without_runs(items, rule) & ~short)
        # A part with enough own words flags a document by its runs, so it is not also sought whole.
        needs_more = analysis.own < max(rule.needed.without_question, 1)
        whole = (analysis.if_whole > 0) & (needs_more | (items.tokens.sizes < rule.n_grams))
        parts = PartTable.of(items, analysis, whole, rule.n_grams)
        return cls(parts, items.parts, items.is_question, holders, too_short, only_whole)

    def find(self, documents: Turns, rule: Rule) -> Counts:
        """Return a row for each item that a document holds.

        A row is `[document's position, item, item's weight found, item's weight that counts, start,
        stop]`. The last two give the place in the document, in tokens.
        """
        return find_items(self, rule, find_parts(self.parts, rule, *documents), *documents)


def _in_other_parts(items: Items, table: PartTable, rule: Rule) -> Mask:
    """A mask of the texts in `table` that are stock, as they lie whole in others of the column."""
    count = len(items.hashes)
    copies = find_parts(table, rule, *items.tokens, np.arange(count + 1))
    holder, part = copies[run_starts(copies.view(np.uint64), 2), :2].T
    columns = items.columns.searchsorted([holder, part], "right")
    counts = (columns[0] == columns[1]) & (items.rows[holder] > 0)
    return np.bincount(part[counts], minlength=count) > MOST_SHARING  # each holds itself


def _in_many_rows(items: Items) -> Mask:
    """Whether so many rows have each text that it is stock, such as an instruction."""
    rows, of_all = items.rows, items.column_rows.repeat(np.diff(items.columns))
    return (rows > MOST_ROWS) | ((rows > MANY_ROWS) & (2 * rows > of_all))


def _index(hashes: Rows, numbers: Counts) -> HashIndex:
    """An index from each of `hashes`, which it overwrites, to its number."""
    entries = hashes
    entries &= np.uint64(0xFFFFFFFF00000000)
    entries |= numbers.view(np.uint64)
    entries.sort()  # np.unique would use a hash table, which is fifty times as slow
    return make_index(entries[run_starts(entries[:, np.newaxis], 1)])
