"""What the methods need from a tokenizer.

Each call takes a batch of valid UTF-8 without nulls, and may come from any thread.
"""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray


class Pieces(NamedTuple):
    """The words or sentences of a batch. Document i has `strings[starts[i]:starts[i + 1]]`."""

    strings: pa.LargeStringArray
    starts: NDArray[np.int64]


class Spans(NamedTuple):
    """Where sentences end, in bytes from the start of their document.

    Document i has `ends[starts[i]:starts[i + 1]]`.
    """

    ends: NDArray[np.int64]
    starts: NDArray[np.int64]


class Tokenizer(ABC):
    """The base class of tokenizers, each of which splits text as one of datatrove's does."""

    @abstractmethod
    def words(self, texts: pa.LargeStringArray) -> Pieces:
        """datatrove's `word_tokenize`, with one space after each word.

        Consecutive words then lie in the buffer as datatrove joins them, so a shingle is a range of
        bytes without its final space.
        """

    @abstractmethod
    def sentences(self, texts: pa.LargeStringArray) -> Pieces:
        """datatrove's `sent_tokenize`: stripped sentences, without the empty ones."""

    @abstractmethod
    def spans(self, texts: pa.LargeStringArray) -> Spans:
        """The end of each span of datatrove's `span_tokenize`."""

    def count_words(self, texts: pa.LargeStringArray, limit: int) -> NDArray[np.int64]:
        """The number of words in each text, or `limit` where it has more."""
        return np.minimum(np.diff(self.words(texts).starts), limit)
