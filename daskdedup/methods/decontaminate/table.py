"""The table in which the runs of a document's words are looked up, to find benchmark items."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from _daskdedup.items.build import Use, classify, count_words, digest_each, make_filter, make_index
from _daskdedup.items.search import find_items
from daskdedup.methods.core.documents import Mask, Rows
from daskdedup.methods.core.lists import Ragged

MOST_SHARING = 2  # a run that more items of one benchmark have is boilerplate
# An item of at most this many words must appear whole, since a part of it could match by chance.
LONGEST_WHOLE = 12
STRETCH = 3  # the words that count as found must lie within this many times the item's length

Counts = NDArray[np.int64]
HashIndex = tuple[Rows, Rows, NDArray[np.uint32]]


class Rule(NamedTuple):
    """The options that decide whether a document holds an item."""

    n_grams: int
    min_overlap: float
    count_boilerplate: bool


class Analysis(NamedTuple):
    """For each item, whether it must appear whole, or by which runs of words it is found."""

    originals: NDArray[np.intp]  # the first item of its benchmark with the same runs
    whole: Mask  # the items that must appear whole
    sizes: Counts  # the words of each item that count
    wanted: Mask  # the runs by which the other items are found
    repeats: NDArray[np.uint32]  # for each run, the next of its item with the same hash

    @classmethod
    def of(cls, runs: Ragged, benchmarks: Counts, rule: Rule) -> Self:
        """Analyse the items whose hashed runs of `n_grams` words are the lists in `runs`.

        `benchmarks` has the number of each benchmark's first item, followed by the count of all
        items.
        """
        counts, originals = runs.sizes, _originals(digest_each(*runs), benchmarks)
        sought = (originals == np.arange(len(counts))) & (counts > 0)
        uses, repeats = classify(
            make_index(runs.values, sought.repeat(counts)),
            runs.starts,
            runs.starts[benchmarks],
            MOST_SHARING,
            rule.count_boilerplate,
        )
        sizes = count_words(uses, runs.starts, rule.n_grams)
        whole = sought & (sizes <= (LONGEST_WHOLE if rule.min_overlap else 0))
        wanted = (uses <= Use.FIRST) & (sought & ~whole).repeat(counts)
        return cls(originals, whole, sizes, wanted, repeats)


class ItemTable(NamedTuple):
    """Hash tables of the items' runs of words, which the kernel `find_items` searches.

    They take about 22 bytes for each word of the items.
    """

    filter: Rows  # rules out most hashes that are in neither `runs` nor `openings`
    runs: HashIndex  # of the items that may appear in part
    openings: HashIndex  # the first runs of the whole items, once for each length
    lengths: Counts  # for each opening, the runs in its item. They ascend among equal hashes
    wholes: HashIndex  # a hash of all the runs of each item
    starts: Counts  # the position of each item's first run
    sizes: Counts  # as in `Analysis`
    repeats: NDArray[np.uint32]  # as in `Analysis`
    longest: int  # the most runs that any item has

    @classmethod
    def of(cls, runs: Ragged, analysis: Analysis, rule: Rule) -> Self:
        counts, whole = runs.sizes, analysis.whole
        firsts = runs.values[runs.starts[:-1][whole]].view(np.int64)
        firsts, lengths = np.unique([firsts, counts[whole]], axis=1).copy()
        openings = make_index(firsts.view(np.uint64), np.ones(len(firsts), np.bool_))
        index = make_index(runs.values, analysis.wanted)
        return cls(
            filter=make_filter(index, openings),
            runs=index,
            openings=openings,
            lengths=lengths,
            wholes=make_index(digest_each(*runs), whole),
            starts=runs.starts,
            sizes=np.where(whole, counts + rule.n_grams - 1, analysis.sizes),
            repeats=analysis.repeats,
            longest=int(counts.max(initial=0)),
        )

    @classmethod
    def of_wholes(cls, runs: Ragged, rule: Rule) -> Self:
        """A table in which every item must appear whole. `runs` has each item's hashed n-grams."""
        counts, none = runs.sizes, np.zeros(len(runs.values), np.uint32)
        return cls.of(
            runs, Analysis(np.arange(len(counts)), counts > 0, counts, none > 0, none), rule
        )

    def find(self, documents: Ragged, rule: Rule) -> Rows:
        """Return a row for each item that a document holds, given each document's hashed n-grams.

        A row is `[document's position, item, item's words found, item's words that count, start,
        stop]`. The last two give the place in the document, in words.
        """
        return find_items(self, *documents, rule.n_grams, STRETCH, rule.min_overlap)


def _originals(digests: Rows, benchmarks: Counts) -> NDArray[np.intp]:
    owners = np.arange(len(benchmarks) - 1, dtype=np.uint64).repeat(np.diff(benchmarks))
    _, firsts, copies = np.unique(digests + owners, return_index=True, return_inverse=True)
    return firsts[copies]
