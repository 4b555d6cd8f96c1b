"""The plan of a method whose keys only propose pairs, each of which is then verified.

1. Each document of a bucket is paired with the first document of that bucket only. So a bucket of
   any size costs no more than its members.
2. The two documents of each distinct pair are compared. A pair that is similar enough is a match.
3. `components.py` decides from the matches which documents go.

A pair is `[later, earlier]` in the order of judging, followed by their ranks if there are ranks.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from _daskdedup.keys.rows import run_starts, sort_rows
from daskdedup.methods.core.components import OPEN, Judge, MatchRows, SecondDecision, members, rule
from daskdedup.methods.core.documents import Mask, Rows
from daskdedup.methods.core.joined import Joined
from daskdedup.methods.core.references import INDEXED, references_first
from daskdedup.methods.core.stages import Allocate, Blocks, KeyLayout, Stages, Stream, Values
from daskdedup.methods.core.usage import Usage

# Pairs are verified in groups of this many consecutive later documents. A document's features are
# sent once for each group that needs them, and not once for each pair. A group is held in memory,
# so each long document starts a new one.
GROUP = np.uint64(64)
# The similarity to a document of an index is an estimate, unless all their keys are equal.
HIGHEST_ESTIMATE = 0.999

Similarities = Callable[[Any, Any], NDArray[np.float64]]


@dataclass(frozen=True, kw_only=True)
class Verification:
    """The stages after sign for a method that verifies its pairs: find, verify and decide.

    The verdicts have the columns of `Members`, so `KeepsOne` can apply them.
    """

    usage: Usage
    layout: KeyLayout
    threshold: float  # the least similarity of a match, which must be above 0
    features: Values  # what is compared of each document
    similarities: Similarities  # gets the features of the later and of the earlier documents
    estimates: Similarities | None = None  # the same, where the earlier ones are from an index
    # Whether two documents that share every bucket are certain to be identical. Their features
    # are then not needed.
    identical_if_all_buckets: bool = False
    # For deciding components again, which needs features that are lists of uint64.
    make_judge: Callable[[Allocate], Judge] | None = None

    def plan(self, stages: Stages, keys: Stream) -> Stream:
        pairs = stages.find(keys, self)
        matches = verified = stages.join(
            "verify", pairs, self.features, self._request, self._verify
        )
        if self.usage.ranked:  # otherwise the partitions' order is the order of judging already
            matches = stages.shuffle("order", matches, 2, np.asarray)
        rulings = stages.decide("decide", matches, partial(rule, reopen=bool(self.make_judge)))
        if self.make_judge:
            second = SecondDecision(self.make_judge)
            rulings = stages.rejoin(
                "decide again", rulings, verified, second.request, second.combine
            )
        return stages.decide("cluster", rulings, partial(members, marked=self.usage.marked))

    def find(self, keys: Rows, known: Rows | None = None) -> Rows:
        """Return pairs of each document with the first one that has its key.

        With ranks, that is the one of least rank. A document is also paired with its reference in
        `known`, unless that is 0.
        """
        width = self.layout.key_columns
        firsts = run_starts(keys, width)
        shared = ~(firsts & np.roll(firsts, -1)) & (not self.usage.references_only)
        documents, starts = keys[shared, width:], np.flatnonzero(firsts[shared])
        sizes, order = np.diff(starts, append=len(documents)), documents[:, -1]
        best = order == np.minimum.reduceat(order, starts).repeat(sizes)
        pairs = [_pairs(documents, documents[best].repeat(sizes, axis=0))[~best]]
        if known is not None:
            rows = np.flatnonzero(known)
            pairs.append(_pairs(keys[rows, width:], known[rows, np.newaxis]))
        return np.concatenate(pairs)

    def find_frequent(self, keys: Blocks, known: Rows | None) -> Iterator[Rows]:
        width = self.layout.key_columns
        bests = (block[block[:, -1].argmin(), width:] for block in keys)
        best = np.array(min((each.tolist() for each in bests), key=lambda row: row[-1]), np.uint64)
        for block in keys:
            documents = block[:, width:]
            if not self.usage.references_only:
                yield _pairs(documents[documents[:, 0] != best[0]], best[np.newaxis])
            if known is not None and known[0]:
                yield _pairs(documents, known[:, np.newaxis])

    def _request(self, proposed: Blocks, long: Rows) -> Rows:
        """Return a join's requests `[document, address]` for both documents of each pair.

        Pairs of identical documents need none. `long` has the partition's long documents.
        """
        pairs, identical = self._distinct(proposed)
        pairs = pairs.compress(~identical, axis=0)
        return np.column_stack([pairs[:, :2].ravel(), _addresses(pairs, long).repeat(2)])

    def _verify(self, proposed: Blocks, joined: Iterator[Joined], long: Rows) -> Iterator[Rows]:
        """Yield the matches among a partition's `proposed` pairs.

        `joined` has the features, such as shingles, that `_request` asked for.
        """
        (pairs, identical), done = self._distinct(proposed), 0
        addresses = _addresses(pairs, long)
        for features in _whole_groups(joined):
            start, done = done, int(addresses.searchsorted(features.addresses[-1], "right"))
            yield self._matches(pairs[start:done], identical[start:done], features, long)
        if done < len(pairs):
            yield self._matches(pairs[done:], identical[done:], None, long)

    def _distinct(self, proposed: Blocks) -> tuple[Rows, Mask]:
        """Return a partition's distinct pairs in order, and a mask of those of identical texts."""
        pairs = [np.empty((0, 4 if self.usage.ranked else 2), np.uint64)]
        starts, total, last = [np.empty(0, np.intp)], 0, None
        for block in proposed:
            firsts = run_starts(block, block.shape[1])
            firsts[0] = (block[0] != last).any()
            pairs.append(block.compress(firsts, axis=0))
            starts.append(total + np.flatnonzero(firsts))
            total, last = total + len(block), block[-1]
        buckets = np.diff(np.concatenate([*starts, [total]]))  # how many proposed each pair
        identical = (buckets == self.layout.buckets) & self.identical_if_all_buckets
        return np.concatenate(pairs), identical

    def _matches(self, pairs: Rows, identical: Mask, features: Joined | None, long: Rows) -> Rows:
        """The `match_rows` of the pairs whose `features` are similar enough.

        The pairs that are marked as `identical` are not measured, and have a similarity of 1.
        """
        similarities, indexed = np.ones(len(pairs)), pairs[:, 1] >= INDEXED
        for measure, chosen in (self.similarities, ~indexed), (self.estimates, indexed):
            if len(rows := np.flatnonzero(chosen & ~identical)):
                assert measure and features
                similarities[rows] = measure(*map(features.of, pairs[rows, :2].T))
        similar = similarities >= self.threshold
        np.minimum(similarities, HIGHEST_ESTIMATE, out=similarities, where=indexed & ~identical)
        addresses = np.where(identical, OPEN, _addresses(pairs, long))
        return match_rows(pairs[similar], similarities[similar], addresses[similar])


