"""The simplest plan: documents get keys, equal keys meet, and are judged where they meet."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import numpy as np

from daskdedup.methods.core.documents import Documents, Rows
from daskdedup.methods.core.method import Method
from daskdedup.methods.core.stages import Blocks, KeyLayout, Stages, Stream


class Round(ABC):
    """A closer look at some documents: one more scan, and one more shuffle by key.

    The round before it asks its questions in the form of verdicts, which the method's `arrange`
    must leave out. The verdicts of all rounds have the same columns, and are applied together.
    """

    name: ClassVar[str]
    key_words: ClassVar[int]  # the number of leading columns in which rows must agree to meet

    @abstractmethod
    def questions(self, verdicts: Rows) -> Rows:
        """Pick the questions from a partition's verdicts of the round before, sorted."""

    @abstractmethod
    def sign(self, documents: Documents, questions: Rows) -> Rows:
        """The key rows with which a batch of documents answers the questions, in any order."""

    @abstractmethod
    def find(self, keys: Rows) -> Rows:
        """Judge sorted key rows. All the rows of each key are among them."""


@dataclass(frozen=True, kw_only=True)
class ByKey(Method):
    """A method that needs only `sign`, `find` and `apply`."""

    @property
    def layout(self) -> KeyLayout:
        """By default each document has one hash of 128 bits."""
        return KeyLayout(grouped=self.usage.grouped)

    @property
    def key_words(self) -> int:
        """The number of columns in a key row before the document's."""
        return self.layout.key_columns

    @property
    def rounds(self) -> tuple[Round, ...]:
        """Further rounds, if the first keys cannot settle everything.

        References may have to answer questions too. So in a method with rounds, `find` gets the
        key rows of references among the others, and never gets `known`.
        """
        return ()

    def plan(self, stages: Stages) -> Stream:
        keys = stages.sign(self.sign, self.layout, self.count_keys)
        if not self.rounds:
            return stages.find(keys, self)
        frequent = partial(self.find_frequent, known=None)
        verdicts = [stages.shuffle("find", keys, self.key_words, self.find, frequent)]
        for each in self.rounds:
            keys = stages.scan(f"sign the {each.name}", verdicts[-1], each.questions, each.sign)
            name = f"compare the {each.name}"
            verdicts.append(stages.shuffle(name, keys, each.key_words, each.find))
        return stages.concatenate(*verdicts)

    @abstractmethod
    def sign(self, documents: Documents, threads: int = 1) -> Rows:
        """The key rows of a batch, in any order, in the shape (buckets, rows, columns)."""

    def count_keys(self, documents: Documents, keys: Rows) -> Counter[str]:
        """Counts for the summary, from a batch and what `sign` returned for it."""
        return Counter()

    @abstractmethod
    def find(self, keys: Rows, known: Rows | None = None) -> Rows:
        """The verdicts on sorted key rows. See `Finder.find`."""

    def find_frequent(self, keys: Blocks, known: Rows | None) -> Iterator[Rows]:
        """`find` for one very frequent key. Override it if such a key may not fit in memory."""
        rows = np.concatenate(list(keys))
        yield self.find(rows, None if known is None else known.repeat(len(rows)))
