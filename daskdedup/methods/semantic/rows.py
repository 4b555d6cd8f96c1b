"""The key rows of `semantic`, which hold all that is compared of a document.

    [digest, group, document, guards..., vectors..., rank]

Only documents of one group can match. A text has a guard and a vector for each of its parts. A
document that brings its own vector has no guard. Each column of `vectors` holds four quantized
numbers. Only ranked documents have a rank.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from daskdedup.methods.core.documents import Documents, Rows
from daskdedup.methods.core.stages import KeyLayout
from daskdedup.methods.semantic.guards import GUARD

DIGEST, GROUP, DOCUMENT, GUARDS = range(4)
USUAL_VECTOR_COLUMNS = 96  # for 384 numbers, as the default model gives


def key_rows(documents: Documents, groups: Rows, guards: Rows, vectors: NDArray[np.int16]) -> Rows:
    """The key rows of the documents whose vector is not zero, in the shape that `sign` returns."""
    if documents.groups is not None:
        groups = groups + documents.groups
    columns = documents.digests()[:, 0], groups, documents.numbers
    rows = np.column_stack([*columns, guards, vectors.view(np.uint64)])
    return rows.compress(vectors.any(axis=1), axis=0)[np.newaxis]


@dataclass(frozen=True)
class VectorRows:
    """The columns of a step's key rows. It gives views of them."""

    text_parts: int  # 0 if the documents bring their vectors
    ranked: bool

    @property
    def _guard_columns(self) -> int:
        return self.text_parts * GUARD.itemsize // 8

    @property
    def layout(self) -> KeyLayout:
        """The layout of the rows. Their true width is known only once a vector has been read."""
        extra = self._guard_columns + max(self.text_parts, 1) * USUAL_VECTOR_COLUMNS
        return KeyLayout(hash_columns=1, grouped=True, extra_columns=extra)

    def guards(self, rows: Rows) -> Rows:
        return rows[:, GUARDS : GUARDS + self._guard_columns]

    def vectors(self, rows: Rows) -> NDArray[np.int16]:
        return rows[:, GUARDS + self._guard_columns : rows.shape[1] - self.ranked].view(np.int16)

    def ranks(self, rows: Rows) -> Rows:
        """Each document's rank. Without ranks, its number serves as one."""
        return rows[:, -1 if self.ranked else DOCUMENT]
