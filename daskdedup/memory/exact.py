"""Exact deduplication in memory."""

from threading import Lock
from typing import Any

import numpy as np

from _daskdedup.keys.rows import sort_rows
from _daskdedup.keys.sorted_keys import look_up, merge
from daskdedup.keywords import keywords
from daskdedup.memory.accumulator import clustered
from daskdedup.memory.containers import Texts, container_of
from daskdedup.memory.options import Arguments, thread_count
from daskdedup.methods.core.documents import Rows
from daskdedup.methods.core.references import unnamed
from daskdedup.methods.exact import Exact
from daskdedup.wording import number


class ExactDedup:
    """Decides as datatrove does: keeps the first copy of each text, across any batches.

    It holds 16 bytes for each distinct text.
    """

    @keywords(meanings=Arguments)
    def __init__(self, *, normalize: Any = False) -> None:
        self._algorithm = Exact.compatible(normalize=normalize).algorithm
        self._lock = Lock()
        # Sorted tables of the hashes seen, each more than twice as long as the next.
        self._tables: list[Rows] = []

    def __len__(self) -> int:
        """The number of distinct texts seen."""
        return sum(map(len, self._tables))

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {number(len(self), 'distinct text')}>"

    def reset(self) -> None:
        """Forget every text."""
        with self._lock:
            self._tables = []

    @keywords(meanings=Arguments)
    def add(self, texts: Texts, *, threads: int | None = None) -> Any:
        """Add a batch, and return its keep mask: True for each text not seen before.

        Later batches do not change that mask.
        """
        batch, width = (
            container_of(texts, thread_count(threads)),
            self._algorithm.layout.key_columns,
        )
        keys = sort_rows(np.concatenate(batch.map(self._algorithm.sign), axis=1)[0])
        with self._lock:
            seen = np.zeros(len(keys), np.bool_)
            for table in self._tables:
                seen |= look_up(table, keys, width) >= 0
            verdicts = sort_rows(self._algorithm.find(keys, unnamed(seen)))
            keep = clustered(len(batch), verdicts).keep
            self._remember(np.ascontiguousarray(keys[keep[keys[:, width]], :width]))
        return batch.mask(keep)

    def _remember(self, new: Rows) -> None:
        tables = self._tables.copy()
        while tables and len(tables[-1]) <= 2 * len(new):
            new = merge(tables.pop(), new)
        self._tables = [*tables, new]


@keywords(meanings=Arguments)
def exact_dedup(texts: Texts, *, normalize: Any = False, threads: int | None = None) -> Any:
    """Decide as datatrove does: return a keep mask that is True for each text's first copy.

    `normalize` is False, True or a TextNormConfig. Unless it is False, texts are compared after
    `simplify_text`.
    """
    return ExactDedup(normalize=normalize).add(texts, threads=threads)
