"""The plans by which the engine runs a method.

    text --sign--> key rows --(by key)--> find --> verdicts --(by document)--> apply --> outcome

Keys and verdicts are matrices of uint64, so one sort, one shuffle and one file format serve all
methods. A key row is `[hash..., group (if grouped), document, extra..., rank (if ranked)]`, and a
verdict is `[document, extra...]`. A `Lookup` has no keys, and goes from text straight to verdicts.
"""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Generic, Self, TypeVar

import numpy as np
import pyarrow as pa
from numpy.typing import DTypeLike, NDArray

from _daskdedup.keys.rows import sort_rows
from daskdedup.errors import OptionError
from daskdedup.methods.base import Method, Summary
from daskdedup.methods.benchmarks import Benchmark, Passage, Source, named_by_stems
from daskdedup.methods.documents import Documents, Mask, Rows
from daskdedup.methods.examples import Example
from daskdedup.methods.lists import Lists
from daskdedup.options import option

Table = TypeVar("Table")
Allocate = Callable[[tuple[int, ...], DTypeLike], NDArray[Any]]  # `np.empty`, perhaps on disk


@dataclass(frozen=True, kw_only=True)
class Keyed(Method):
    """What the plans share that shuffle keys."""

    @property
    def buckets(self) -> int:
        """The number of separate key spaces."""
        return 1

    @property
    def hash_words(self) -> int:
        """The number of columns that a key's hash takes."""
        return 2

    @property
    def key_words(self) -> int:
        """The number of columns before the document's."""
        return self.hash_words + (self.group_by is not None)

    @property
    def compresses(self) -> bool:
        """Whether its keys and verdicts take so much room that they are worth compressing."""
        return False

    def key_bytes(self, documents: int, text_bytes: int) -> int:
        """An estimate, on the high side, of the bytes that `sign` returns for so much text."""
        return documents * self.buckets * (self.key_words + 1) * 8

    @abstractmethod
    def sign(self, documents: Documents, threads: int = 1) -> Rows:
        """The key rows, in any order, with the shape (buckets, rows, columns)."""

    def count_keys(self, documents: Documents, keys: Rows) -> Counter[str]:
        """What is worth counting in the result of `sign`."""
        return Counter()

    @abstractmethod
    def find(self, keys: Rows, known: Rows | None = None) -> Rows:
        """Judge sorted rows of one bucket, among which are all the rows of each key.

        With references, `known` has for each row the first of them that has its key, or 0.
        """

    def find_frequent(self, keys: Iterable[Rows], known: Rows | None) -> Iterator[Rows]:
        """`find` for one key whose rows come in blocks, which can be read many times.

        `known` has one value. Override this if a key may have more rows than memory holds.
        """
        rows = np.concatenate(list(keys))
        yield self.find(rows, None if known is None else known.repeat(len(rows)))

    def arrange(self, verdicts: Rows) -> Rows:
        """Put the verdicts of a partition, which arrive in any order, as `apply` wants them."""
        return sort_rows(verdicts)


class Round(ABC):
    """A closer look at some documents: one more pass over them, and one more shuffle by key.

    The round before it puts its questions as verdicts, which `arrange` must leave out. The verdicts
    of all rounds have the same columns, and are applied together. References may be asked too, so
    in a method with rounds every `find` gets their key rows among the others, and no `known`.
    """

    name: ClassVar[str]
    key_words: ClassVar[int]  # the number of columns by which its rows meet

    @abstractmethod
    def questions(self, verdicts: Rows) -> Rows:
        """What the verdicts of the round before ask of a partition, sorted by document."""

    @abstractmethod
    def sign(self, documents: Documents, questions: Rows) -> Rows:
        """The key rows with which some documents of the partition answer, in any order."""

    @abstractmethod
    def find(self, keys: Rows) -> Rows:
        """Judge sorted rows, among which are all the rows of each key. They may be on disk."""


@dataclass(frozen=True, kw_only=True)
class ByKey(Keyed):
    """Keys are judged where they meet: `find` gives the verdicts."""

    @property
    def rounds(self) -> tuple[Round, ...]:
        """The rounds after the first, if its keys cannot settle everything."""
        return ()

    @property
    def renumbered_column(self) -> int | None:
        """A column of the verdicts whose documents are to be numbered 0, 1, 2, ... in order."""
        return None


@dataclass(frozen=True, kw_only=True)
class Clustered(Keyed):
    """`find` gives pairs of documents, and one ordered decision on all of them the verdicts."""

    @property
    def checks_matches(self) -> bool:
        """Whether the pairs are only candidates, of which `decide` gets the `passing` ones."""
        return False

    def features(self, documents: Documents, threads: int = 1) -> pa.ChunkedArray:
        """What the check needs of each document, as a list of uint64."""
        raise NotImplementedError

    def are_copies(self, proposals: NDArray[np.intp]) -> Mask:
        """Which pairs pass without their features, given how many buckets proposed each."""
        return np.zeros(len(proposals), np.bool_)

    def passing(self, pairs: Rows, copies: Mask, documents: Rows, features: Lists) -> Rows:
        """A row for each pair that passes, given the `features` of their `documents`.

        Its first column is the pair's first document, or that one's rank if there are ranks.
        """
        raise NotImplementedError

    @abstractmethod
    def decide(self, pairs: Iterable[Rows], allocate: Allocate) -> Iterator[Rows]:
        """At least one block of verdicts, from all pairs in the order of their keys.

        Those that are checked come as the sorted rows of `passing`. They can be read many times,
        and need not fit in memory.
        """


@dataclass(frozen=True, kw_only=True)
class Lookup(Method, Generic[Table]):
    """Each document is judged alone, by a table of benchmarks. Nothing is shuffled.

    The engine reads the `sources`, has the table made once, and gives it to every pass.
    """

    benchmarks: Mapping[str, Any] | None = option(
        None,
        "A benchmark's files, and the column of its items, or several with commas. Repeat it for "
        "each. In Python: {name: (path or frame, column)} or {name: list of strings}.",
        flag="benchmark",
        metavar="PATH COLUMN",
        parse=named_by_stems,
    )
    group_by: str | None = None  # no option here, as documents are not compared

    def check(self) -> None:
        super().check()
        if not self.sources:
            raise OptionError(f"{self.name} needs a --benchmark PATH COLUMN (benchmarks=).")

    @property
    def sources(self) -> dict[str, Source]:
        return {str(name): Source.of(name, each) for name, each in (self.benchmarks or {}).items()}

    def inner_paths(self) -> list[Any]:
        return [source.data for source in self.sources.values() if source.columns]

    def with_items(self, loaded: Iterable[Benchmark]) -> Self:
        """The method once its `sources` are read."""
        return replace(self, benchmarks={each.name: each for each in loaded})

    def without_items(self) -> Self:
        """All that a task needs beside the table."""
        return replace(self, benchmarks={e.name: replace(e, texts=()) for e in self.loaded})

    @cached_property
    def loaded(self) -> list[Benchmark]:
        return list((self.benchmarks or {}).values())

    def describe(self) -> Summary:
        origins = [f"{each.name}: {each.origin}" for each in self.loaded]
        return super().describe() | {"benchmarks": origins}

    @abstractmethod
    def tabulate(self) -> Table:
        """The table of the items."""

    @abstractmethod
    def look_up(self, documents: Documents, table: Table, threads: int = 1) -> Rows:
        """The sorted verdicts on these documents."""

    @abstractmethod
    def passage(self, example: Example) -> Passage:
        """Where one of the examples that were `found` holds its item."""
