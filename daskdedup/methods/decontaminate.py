"""Removes the documents that hold an item of a benchmark. `items` has the table that finds them."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, NamedTuple, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from _daskdedup.keys.rows import run_starts, sort_rows
from daskdedup.config import TextNormConfig
from daskdedup.methods.base import Summary, preset_option
from daskdedup.methods.benchmarks import Benchmark, Passage
from daskdedup.methods.documents import Documents, Rows
from daskdedup.methods.examples import PASSAGES, SAMPLED, Example, Examples, Picker, Shortlist
from daskdedup.methods.items import Analysis, Counts, ItemTable, Rule
from daskdedup.methods.outcome import Matches, Outcome, Tally, histogram
from daskdedup.methods.plans import Lookup
from daskdedup.methods.sketches import Ragged, shingle
from daskdedup.methods.tokenizing import Tokenizing
from daskdedup.options import option
from daskdedup.text.normalize import simplify
from daskdedup.text.words import has_unspaced, hash_characters, hash_pieces, hash_words
from daskdedup.wording import documents_among, number

ITEMS_AT_ONCE = 2**14
STOCK_DOCUMENTS = 100  # an item in so many documents may be a stock phrase
SHORT_SHARE = 0.5

PRESETS = {
    "datatrove": {
        "n_grams": 12,
        "min_overlap": 0,
        "count_boilerplate": True,
        "find_query_ngrams": False,
        "norm_numbers": True,
        "language": "eng",
        "ambiguous_codes": "refuse",
    }
}


class Verdicts(NamedTuple):
    """The columns of the verdicts. There is one for each item that a document holds."""

    document: Rows
    item: Rows  # counted through all benchmarks
    found: Rows  # words of the item
    size: Rows  # the words of the item that count
    start: Rows  # the words of the document that hold them
    stop: Rows
    by_characters: Rows  # whether those words are single characters, in scripts without spaces
    copies: Rows  # of the item in its benchmark


class Tables(NamedTuple):
    """Where a text has no spaces, an item's first and last words may run into their neighbours.

    So the items in such scripts that must appear whole are sought character by character.
    """

    by_words: ItemTable
    by_characters: ItemTable
    unspaced: NDArray[np.intp]  # the items in `by_characters`
    copies: Counts


@dataclass(frozen=True, kw_only=True)
class Decontaminate(Tokenizing, Lookup[Tables]):
    """Remove documents that hold an item of a benchmark.

    A document goes if one stretch of it has most of an item's words, in runs of five. An item of up
    to 12 words must appear whole. `mark` adds `decontaminate_keep`, `decontaminate_benchmark`,
    `decontaminate_item` and `decontaminate_overlap`.
    """

    name: ClassVar = "decontaminate"
    purpose: ClassVar = "documents that hold a benchmark's item"
    presets: ClassVar = PRESETS

    preset: str | None = preset_option(
        PRESETS, "datatrove: its n-gram filter, with a question's column and then an answer's."
    )
    min_overlap: float = option(
        0.7,
        "The share of an item's words that a document must have. With 0, one run is enough.",
        least=0,
        most=1,
    )
    n_grams: int = option(5, "Words in a run. Shorter items are left out.", least=1, most=1000)
    count_boilerplate: bool = option(
        False, "Let a run that three or more items share count, for the first two of them."
    )
    find_query_ngrams: bool = option(
        True, "Of an item of several columns, also use the runs that end before the last column."
    )
    config: TextNormConfig = TextNormConfig(norm_numbers=False)
    language_column: str | None = None  # no option here, as items are split into words only once

    @property
    def needs_tokenizer(self) -> bool:
        return self.names_language

    @property
    def marks(self) -> dict[str, pa.DataType]:
        return super().marks | {
            "benchmark": pa.string(),
            "item": pa.int64(),
            "overlap": pa.float64(),
        }

    # The table

    def with_items(self, loaded: Iterable[Benchmark]) -> Self:
        def too_short(benchmark: Benchmark) -> int:
            return sum(int((runs.sizes == 0).sum()) for runs in self._item_runs(benchmark.texts))

        return super().with_items(replace(each, too_short=too_short(each)) for each in loaded)

    def tabulate(self) -> Tables:
        runs = Ragged.joined(part for each in self.loaded for part in self._item_runs(each.texts))
        analysis = Analysis.of(runs, self._firsts, self._rule)
        unspaced: list[NDArray[np.intp]] = []
        spelt: list[Ragged] = []
        for first, benchmark in zip(self._firsts, self.loaded, strict=False):
            rows = np.flatnonzero(analysis.whole[first : first + benchmark.items])
            found = np.any([has_unspaced(each.take(rows)) for each in benchmark.texts], axis=0)
            rows = rows[found & (self.tokenizers is None)]
            unspaced.append(first + rows)
            spelt += self._item_runs([each.take(rows) for each in benchmark.texts], True)
        analysis.whole[np.concatenate(unspaced)] = False
        return Tables(
            ItemTable.of(runs, analysis, self._rule),
            ItemTable.of_wholes(Ragged.joined(spelt), self._rule),
            np.concatenate(unspaced),
            np.bincount(analysis.originals),
        )

    def _item_runs(
        self, columns: Sequence[pa.LargeStringArray], by_characters: bool = False
    ) -> Iterator[Ragged]:
        """The runs of some items at a time. As in datatrove, each column is split on its own."""
        width = len(columns)
        for first in range(0, len(columns[0]), ITEMS_AT_ONCE):
            texts = pa.concat_arrays([each[first : first + ITEMS_AT_ONCE] for each in columns])
            by_item = np.arange(len(texts)).reshape(width, -1).T.ravel()
            words, bounds = self._words(texts.take(by_item), by_characters)
            starts = bounds[::width].copy()
            if not self.find_query_ngrams:
                kept = np.maximum(starts[:-1], bounds[width - 1 : -1 : width] - self.n_grams + 1)
                words = words[np.arange(len(words)) >= kept.repeat(np.diff(starts))]
                starts[1:] = np.cumsum(starts[1:] - kept)
            yield Ragged(*shingle(words, starts, self.n_grams))

    def _words(self, texts: pa.LargeStringArray, by_characters: bool) -> tuple[Rows, Counts]:
        if self.tokenizers:
            return hash_pieces(self.tokenizers.tokenizer(None).words(simplify(texts, self.config)))
        if by_characters:
            return hash_characters(texts, self.config)
        return hash_words(texts, self.config, symbols=False)

    @property
    def _rule(self) -> Rule:
        return Rule(self.n_grams, self.min_overlap, self.count_boilerplate)

    @cached_property
    def _firsts(self) -> Counts:
        """The number of each benchmark's first item, and the end."""
        return np.cumsum([0, *(each.items for each in self.loaded)])

    # The documents

    def look_up(self, documents: Documents, table: Tables, threads: int = 1) -> Rows:
        def find(part: Documents, items: ItemTable, by_characters: bool) -> Rows:
            runs = Ragged(*shingle(*self._words(part.texts, by_characters), self.n_grams))
            rows, item, *rest = items.find(runs, self._rule).T
            item = table.unspaced[item] if by_characters else item
            columns = part.numbers[rows], item, *rest, np.full(len(rows), by_characters)
            return np.stack([*columns, table.copies[item]], 1, dtype=np.uint64, casting="unsafe")

        found = documents.map(lambda part: find(part, table.by_words, False), threads)
        if len(table.unspaced):
            some = documents[np.flatnonzero(has_unspaced(documents.texts))]
            found += some.map(lambda part: find(part, table.by_characters, True), threads)
        return sort_rows(np.concatenate(found))

    def apply(self, documents: Documents, verdicts: Rows, threads: int = 1) -> Outcome:
        rows, best = self._best(documents, verdicts)
        keep = np.ones(len(documents), np.bool_)
        keep[rows] = False
        picks = pa.array(np.cumsum(~keep) - 1, mask=keep)
        benchmarks, items = self._places(best.item)
        marks = {
            "benchmark": pa.array([each.name for each in self.loaded]).take(benchmarks),
            "item": pa.array(items),
            "overlap": pa.array(best.found / best.size),
        }
        marks = {name: values.take(picks) for name, values in marks.items()}
        return Outcome(keep, marks=marks, tally=self._tally(Verdicts(*verdicts.T)))

    def explain(self, documents: Documents, verdicts: Rows) -> Matches:
        rows, best = self._best(documents, verdicts)
        places = zip(*self._places(best.item), strict=True)
        names = [f"{self.loaded[benchmark].name}:{item}" for benchmark, item in places]
        return Matches(rows, best.item, best.found / best.size, pa.array(names, pa.large_string()))

    def _best(self, documents: Documents, verdicts: Rows) -> tuple[NDArray[np.intp], Verdicts]:
        """Each document's item with most overlap: of several, the longest, then the first."""
        rows, verdicts = documents.judged(verdicts)
        each = Verdicts(*verdicts.T)
        order = np.lexsort([~each.found, -(each.found / each.size), rows])
        best = order[run_starts(verdicts, 1)]
        return rows[best], Verdicts(*verdicts[best].T)

    def _places(self, items: Rows) -> tuple[NDArray[np.intp], Counts]:
        """The benchmark of each item, and its row there."""
        benchmarks = self._firsts.searchsorted(items.astype(np.int64), side="right") - 1
        return benchmarks, items.astype(np.int64) - self._firsts[benchmarks]

    # The summary and the report

    def _tally(self, verdicts: Verdicts) -> Tally:
        benchmarks, _ = self._places(verdicts.item)
        pairs = np.column_stack([verdicts.document, benchmarks.astype(np.uint64)])
        histograms = histogram("benchmarks", benchmarks[run_starts(pairs, 2)])
        histograms.update(histogram("items", verdicts.item << np.uint64(32) | verdicts.copies))
        return Tally(histograms=histograms)

    def summarize(self, tally: Tally, position: Callable[[int], int]) -> Summary:
        keys, holders = np.array(tally.histogram("items"), np.uint64).reshape(-1, 2).T
        benchmarks, items = self._places(keys >> np.uint64(32))
        found = np.bincount(benchmarks, keys.astype(np.uint32), len(self.loaded))
        flagged = dict(tally.histogram("benchmarks"))
        return super().summarize(tally, position) | {
            "benchmarks": {
                each.name: {
                    "documents": flagged.get(i, 0),
                    "items": each.items,
                    "items_found": int(found[i]),
                    "items_too_short": each.too_short,
                }
                for i, each in enumerate(self.loaded)
            },
            "frequent_items": [
                {
                    "benchmark": self.loaded[benchmarks[i]].name,
                    "item": int(items[i]),
                    "documents": int(holders[i]),
                }
                for i in np.argsort(~holders, kind="stable")[:PASSAGES]
            ],
        }

    def details(self, summary: Summary) -> Iterator[str]:
        for name, counts in summary["benchmarks"].items():
            short = counts["items_too_short"]
            yield (
                f"{name}: {counts['items_found']:,} of {number(counts['items'], 'item')} found, in "
                f"{number(counts['documents'], 'document')}."
            ) + (f" {short:,} too short to look for." if short else "")

    def notes(self, summary: Summary) -> Iterator[str]:
        for name, counts in summary["benchmarks"].items():
            if (short := counts["items_too_short"]) >= SHORT_SHARE * counts["items"]:
                yield (
                    f"Of the {number(counts['items'], 'item')} of {name}, {short:,} had under "
                    f"{self.n_grams} words, too few to look for. Check the choice of column."
                )
        for each in summary["frequent_items"][:1]:
            if each["documents"] >= STOCK_DOCUMENTS:
                yield (
                    f"Item {each['item']} of {each['benchmark']} is in "
                    f"{documents_among(each['documents'], summary['documents_in'])}. It may be a "
                    "stock phrase. A report shows it."
                )

    def examples(self, picker: Picker, verdicts: Rows, outcome: Outcome) -> Examples:
        rows, best = self._best(picker.documents, verdicts)

        def example(at: NDArray[np.intp]) -> Example:
            verdict = tuple(int(column[at[0]]) for column in best)
            return replace(picker.example(rows[at[0]]), verdict=verdict)

        return Examples(found=Shortlist.of(SAMPLED, [picker.hashes[rows]], example))

    def passage(self, example: Example) -> Passage:
        verdict = Verdicts(*np.array(example.verdict, np.uint64)[:, np.newaxis])
        [benchmark], [item] = self._places(verdict.item)

        def words_before(end: int) -> int:
            text = pa.array([example.text[:end]], pa.large_string())
            return len(self._words(text, bool(verdict.by_characters[0]))[0])

        start, stop = (
            bisect_right(range(len(example.text) + 1), int(word), key=words_before) - 1
            for [word] in (verdict.start, verdict.stop)
        )
        overlap = float(verdict.found[0] / verdict.size[0])
        return Passage(self.loaded[benchmark], int(item), overlap, start, stop)
