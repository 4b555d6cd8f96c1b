"""Removes the documents that hold an item of a benchmark. `table` has the data structure."""

from bisect import bisect_right
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from _daskdedup.keys.rows import run_starts, sort_rows
from _daskdedup.sketches.shingles import shingle
from daskdedup.config import TextNormConfig
from daskdedup.methods.core.benchmarks import Benchmark
from daskdedup.methods.core.documents import Documents, Rows
from daskdedup.methods.core.examples import (
    PASSAGES,
    SAMPLED,
    Example,
    Examples,
    Leak,
    Picker,
    Shortlist,
)
from daskdedup.methods.core.lists import Ragged
from daskdedup.methods.core.method import Context, Method, Summary, preset_option
from daskdedup.methods.core.normalizing import AS_DATATROVE, DEFAULT_STEPS, Normalizing
from daskdedup.methods.core.outcome import Matches, Outcome, Tally, histogram
from daskdedup.methods.core.stages import Stages, Stream
from daskdedup.methods.core.tokenizing import Tokenizing, text_fingerprint
from daskdedup.methods.core.usage import Usage
from daskdedup.methods.decontaminate.table import Analysis, Counts, ItemTable, Rule
from daskdedup.options import option
from daskdedup.text.languages.choice import TokenizerChoice
from daskdedup.text.normalize import Normalizer
from daskdedup.text.scripts import has_unspaced
from daskdedup.text.words import hash_characters, hash_pieces, hash_words

ITEMS_AT_ONCE = 2**14
PRESETS = {
    "datatrove": {
        "n_grams": 12,
        "min_overlap": 0,
        "count_boilerplate": True,
        "find_query_ngrams": False,
        **AS_DATATROVE,
        "language": "eng",
        "ambiguous_codes": "refuse",
    }
}


class FoundItems(NamedTuple):
    """The columns of the verdicts. There is one for each item that a document holds."""

    document: Rows
    item: Rows  # counted through all benchmarks
    found: Rows  # words of the item
    size: Rows  # the words of the item that count
    start: Rows  # the words of the document that hold them
    stop: Rows
    by_characters: Rows  # whether those words are single characters, in scripts without spaces
    copies: Rows  # of the item in its benchmark


class ItemTables(NamedTuple):
    """The tables of all benchmarks' items, in which the words of each document are looked up.

    In a script without spaces, the first and last words of an item may merge with the text around
    it. So those items in such scripts that must appear whole are sought character by character.
    """

    by_words: ItemTable
    by_characters: ItemTable
    unspaced: NDArray[np.intp]  # the items in `by_characters`
    copies: Counts  # for the first of several equal items in a benchmark, how many there are


