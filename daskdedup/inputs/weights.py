"""Reads the counts that an input already has, as the weights of its rows."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from daskdedup.inputs.values import as_strings, comparable
from daskdedup.methods.core.documents import RowError
from daskdedup.wording import clip

MOST = 10**12  # so that the sum of millions of the largest weights still fits in an int64
NUMBER = r"^\d+(\.\d*)?(e\+?\d{1,2})?$"


def weights_of(values: pa.ChunkedArray, column: str) -> NDArray[np.int64]:
    """The values as whole numbers, whether they are numbers or strings. A missing one is 1."""
    spelt = pc.utf8_trim_whitespace(as_strings(comparable(values)).fill_null(""))
    numbers = pc.if_else(pc.match_substring_regex(spelt, NUMBER), spelt, None).cast(pa.float64())
    weights = np.where(pc.equal(spelt, ""), 1, numbers.fill_null(-1))
    if (wrong := (weights < 0) | (weights > MOST) | (weights % 1 != 0)).any():
        row = int(wrong.argmax())
        raise RowError(
            f"{column!r} has {clip(spelt[row].as_py(), 40)!r}, but a count must be a whole number "
            f"from 0 to {MOST:,}. Correct it, or name another count_column.",
            row,
        )
    return weights.astype(np.int64)
