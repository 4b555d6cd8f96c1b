"""Sends each document to the cells near it, and finds the matches within each cell."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, groupby, pairwise
from math import sqrt
from operator import itemgetter

import numpy as np
from numpy.typing import NDArray

from _daskdedup.keys.rows import run_starts
from _daskdedup.vectors.matches import find_matches
from _daskdedup.vectors.units import COARSE_LENGTH, coarse
from daskdedup.methods.core.blas import one_blas_thread
from daskdedup.methods.core.components import OPEN, MatchRows
from daskdedup.methods.core.documents import Rows
from daskdedup.methods.core.lists import Lists
from daskdedup.methods.core.references import REFERENCE, references_first
from daskdedup.methods.core.stages import Stages, Stream
from daskdedup.methods.core.survivors import SCATTER
from daskdedup.methods.core.verification import match_rows
from daskdedup.methods.semantic.cells import Cells, sample_size
from daskdedup.methods.semantic.rows import DOCUMENT, GROUP, VectorRows

ROWS_AT_ONCE = 128  # in one matrix product
# A document is compared only with the latest vectors of its cell, up to this many numbers in all.
WINDOW_NUMBERS = 2**25

Positions = NDArray[np.int64]


@dataclass(frozen=True, kw_only=True)
class CellSearch:
    """The stages from key rows to matches."""

    rows: VectorRows
    threshold: float
    probes: int
    most_shared_words: float
    references_only: bool

    def plan(self, stages: Stages, keys: Stream) -> Stream:
        """Return the sorted and distinct `MatchRows`."""
        cells = stages.sample("train", keys, sample_size, self._train)
        matches = stages.regroup("search", keys, cells.bind(self._assign), self._search)
        return stages.shuffle("order", matches, 2, _distinct)

    def _train(self, sample: Rows, total: int) -> Cells:
        vectors = self.rows.vectors(sample) if len(sample) else np.empty((0, 0), np.int16)
        with one_blas_thread():
            return Cells.train(vectors, total, self.threshold)

    def _assign(self, cells: Cells, rows: Rows) -> Lists:
        """Each key row once for each of its cells.

        The keys are a hash of the cell and the group, and the place in the order of judging.
        """
        with one_blas_thread():
            places, near = cells.nearest(self.rows.vectors(rows), self.probes)
        keys = near.view(np.uint64) * np.uint64(SCATTER) + rows[places, GROUP]
        order = references_first(self.rows.ranks(rows))[places]
        return Lists.of_matrix(rows)[places].with_keys(keys, order)

    def _search(self, blocks: Iterable[Lists]) -> Iterator[Rows]:
        yield np.empty((0, len(MatchRows._fields)), np.uint64)
        with one_blas_thread():
            for _, pieces in groupby(_pieces(blocks), itemgetter(0)):
                yield from self._search_cell(map(itemgetter(1), pieces))

    def _search_cell(self, pieces: Iterator[Rows]) -> Iterator[Rows]:
        """Yield the matches among the rows of one cell, which come in the order of judging.

        It holds the rows with which later ones are to be compared, their coarse vectors, and the
        states that `find_matches` has given them.
        """
        first = next(pieces)
        rows, points, states = (
            first[:0],
            coarse(self.rows.vectors(first[:0])),
            np.zeros(0, np.uint8),
        )
        dimensions, window = points.shape[1], WINDOW_NUMBERS // points.shape[1]
        # A product is the mean of the parts' cosines, which is no less than the least of them.
        # Rounding moves each number of a coarse vector by at most a half.
        least_product = (self.threshold * COARSE_LENGTH - sqrt(dimensions) - 1) * COARSE_LENGTH
        for piece in chain([first], pieces):
            rows, new = np.concatenate([rows, piece]), coarse(self.rows.vectors(piece))
            points = np.concatenate([points, new])
            states = np.append(states, np.zeros(len(piece), np.uint8))
            later, earlier, cosines = find_matches(
                new @ points.T,
                self.rows.vectors(rows),
                self.rows.guards(rows),
                states,
                least_product,
                self.threshold,
                self.most_shared_words,
                window,
            )
            if len(later):
                yield self._match_rows(rows, later, earlier, cosines)
            if self.references_only:
                states *= rows[:, DOCUMENT] >= REFERENCE
            if len(held := np.flatnonzero(states)[-window:]) < len(rows):
                rows, points, states = rows[held], points[held], states[held]

    def _match_rows(
        self, rows: Rows, later: Positions, earlier: Positions, cosines: NDArray[np.float64]
    ) -> Rows:
        """The `MatchRows` of those pairs of `rows` that can remove their later document."""
        documents, ranks = rows[:, DOCUMENT], self.rows.ranks(rows)
        pairs = np.column_stack(
            [documents[later], documents[earlier], ranks[later], ranks[earlier]]
        )
        wanted = pairs[:, 0] < REFERENCE
        if self.references_only:
            wanted &= pairs[:, 1] >= REFERENCE
        return match_rows(pairs[wanted], cosines[wanted], np.full(wanted.sum(), OPEN))


def _pieces(blocks: Iterable[Lists]) -> Iterator[tuple[int, Rows]]:
    """Yield `(key, key rows)` in order, with at most `ROWS_AT_ONCE` rows, all of that one key.

    A row that is alone with its key is left out, unless the key may go on in another block.
    """
    for block in blocks:
        keys, rows = block.keys[:, 0], block.to_matrix()
        bounds = np.append(np.flatnonzero(run_starts(block.keys, 1)), len(block))
        for start, stop in pairwise(bounds.tolist()):
            if stop - start > 1 or start == 0 or stop == len(block):
                for at in range(start, stop, ROWS_AT_ONCE):
                    yield int(keys[start]), rows[at : min(at + ROWS_AT_ONCE, stop)]


def _distinct(matches: Rows) -> Rows:
    """Each of the sorted `matches` once. Two documents match in every cell that they share."""
    return matches[run_starts(matches, 2)]
