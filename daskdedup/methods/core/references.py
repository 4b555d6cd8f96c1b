"""The numbers of references: documents that a corpus is matched against, and that never go.

References are the documents of `against` and of indexes. Their numbers lie above the corpus's own.
"""

import numpy as np

from daskdedup.methods.core.documents import Mask, Rows

REFERENCE = 2**63  # the least number of a reference
INDEXED = REFERENCE + 2**62  # the least number of a reference in an index
UNNAMED = 2**64 - 1  # stands for a reference whose number is not known


def references_first(numbers: Rows) -> Rows:
    """Document numbers, changed so that references sort first. A second call undoes the change."""
    return numbers ^ np.uint64(REFERENCE)


def unnamed(found: Mask) -> Rows:
    """The number `UNNAMED` where `found` is True, and 0 elsewhere.

    This is the argument `known` of a method's `find`, for an index that can say whether it has a
    key, but not which document had it.
    """
    return np.where(found, np.uint64(UNNAMED), np.uint64(0))
