"""The three steps that every method is made of.

    text --sign--> key rows --(by key)--> find --> verdicts --(by document)--> apply --> outcome

Keys and verdicts are matrices of uint64, so one sort, one shuffle and one file format serve all
methods. A key row is `[hash..., group (if grouped), document, extra...]`, and a verdict is
`[document, extra...]`.
"""

from abc import ABC, abstractmethod
from collections import Counter
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from _daskdedup.keys.rows import sort_rows
from daskdedup.methods.documents import Documents
from daskdedup.methods.samples import Samples
from daskdedup.text.choice import TokenizerChoice

Rows = NDArray[np.uint64]
Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Outcome:
    """What a method decided about each document of a batch."""

    keep: Mask
    text: pa.LargeStringArray | None = None  # after editing, nulls restored; None if never edited
    marks: dict[str, Any] = field(default_factory=dict)  # an array for each of `Method.marks`
    counts: Counter[str] = field(default_factory=Counter)  # they add up across batches
    samples: Samples = field(default_factory=Samples)  # they merge across batches, with `|`


@dataclass(frozen=True, kw_only=True)
class Method(ABC):
    """A configured method. It holds no state, and is cheap to pickle."""

    name: ClassVar[str]

    grouped: bool = False  # whether documents come with groups

    @property
    @abstractmethod
    def marks(self) -> dict[str, pa.DataType]:
        """The columns that `mark=True` adds, after "NAME_"."""

    @property
    def buckets(self) -> int:
        """The number of separate key spaces."""
        return 1

    @property
    @abstractmethod
    def hash_words(self) -> int:
        """The number of columns that a key's hash takes."""

    @property
    def key_words(self) -> int:
        """The number of columns before the document's."""
        return self.hash_words + self.grouped

    @property
    def tokenizers_in_use(self) -> TokenizerChoice | None:
        """None if it splits no text, so that languages do not matter."""
        return None

    @abstractmethod
    def describe(self) -> dict[str, Any]:
        """The configuration as JSON data, for summaries and manifests."""

    @abstractmethod
    def fingerprint(self) -> dict[str, str]:
        """The versions of everything in this process, besides daskdedup, that decides the keys."""

    @abstractmethod
    def key_bytes(self, documents: int, text_bytes: int) -> int:
        """An estimate, on the high side, of the bytes that `sign` returns for so much text."""

    def cuts(self, ranges: int) -> NDArray[np.uint64]:
        """`ranges - 1` ascending values that split the first hash column into similar shares."""
        return np.arange(1, ranges, dtype=np.uint64) * np.uint64((2**64 - 1) // ranges)

    @abstractmethod
    def sign(self, documents: Documents, threads: int = 1) -> Rows:
        """The key rows, in any order, with the shape (buckets, rows, columns)."""

    def tally(self, documents: Documents, keys: Rows) -> Counter[str]:
        """What is worth counting in the result of `sign`."""
        return Counter()

    @abstractmethod
    def find(self, keys: Rows, indexed: Mask | None = None, index_only: bool = False) -> Rows:
        """Judge sorted rows of one bucket, among which are all the rows of each key.

        `indexed` marks the rows whose key an earlier corpus had. All of those are duplicates, and
        with `index_only` no others are.
        """

    def gather(self, verdicts: Rows) -> Rows:
        """Arrange verdicts, which arrive in any order, as `apply` wants them."""
        return sort_rows(verdicts)

    @abstractmethod
    def apply(self, documents: Documents, verdicts: Rows, threads: int = 1) -> Outcome:
        """Carry out gathered verdicts, which may also cover other documents than these."""