def match_rows(pairs: Rows, similarities: NDArray[np.float64], addresses: Rows) -> Rows:
    """The sorted `MatchRows` of `pairs`."""
    ranks = pairs[:, -2], references_first(pairs[:, -1])
    rows = MatchRows(*ranks, pairs[:, 0], pairs[:, 1], similarities.view(np.uint64), addresses)
    return sort_rows(np.column_stack(rows))


def _addresses(pairs: Rows, long: Rows) -> Rows:
    """Where each pair's features are brought: the first number in its later document's group."""
    last_long = np.append(np.uint64(0), long)[long.searchsorted(pairs[:, 0], "right")]
    return np.maximum(pairs[:, 0] // GROUP * GROUP, last_long)


def _pairs(later: Rows, earlier: Rows) -> Rows:
    """Make rows `[later, earlier]`, followed by both ranks if the documents have ranks.

    The arguments have rows `[document]` or `[document, rank]`. A reference's rank is its number.
    """
    pairs = np.empty((len(later), 2 * later.shape[1]), np.uint64)
    pairs[:, ::2], pairs[:, 1::2] = later, earlier
    return pairs


def _whole_groups(joined: Iterator[Joined]) -> Iterator[Joined]:
    """Yield the answers in `joined` again, in blocks that never split those of one address."""
    held = None
    for block in joined:
        if held:
            if complete := held.addresses.searchsorted(block.addresses[0]):
                yield held[:complete]
            block = held[complete:] + block
        held = block
    if held:
        yield held
