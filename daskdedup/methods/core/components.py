"""Decides from verified matches which documents go, one connected component at a time.

1. One task goes through all matches in order. A document goes if one of its matches has stayed, so
   matches never chain. The same task finds the connected components of the matches.
2. A document has only been compared with the first of each bucket. So if two or more documents of a
   component would stay, they may still be alike. Such a component is decided again, in one task.
3. One task numbers the clusters.

The steps pass `Rulings` to one another.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from _daskdedup.clusters.forest import Forest
from _daskdedup.keys.rows import run_starts, sort_rows
from daskdedup.methods.core.documents import Mask, Rows, is_among
from daskdedup.methods.core.joined import Joined
from daskdedup.methods.core.lists import Lists
from daskdedup.methods.core.references import REFERENCE, references_first
from daskdedup.methods.core.stages import Allocate, Blocks
from daskdedup.methods.core.survivors import Members

DOCUMENTS_AT_ONCE = 2**19
OPEN = np.uint64(2**64 - 1)  # in place of a match, for a document that is to be judged again


class MatchRows(NamedTuple):
    """The columns of verified matches. Sorted, they are in the order of judging."""

    rank: Rows  # of the later document. Without ranks, a document's number serves as one
    earlier_rank: Rows  # as `references_first` gives it
    later: Rows
    earlier: Rows
    similarity: Rows  # the bits of a float64, which sort as positive floats do
    address: Rows  # to which the join brought both documents' features, or OPEN if it did not


class Rulings(NamedTuple):
    """The columns of rows that each say what becomes of one document of a component."""

    component: Rows  # the number of its first document
    rank: Rows
    document: Rows
    match: Rows  # the document itself if it stays, or OPEN
    value: Rows  # the similarity's bits, or for OPEN the address at which the features lie


class Judge(Protocol):
    """Judges the documents of some components in order, and remembers those that stay."""

    def __call__(self, rows: Rows, features: Lists) -> tuple[Rows, NDArray[np.float64]]:
        """For each of `rows`, which are `[component, document]`, its match and their similarity.

        A document that stays is its own match.
        """


def rule(matches: Blocks, allocate: Allocate, reopen: bool) -> Iterator[Rows]:
    """The `Rulings` on all documents that are in `matches`, which are sorted `MatchRows`.

    With `reopen`, those in a component of which two or more would stay are left OPEN.
    """
    chosen, removed = _attach(matches, allocate)
    forest = Forest((block[:, 2:4] for block in matches), allocate)
    for block in matches:
        forest.join(block[:, 2:4])
    for documents in forest.documents(DOCUMENTS_AT_ONCE):
        forest.number(documents, first_survives=True)

    def staying() -> Iterator[Members]:
        for documents, bits in zip(forest.documents(DOCUMENTS_AT_ONCE), removed, strict=True):
            stays = ~_unpacked(bits, len(documents)) & (documents < REFERENCE)
            yield Members(*forest.members(documents[stays]).T)

    stay = allocate((forest.numbered,), np.uint8)  # how many of each component, up to 2
    stay.fill(0)
    for each in staying() if reopen else ():
        components, counts = np.unique(each.cluster_id, return_counts=True)
        stay[components] = np.minimum(stay[components] + counts, 2)
    for each in staying():
        zeros = np.zeros_like(each.document)
        rulings = Rulings(each.survivor, zeros, each.document, each.document, zeros)
        yield np.column_stack(rulings)[stay[each.cluster_id] < 2]
    for block, bits in zip(matches, chosen, strict=True):
        found = Members(*forest.members(block[:, 2]).T)
        reopened = stay[found.cluster_id] == 2
        yield from _rulings(block, found.survivor, reopened, _unpacked(bits, len(block)))


def _attach(
    matches: Blocks, allocate: Allocate
) -> tuple[list[NDArray[np.uint8]], list[NDArray[np.uint8]]]:
    """Give each document to its most similar match that has stayed.

    Returns packed bits: for each block of `matches`, which were chosen, and for each block of
    `Forest.documents`, which go.
    """
    forest = Forest((block[:, 2:4] for block in matches), allocate)
    for block in matches:
        forest.attach(block[:, 2:])
    chosen = [np.packbits(forest.attached(block[:, 2:])) for block in matches]
    documents = forest.documents(DOCUMENTS_AT_ONCE)
    return chosen, [np.packbits(forest.are_attached(each)) for each in documents]


def _unpacked(bits: NDArray[np.uint8], count: int) -> Mask:
    return np.unpackbits(bits, count=count).view(np.bool_)


def _rulings(block: Rows, components: Rows, reopened: Mask, chosen: Mask) -> Iterator[Rows]:
    """The `Rulings` that some `MatchRows` lead to. The other arguments have a value for each."""
    match = MatchRows(*block.T)
    # Two kinds of match hold however a component is decided, since their earlier document stays: a
    # reference, and an identical text that is the first in all its buckets.
    holds = (match.earlier >= REFERENCE) | (match.address == OPEN)
    removals = Rulings(components, match.rank, match.later, match.earlier, match.similarity)
    yield np.column_stack(removals)[np.where(reopened, holds, chosen)]
    if (rows := reopened & ~holds).any():
        match, opened = MatchRows(*block[rows].T), np.full(rows.sum(), OPEN)
        ends = (match.rank, match.later), (references_first(match.earlier_rank), match.earlier)
        both = (Rulings(components[rows], *end, opened, match.address) for end in ends)
        rulings = sort_rows(np.concatenate(list(map(np.column_stack, both))))
        yield rulings[run_starts(rulings, 3)]


@dataclass(frozen=True)
class SecondDecision:
    """The two functions of the join that brings each component's features to one task."""

    make_judge: Callable[[Allocate], Judge]

    def request(self, rulings: Blocks) -> Rows:
        """A row `[address, document, component, rank]` for each document to judge again."""
        return _open_rulings(rulings)[:, [4, 2, 0, 1]]

    def combine(
        self, rulings: Blocks, joined: Iterator[Joined], allocate: Allocate
    ) -> Iterator[Rows]:
        """The `rulings` that are settled, and then a new one for each that was OPEN."""
        yield from (block[Rulings(*block.T).match != OPEN] for block in rulings)
        opened, judge = _open_rulings(rulings), self.make_judge(allocate)
        for features in joined:
            rows, opened = opened[: len(features)].copy(), opened[len(features) :]
            assert isinstance(features.values, Lists)
            matches, similarities = judge(rows[:, [0, 2]], features.values)
            rows[:, 3], rows[:, 4] = matches, similarities.view(np.uint64)
            yield rows


