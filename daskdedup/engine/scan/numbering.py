"""Translates documents' numbers into files and rows.

A number is `partition << ROW_BITS | row as read`, so earlier partitions need not be counted.
"""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from daskdedup.methods.core.documents import Rows
from daskdedup.methods.core.references import REFERENCE


class Segment(NamedTuple):
    """Consecutive rows of a partition that come from one file."""

    path: str  # "" if the rows come from a frame
    input: str  # as the user named it
    first: int  # the number of the first document
    rows: int
    split: str = ""  # as in `Origin`


class Numbering:
    """A map from a document's number to the file and the row that it was read from.

    Rows count from 0.
    """

    def __init__(self, segments: Iterable[Segment]) -> None:
        columns, paths, inputs, splits, position = [], [], [], [], 0
        read: Counter[tuple[str, bool]] = Counter()
        for path, input, first, rows, split in segments:
            file = path, first >= REFERENCE
            columns.append((first, position, read[file]))
            paths.append(f"{path}:" if path else "")
            inputs.append(input)
            splits.append("" if first >= REFERENCE else split)
            position, read[file] = position + rows, read[file] + rows
        self._documents, self._positions, self._rows = np.array(columns, np.uint64).T.copy()
        self._paths, self._inputs = (pa.array(each, pa.large_string()) for each in (paths, inputs))
        self.has_several_inputs = len(set(inputs)) > 1
        self._splits, self.has_splits = pa.array(splits, pa.large_string()), any(splits)

    def inputs(self, documents: Rows) -> pa.LargeStringArray:
        return self._inputs.take(self._segments(documents))

    def splits(self, documents: Rows) -> pa.LargeStringArray:
        return self._splits.take(self._segments(documents))

    def position(self, document: int) -> int:
        """The document's row in the whole input."""
        return int(self.positions(np.array([document], np.uint64))[0])

    def positions(self, documents: Rows) -> NDArray[np.int64]:
        """Each document's row in the whole input."""
        segments = self._segments(documents)
        rows = documents - self._documents[segments] + self._positions[segments]
        return np.asarray(rows, np.int64)

    def names(self, documents: Rows) -> pa.LargeStringArray:
        """The string `FILE:ROW` for each document, or only `ROW` if it comes from a frame."""
        segments = self._segments(documents)
        rows = pa.array(documents - self._documents[segments] + self._rows[segments])
        text = pa.large_string()
        parts = self._paths.take(segments), rows.cast(text), pa.scalar("", text)
        return pc.binary_join_element_wise(*parts)

    def _segments(self, documents: Rows) -> NDArray[np.intp]:
        return np.asarray(self._documents.searchsorted(documents, side="right") - 1)