@dataclass(frozen=True, kw_only=True)
class Decontaminate(Method):
    """Remove documents that hold an item of a benchmark.

    A document goes if one stretch of it has most of an item's words, in runs of five. An item of up
    to 12 words must appear whole. `mark` adds `decontaminate_keep`, `decontaminate_benchmark`,
    `decontaminate_item` and `decontaminate_overlap`.
    """

    name: ClassVar = "decontaminate"
    purpose: ClassVar = "documents that hold a benchmark's item"
    presets: ClassVar = PRESETS
    supports: ClassVar = ("benchmarks",)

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
    config: TextNormConfig = DEFAULT_STEPS
    normalizing: Normalizing = Normalizing()
    tokenizing: Tokenizing = Tokenizing()

    @classmethod
    def derive(cls, values: dict[str, Any], named: Collection[str], usage: Usage) -> dict[str, Any]:
        return Normalizing.derive(values)

    @property
    def normalizer(self) -> Normalizer:
        return self.normalizing.normalizer(self.config)

    @cached_property
    def tokenizers(self) -> TokenizerChoice | None:
        named = self.tokenizing.names_language(self.usage)
        return self.tokenizing.choice(self.usage) if named else None

    def validate(self) -> None:
        _ = self.tokenizers  # which raises for a language that has none

    def fingerprint(self) -> dict[str, str]:
        return text_fingerprint(self.tokenizers)

    @property
    def marks(self) -> dict[str, pa.DataType]:
        return super().marks | {
            "benchmark": pa.string(),
            "item": pa.int64(),
            "overlap": pa.float64(),
        }

    def plan(self, stages: Stages) -> Stream:
        tables = stages.broadcast("table", partial(self.tabulate, stages.benchmarks))
        return stages.look_up(tables.bind(self.look_up))

    # The table

    def tabulate(self, benchmarks: Sequence[Benchmark]) -> ItemTables:
        runs = Ragged.joined(part for each in benchmarks for part in self._item_runs(each.texts))
        analysis = Analysis.of(runs, self._firsts, self._rule)
        unspaced: list[NDArray[np.intp]] = []
        spelt: list[Ragged] = []
        for first, benchmark in zip(self._firsts, benchmarks, strict=False):
            rows = np.flatnonzero(analysis.whole[first : first + benchmark.items])
            found = np.any([has_unspaced(each.take(rows)) for each in benchmark.texts], axis=0)
            rows = rows[found & (self.tokenizers is None)]
            unspaced.append(first + rows)
            spelt += self._item_runs([each.take(rows) for each in benchmark.texts], True)
        analysis.whole[np.concatenate(unspaced)] = False
        return ItemTables(
            ItemTable.of(runs, analysis, self._rule),
            ItemTable.of_wholes(Ragged.joined(spelt), self._rule),
            np.concatenate(unspaced),
            np.bincount(analysis.originals),
        )

    def _item_runs(
        self, columns: Sequence[pa.LargeStringArray], by_characters: bool = False
    ) -> Iterator[Ragged]:
        """The hashes of each item's runs of `n_grams` words, for some items at a time.

        As in datatrove, each column is split into words on its own.
        """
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
            return hash_pieces(self.tokenizers.tokenizer(None).words(self.normalizer.apply(texts)))
        if by_characters:
            return hash_characters(texts, self.normalizer)
        return hash_words(texts, self.normalizer, symbols=False)

    @property
    def _rule(self) -> Rule:
        return Rule(self.n_grams, self.min_overlap, self.count_boilerplate)

    @cached_property
    def _firsts(self) -> Counts:
        """The number of each benchmark's first item, followed by the count of all items."""
        return np.cumsum([0, *(items for _, items in self.usage.benchmarks)])

    # The documents

    def look_up(self, table: ItemTables, documents: Documents, threads: int = 1) -> Rows:
        """Search a batch for the items in `table`, and return sorted rows of `FoundItems`."""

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
        names = pa.array([name for name, _ in self.usage.benchmarks]).take(benchmarks)
        overlaps = best.found / best.size
        marks = {"benchmark": names, "item": pa.array(items), "overlap": pa.array(overlaps)}
        marks = {name: values.take(picks) for name, values in marks.items()}
        places = pc.binary_join_element_wise(names, pa.array(items).cast(pa.string()), ":")
        matches = Matches(rows, best.item, overlaps, places.cast(pa.large_string()))
        tally = self._tally(FoundItems(*verdicts.T))
        return Outcome(keep, None, marks, tally, matches, partial(_examples, rows, best))

    def _best(self, documents: Documents, verdicts: Rows) -> tuple[NDArray[np.intp], FoundItems]:
        """The positions of the documents that hold any item, and the best item of each.

        That is the item with the most overlap. Ties go to the longest, and then to the first.
        """
        rows, verdicts = documents.judged(verdicts)
        each = FoundItems(*verdicts.T)
        order = np.lexsort([~each.found, -(each.found / each.size), rows])
        best = order[run_starts(verdicts, 1)]
        return rows[best], FoundItems(*verdicts[best].T)

    def _places(self, items: Rows) -> tuple[NDArray[np.intp], Counts]:
        """Return each item's benchmark and its row there. `items` count through all benchmarks."""
        benchmarks = self._firsts.searchsorted(items.astype(np.int64), side="right") - 1
        return benchmarks, items.astype(np.int64) - self._firsts[benchmarks]

    # The summary and the report

    def _tally(self, verdicts: FoundItems) -> Tally:
        """Count the documents that hold an item: for each benchmark, and for each item.

        An item's key in the histogram also says how many copies of the item its benchmark has.
        """
        benchmarks, _ = self._places(verdicts.item)
        pairs = np.column_stack([verdicts.document, benchmarks.astype(np.uint64)])
        documents = histogram(benchmarks[run_starts(pairs, 2)])
        items = histogram(verdicts.item << np.uint64(32) | verdicts.copies)
        return Tally(histograms={"benchmarks": documents, "items": items})

    def summarize(self, tally: Tally, context: Context) -> Summary:
        keys, holders = np.array(tally.histogram("items"), np.uint64).reshape(-1, 2).T
        benchmarks, items = self._places(keys >> np.uint64(32))
        found = np.bincount(benchmarks, keys.astype(np.uint32), len(context.benchmarks))
        flagged = dict(tally.histogram("benchmarks"))
        return {
            "benchmarks": {
                each.name: {
                    "documents": flagged.get(i, 0),
                    "items": each.items,
                    "items_found": int(found[i]),
                    "items_too_short": self._count_too_short(each),
                }
                for i, each in enumerate(context.benchmarks)
            },
            "frequent_items": [
                {
                    "benchmark": context.benchmarks[benchmarks[i]].name,
                    "item": int(items[i]),
                    "documents": int(holders[i]),
                }
                for i in np.argsort(~holders, kind="stable")[:PASSAGES]
            ],
        }

    def _count_too_short(self, benchmark: Benchmark) -> int:
        return sum(int((runs.sizes == 0).sum()) for runs in self._item_runs(benchmark.texts))

    def annotate(self, examples: Examples, context: Context) -> Examples:
        return replace(examples, found=examples.found.map(partial(self._with_leak, context)))

    def _with_leak(self, context: Context, example: Example) -> Example:
        """Return `example` with a `Leak`, which says where in its text the item lies.

        Its verdict gives that place in words, and the report needs it in characters.
        """
        verdict = FoundItems(*np.array(example.verdict, np.uint64)[:, np.newaxis])
        [number], [item] = self._places(verdict.item)

        def words_before(end: int) -> int:
            text = pa.array([example.text[:end]], pa.large_string())
            return len(self._words(text, bool(verdict.by_characters[0]))[0])

        start, stop = (
            bisect_right(range(len(example.text) + 1), int(word), key=words_before) - 1
            for [word] in (verdict.start, verdict.stop)
        )
        benchmark, overlap = context.benchmarks[number], float(verdict.found[0] / verdict.size[0])
        leak = Leak(benchmark.name, int(item), benchmark.text(item), overlap, start, stop)
        return replace(example, leak=leak)


def _examples(rows: NDArray[np.intp], best: FoundItems, picker: Picker) -> Examples:
    def example(at: NDArray[np.intp]) -> Example:
        verdict = tuple(int(column[at[0]]) for column in best)
        return replace(picker.example(rows[at[0]]), verdict=verdict)

    return Examples(found=Shortlist.of(SAMPLED, [picker.hashes[rows]], example))
