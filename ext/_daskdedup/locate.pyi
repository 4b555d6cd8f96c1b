import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

def sentence_ends(
    texts: pa.LargeStringArray, sentences: pa.LargeStringArray, starts: NDArray[np.int64]
) -> NDArray[np.int64]:
    """Where each sentence ends in its text. Text i has `sentences[starts[i]:starts[i + 1]]`."""

def token_bounds(
    texts: pa.LargeStringArray, words: pa.LargeStringArray, starts: NDArray[np.int64]
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The start and end of spaCy's tokens, and each text's first row. A space ends each word."""
