"""The key rows of `semantic`, which hold all that is compared of a document.

    [digest, group, document, words..., vector..., rank]

Only documents of one group can match. Each of `words` holds two hashes, and each of `vector` four
quantized numbers. Only texts have words, and only ranked documents a rank.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from daskdedup.methods.core.documents import Documents, Rows
from daskdedup.methods.core.stages import KeyLayout

DIGEST, GROUP, DOCUMENT, WORDS = range(4)
USUAL_VECTOR_COLUMNS = 96  # for 384 numbers, as the default model gives


def key_rows(
    documents: Documents, groups: Rows, words: NDArray[np.uint32], vectors: NDArray[np.int16]
) -> Rows:
    """The key rows of the documents whose vector is not zero, in the shape that `sign` returns."""
    if documents.groups is not None:
        groups = groups + documents.groups
    columns = documents.digests()[:, 0], groups, documents.numbers
    rows = np.column_stack([*columns, words.view(np.uint64), vectors.view(np.uint64)])
    return rows.compress(vectors.any(axis=1), axis=0)[np.newaxis]


@dataclass(frozen=True)
class VectorRows:
    """Where the parts of a step's key rows lie. It gives views of them."""

    word_hashes: int
    ranked: bool

    @property
    def layout(self) -> KeyLayout:
        """The layout of the rows. Their true width is known only once a vector has been read."""
        extra = self.word_hashes // 2 + USUAL_VECTOR_COLUMNS
        return KeyLayout(hash_columns=1, grouped=True, extra_columns=extra)

    def words(self, rows: Rows) -> NDArray[np.uint32]:
        return rows[:, WORDS : WORDS + self.word_hashes // 2].view(np.uint32)

    def vectors(self, rows: Rows) -> NDArray[np.int16]:
        return rows[:, WORDS + self.word_hashes // 2 : rows.shape[1] - self.ranked].view(np.int16)

    def ranks(self, rows: Rows) -> Rows:
        """Each document's rank. Without ranks, its number serves as one."""
        return rows[:, -1 if self.ranked else DOCUMENT]
