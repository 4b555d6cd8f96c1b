from collections.abc import Iterable, Sequence

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from daskdedup.text.patterns import Program

class Rules:
    """One language's rules. They never change, so threads share them.

    `patterns` has the roots of prefix, suffix, infix, token and url in `program`, and `specials`
    where the tokens of each special case end. phrases.pxd explains `words`, `steps` and `longest`,
    and plain_words.pxd `inert` and `exceptions`.
    """

    def __init__(
        self,
        program: Program,
        patterns: dict[str, int],
        specials: dict[bytes, Sequence[int]],
        words: dict[bytes, Sequence[int]],
        steps: dict[bytes, Sequence[int]],
        longest: int,
        inert: NDArray[np.bool_],
        exceptions: Iterable[bytes],
    ) -> None: ...

class Splitter:
    """Tokenizes for one thread at a time, and remembers a bounded number of chunks.

    Where a result is a pair, its second half gives each text's first row in the first.
    """

    def __init__(self, rules: Rules) -> None: ...
    def tokens(self, texts: pa.LargeStringArray) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """Every token, whitespace included, as a row of its start and end in bytes."""

    def words(self, texts: pa.LargeStringArray) -> tuple[pa.LargeStringArray, NDArray[np.int64]]:
        """The stripped tokens that are not empty, each with a space after it."""

    def count_words(self, texts: pa.LargeStringArray, limit: int) -> NDArray[np.int64]:
        """The number of words in each text, or `limit` where it has more."""

    def sentence_ends(
        self, texts: pa.LargeStringArray, marks: NDArray[np.uint8]
    ) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """The end of each sentence's last token, in bytes."""