def _open_rulings(rulings: Blocks) -> Rows:
    """Of sorted rulings, the first on each document that has none but OPEN ones."""
    parts, last = [np.empty((0, len(Rulings._fields)), np.uint64)], None
    for block in rulings:
        firsts = run_starts(block, 3)
        firsts[0] = (block[0, :3] != last).any()
        parts.append(block[firsts & (Rulings(*block.T).match == OPEN)])
        last = block[-1, :3]
    return np.concatenate(parts)


def members(rulings: Blocks, allocate: Allocate, marked: bool) -> Iterator[Rows]:
    """The verdicts, as `Members`, from all settled `rulings`.

    A document that stays alone gets a verdict only if it is `marked` with its component.
    """

    def of(stay: bool) -> Iterator[Rows]:
        return (block[(block[:, 2] == block[:, 3]) == stay] for block in rulings)

    forest = Forest((block[:, 2:4] for block in rulings), allocate)
    for block in of(stay=False):
        forest.attach(block[:, 2:])
    for documents in forest.documents(DOCUMENTS_AT_ONCE):
        forest.number(documents, first_survives=False)

    # Each block is handled in a call, so that its arrays are freed before the next block is read.
    def removals(block: Rows) -> Members:
        ruling = Rulings(*block[forest.attached(block[:, 2:])].T)
        found = Members(*forest.members(ruling.document).T)
        return found._replace(similarity=ruling.value, component=ruling.component)

    def lower_least(removed: Members) -> None:
        np.minimum.at(least, removed.cluster_id, removed.similarity)

    def with_least(removed: Members) -> Rows:
        return removed._replace(least=least[removed.cluster_id]).stacked()

    def survivors(block: Rows) -> Iterator[Rows]:
        ruling = Rulings(*block.T)
        found = Members(*forest.members(ruling.document).T)
        alone = ~is_among(ruling.document, np.sort(found.document))
        lowest, component = least[found.cluster_id], ruling.component[~alone]
        yield found._replace(similarity=lowest, least=lowest, component=component).stacked()
        if marked:
            yield Members.alone(ruling.document[alone], ruling.component[alone]).stacked()

    least = allocate((forest.numbered,), np.uint64)
    least.fill(~np.uint64(0))
    for block in of(stay=False):
        lower_least(removals(block))
    yield np.empty((0, len(Members._fields)), np.uint64)
    for block in of(stay=False):
        yield with_least(removals(block))
    for block in of(stay=True):
        yield from survivors(block)
