"""The items of all benchmarks, as the parts of which they consist.

A part is one distinct text of one column: a string, an element of a list, or a turn of a chat.
Items may share parts, as the questions on a passage do. An item's first part is its question.
If a later column evidently holds questions, as after a passage, its first part is one as well.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from _daskdedup.items.tokens import measure
from daskdedup.methods.core.benchmarks import Benchmark, joined
from daskdedup.methods.core.documents import Mask, Rows
from daskdedup.methods.core.lists import Ragged
from daskdedup.methods.core.parts import owners_of
from daskdedup.methods.decontaminate.tokens import Counts, Splitter, Weights

TEXTS_AT_ONCE = 2**14
QUESTION_MARK = "[?\uff1f\u061f]"  # also the full-width one, and the Arabic one
ASKING_SHARE = 1 / 3  # a column holds questions if over this share of its texts have such a mark


class Items(NamedTuple):
    """Items are numbered through all benchmarks, and texts through all their columns.

    A part has the number of the first text that equals it. The other texts are in no item.
    """

    tokens: Ragged  # of each text
    hashes: Rows  # of each text's tokens
    weights: Weights  # of each text's tokens
    columns: Counts  # the text at which each column begins, followed by the number of texts
    column_rows: Counts  # the number of rows in each column
    parts: Ragged  # of each item
    is_question: Mask  # for each entry of `parts`

    @classmethod
    def by_parts(cls, benchmarks: Sequence[Benchmark], splitter: Splitter) -> Self:
        """Each of the `strings_of` a row is a part."""
        texts, owners = strings_of(benchmarks)
        tokens = Ragged.joined(splitter.split(some) for each in texts for some in _slices(each))
        rows = [each.items for each in benchmarks for _ in each.columns]
        count = sum(each.items for each in benchmarks)
        return cls._of(tokens, owners, rows, count, list(map(_holds_questions, texts)))

    @classmethod
    def as_one_part(
        cls, benchmarks: Sequence[Benchmark], splitter: Splitter, lead: int | None
    ) -> Self:
        """Each row is one part, as in datatrove.

        Of the columns before the last, it has only the last `lead` tokens, unless that is None.
        """
        tokens = Ragged.joined(
            _rows(columns, splitter, lead)
            for each in benchmarks
            for columns in zip(*map(_slices, each.columns), strict=True)
        )
        rows = [each.items for each in benchmarks]
        owners = np.split(np.arange(sum(rows)), np.cumsum(rows)[:-1])
        return cls._of(tokens, owners, rows, sum(rows), [False] * len(rows))

    @classmethod
    def _of(
        cls, tokens: Ragged, owners: list[Counts], rows: list[int], count: int, asks: list[bool]
    ) -> Self:
        """Make `count` items from the `tokens` of all texts.

        For each column, `owners` has the item of each of its texts, `rows` its number of rows, and
        `asks` whether it holds questions.
        """
        hashes, weights = measure(*tokens, len(tokens.values))
        sizes, items = list(map(len, owners)), np.concatenate(owners)
        columns = np.arange(len(sizes)).repeat(sizes)
        parts = _first_equal(hashes, columns)
        # An answer that is also among the choices must not count twice.
        is_new = _first_equal(hashes, items) == np.arange(len(items))
        kept = np.flatnonzero(is_new & (weights > 0))
        order, starts = _grouped(kept, items[kept], count)
        items, columns = items[order], columns[order]
        starts_item, starts_column = np.diff([items, columns], prepend=-1) != 0
        is_question = starts_item | (starts_column & np.array(asks)[columns])
        lists = Ragged(parts[order].view(np.uint64), starts)
        return cls(
            tokens, hashes, weights, np.cumsum([0, *sizes]), np.array(rows), lists, is_question
        )

    def holders(self, most: int) -> Ragged:
        """For each text, the first `most` items that have it as a part."""
        items = self.parts.owners
        values, starts = lists = _grouped(items, self.parts.values.view(np.int64), len(self.hashes))
        sizes = np.minimum(lists.sizes, most)
        kept = np.arange(len(values)) < (starts[:-1] + sizes).repeat(lists.sizes)
        return Ragged(values[kept], np.r_[0, sizes.cumsum()])

    def askers(self) -> Ragged:
        """For each text, the items that have it as a question."""
        items = self.parts.owners[self.is_question]
        questions = self.parts.values[self.is_question].view(np.int64)
        return _grouped(items, questions, len(self.hashes))

    @property
    def rows(self) -> Counts:
        """For each text, the number of items that have it as a part."""
        return np.bincount(self.parts.values.view(np.int64), minlength=len(self.hashes))


def strings_of(benchmarks: Sequence[Benchmark]) -> tuple[list[pa.LargeStringArray], list[Counts]]:
    """The strings of each column, and the item that each belongs to.

    System messages are left out, since they test nothing.
    """
    texts, owners, first = [], [], 0
    for benchmark in benchmarks:
        for column in benchmark.columns:
            roles, strings = column.flatten().flatten()
            kept = np.asarray(pc.not_equal(roles, "system"))
            texts.append(strings if kept.all() else strings.filter(kept))
            owners.append(first + owners_of(column)[kept])
        first += benchmark.items
    return texts, owners


def _grouped(values: Counts, groups: Counts, count: int) -> Ragged:
    """A list for each of `count` groups, which has that group's `values` in their order."""
    starts = np.r_[0, np.bincount(groups, minlength=count).cumsum()]
    return Ragged(values[np.argsort(groups, kind="stable")].view(np.uint64), starts)


def _holds_questions(texts: pa.LargeStringArray) -> bool:
    return bool(
        pc.match_substring_regex(texts, QUESTION_MARK).true_count > ASKING_SHARE * len(texts)
    )


def _first_equal(hashes: Rows, groups: Counts) -> Counts:
    """For each hash, the position of the first in its group that equals it."""
    keys = hashes + (groups.view(np.uint64) << np.uint64(32))
    _, firsts, inverse = np.unique(keys, return_index=True, return_inverse=True)
    return firsts[inverse]


def _slices(array: pa.Array) -> Iterator[pa.Array]:
    return (array[i : i + TEXTS_AT_ONCE] for i in range(0, len(array), TEXTS_AT_ONCE))


def _rows(columns: Sequence[pa.LargeListArray], splitter: Splitter, lead: int | None) -> Ragged:
    """The tokens of each row. As in datatrove, each column is split on its own."""
    width, texts = len(columns), pa.concat_arrays(list(map(joined, columns)))
    by_row = np.arange(len(texts)).reshape(width, -1).T.ravel()
    tokens, bounds = splitter.split(texts.take(by_row))
    starts = bounds[::width].copy()
    if lead is not None:
        firsts = np.maximum(starts[:-1], bounds[width - 1 : -1 : width] - lead)
        tokens = tokens[np.arange(len(tokens)) >= firsts.repeat(np.diff(starts))]
        starts[1:] = np.cumsum(starts[1:] - firsts)
    return Ragged(tokens, starts)
