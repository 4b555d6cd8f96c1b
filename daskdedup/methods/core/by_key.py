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
    """A further scan and shuffle by key, for documents that the keys before could not decide.

    The round before asks for a closer look at a document with a special verdict, called a question.
    The method's `arrange` must leave the questions out. The verdicts of all rounds have the same
    columns, and are applied together.
    """

    name: ClassVar[str]
    key_words: ClassVar[int]  # the number of leading columns in which rows must agree to meet

    @abstractmethod
    def questions(self, verdicts: Rows) -> Rows:
        """Pick the verdicts that ask this round to look at their documents, and sort them.

        `verdicts` are those of the round before, for one partition.
        """

    @abstractmethod
    def sign(self, documents: Documents, questions: Rows) -> Rows:
        """This round's key rows for the documents that `questions` name, in any order."""

    @abstractmethod
    def find(self, keys: Rows) -> Rows:
        """Return verdicts on sorted key rows. All the rows of each key are among them."""


@dataclass(frozen=True, kw_only=True)
class ByKey(Method):
    """The base class of a method that can judge documents from the key rows of one key alone.

    It supplies the plan, so a subclass needs only `sign`, `find` and `apply`.
    """

    @property
    def layout(self) -> KeyLayout:
        """The shape of the key rows. By default each document has one hash of 128 bits."""
        return KeyLayout(grouped=self.usage.grouped)

    @property
    def key_words(self) -> int:
        """The number of columns in a key row before the document's."""
        return self.layout.key_columns

    @property
    def rounds(self) -> tuple[Round, ...]:
        """Further scans and shuffles, for documents that the first keys cannot decide.

        A round may have to look at references too. So in a method with rounds, `find` gets the key
        rows of references among the others, and never gets the argument `known`.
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
        """Return verdicts on sorted key rows. All the rows of each key are among them.

        If the step has references, `known` gives for each row the first reference that has its key,
        or 0 if none has.
        """

    def find_frequent(self, keys: Blocks, known: Rows | None) -> Iterator[Rows]:
        """`find` for one very frequent key. Override it if such a key may not fit in memory."""
        rows = np.concatenate(list(keys))
        yield self.find(rows, None if known is None else known.repeat(len(rows)))
