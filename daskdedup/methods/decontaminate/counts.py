"""How many documents hold each item, as the summary and `leaked_items` give it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from _daskdedup.hashing.digests import xxh128
from daskdedup.methods.core.benchmarks import Benchmark, joined
from daskdedup.methods.core.examples import PASSAGES
from daskdedup.methods.core.method import Summary
from daskdedup.methods.decontaminate.tokens import Counts
from daskdedup.wording import clip

STOCK_PHRASE_FACTOR = 10  # an item in this many times as many documents as usual stands out
# What is usual is the median of the items that were found. If those are fewer than this, items that
# were not found make up the number. Otherwise a few stock phrases would be their own measure.
LEAST_COMPARED = 25
OPENING_CHARS = 60


class ItemCounts(NamedTuple):
    """The items that were found, in their order."""

    benchmarks: Sequence[Benchmark]
    benchmark: Counts  # the position of each item's benchmark
    item: Counts  # its row there
    documents: Counts

    def table(self) -> pa.Table:
        names = pa.array([each.name for each in self.benchmarks]).take(self.benchmark)
        return pa.table({"benchmark": names, "item": self.item, "documents": self.documents})

    def most_frequent(self) -> Summary:
        """The summary's `frequent_items`, and its `stock_phrases`: those that stand out."""
        order = self._distinct_by_frequency()
        frequent = self.table().take(order[:PASSAGES]).to_pylist()
        not_found = sum(each.items for each in self.benchmarks) - len(self.item)
        padding = np.ones(np.clip(LEAST_COMPARED - len(order), 0, not_found), np.int64)
        compared = np.r_[self.documents[order], padding]  # which descends
        least = STOCK_PHRASE_FACTOR * compared[len(compared) // 2] if frequent else 0
        texts = {each.name: each.text for each in self.benchmarks}
        stock = [
            each | {"opening": _opening(texts[each["benchmark"]](each["item"]))}
            for each in frequent
            if each["documents"] >= least
        ]
        return {"frequent_items": frequent, "stock_phrases": stock}

    def _distinct_by_frequency(self) -> Counts:
        """The positions of the items, the most frequent first.

        Of a benchmark's items with the same first column, such as the rows for the choices of one
        question, only the most frequent is there.
        """
        keys = np.concatenate(
            [
                xxh128(joined(each.columns[0].take(self.item[self.benchmark == i])))[:, 0]
                + np.uint64(i)
                for i, each in enumerate(self.benchmarks)
            ]
        )
        order = np.argsort(-self.documents, kind="stable")
        return order[np.sort(np.unique(keys[order], return_index=True)[1])]


def _opening(text: str) -> str:
    return clip(" ".join(text.split()), OPENING_CHARS)
