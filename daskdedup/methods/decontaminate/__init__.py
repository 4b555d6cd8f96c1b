"""Removes the documents that hold an item of a benchmark.

`items` divides the benchmarks' rows into parts, `table` indexes and finds those by the numbers in
`rule`, `rephrased` finds reworded questions, and `counts` makes the summary.
"""

from bisect import bisect_right
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from _daskdedup.keys.rows import run_starts, sort_rows
from daskdedup.config import TextNormConfig
from daskdedup.errors import OptionError
from daskdedup.methods.core.benchmarks import Benchmark
from daskdedup.methods.core.documents import Documents, Rows
from daskdedup.methods.core.examples import SAMPLED, Example, Examples, Leak, Picker, Shortlist
from daskdedup.methods.core.method import Context, Method, Summary, preset_option
from daskdedup.methods.core.normalizing import AS_DATATROVE, DEFAULT_STEPS, Normalizing
from daskdedup.methods.core.outcome import Matches, Outcome, Tally, histogram
from daskdedup.methods.core.stages import KeyLayout, OfBatch, Stages, Stream
from daskdedup.methods.core.tokenizing import Tokenizing, text_fingerprint
from daskdedup.methods.core.usage import Usage
from daskdedup.methods.decontaminate.counts import ItemCounts
from daskdedup.methods.decontaminate.items import Items
from daskdedup.methods.decontaminate.rephrased import MOST_ITEMS, WHOLE, Questions, is_prompt
from daskdedup.methods.decontaminate.rule import Rule
from daskdedup.methods.decontaminate.table import ItemTable
from daskdedup.methods.decontaminate.tokens import Counts, Splitter, turns_of
from daskdedup.options import option
from daskdedup.text.embedding.embedder import load_embedder
from daskdedup.text.embedding.files import DEFAULT_MODEL
from daskdedup.text.languages.choice import TokenizerChoice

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
    found: Rows  # the weight of the item's tokens that are there
    size: Rows  # and of those that count
    start: Rows  # the tokens of the document that hold them
    stop: Rows
    # 1 if a turn only rewords the item. Then `found / size` is their cosine, and not an overlap.
    rephrased: Rows


@dataclass(frozen=True, kw_only=True)
class Decontaminate(Method):
    """Remove documents that hold an item of a benchmark.

    A document goes if it has an item's question, or 30 words of its other columns. A question of up
    to 12 words must appear whole. `mark` adds `decontaminate_keep`, `decontaminate_benchmark`,
    `decontaminate_item` and `decontaminate_overlap`, and with `rephrased` also
    `decontaminate_rephrased`.
    """

    name: ClassVar = "decontaminate"
    purpose: ClassVar = "documents that hold a benchmark's item"
    example: ClassVar = "--benchmark gsm8k.parquet question"
    presets: ClassVar = PRESETS
    supports: ClassVar = ("benchmarks",)

    preset: str | None = preset_option(
        PRESETS, "datatrove: its n-gram filter, with a question's column and then an answer's."
    )
    min_overlap: float = option(
        0.7,
        "The share of a question's or another part's words that a document must have. With 0, an "
        "item's columns are one text, and one run of it is enough.",
        least=0,
        most=1,
        common=True,
    )
    n_grams: int = option(5, "Words or other tokens in a run.", least=1, most=1000)
    count_boilerplate: bool = option(
        False, "Let a run that three or more texts share count, for the first two of them."
    )
    find_query_ngrams: bool = option(
        True,
        "Use all of an item's columns. If not, they are one text, and only its runs that reach the "
        "last column count.",
    )
    rephrased: bool = option(
        False,
        "Also remove short texts and chat turns that reword a question. It needs the extra "
        "`semantic`, and is far slower.",
        common=True,
    )
    model: str = option(
        DEFAULT_MODEL,
        "The ONNX model for rephrased: its name on the Hugging Face Hub, or its folder.",
        metavar="NAME",
    )
    config: TextNormConfig = DEFAULT_STEPS
    normalizing: Normalizing = Normalizing()
    tokenizing: Tokenizing = Tokenizing()

    @classmethod
    def derive(cls, values: dict[str, Any], named: Collection[str], usage: Usage) -> dict[str, Any]:
        return Normalizing.derive(values)

    @property
    def ignored_roles(self) -> Collection[str]:
        """A system message may hold example questions. The preset's decisions leave it out."""
        return super().ignored_roles if self.preset else ()

    @cached_property
    def tokenizers(self) -> TokenizerChoice | None:
        named = self.tokenizing.names_language(self.usage)
        return self.tokenizing.choice(self.usage) if named else None

    def validate(self) -> None:
        _ = self.tokenizers  # which raises for a language that has none
        if self.model != DEFAULT_MODEL and not self.rephrased:
            raise OptionError("model serves only to find reworded items. Pass rephrased too.")

    def settings(self) -> dict[str, Any]:
        unused = () if self.rephrased else ("model",)
        return {name: value for name, value in super().settings().items() if name not in unused}

    def fingerprint(self) -> dict[str, str]:
        versions = text_fingerprint(self.tokenizers)
        return versions | (load_embedder(self.model).fingerprint() if self.rephrased else {})

    @property
    def marks(self) -> dict[str, pa.DataType]:
        marks = {"benchmark": pa.string(), "item": pa.int64(), "overlap": pa.float64()}
        return super().marks | marks | ({"rephrased": pa.bool_()} if self.rephrased else {})

    def plan(self, stages: Stages) -> Stream:
        tables = stages.broadcast("table", partial(self.tabulate, stages.benchmarks))
        stages.send_to_client(tables.bind(self._count_too_short))
        look_up = tables.bind(self.look_up)
        if not self.rephrased:
            return stages.look_up(look_up)
        if (items := self._firsts[-1]) > MOST_ITEMS:
            raise OptionError(
                f"The benchmarks have {items:,} items, and with rephrased the limit is "
                f"{MOST_ITEMS:,}. Divide them among several runs."
            )
        # A look-up would embed the texts again in every later pass, so the verdicts are stored.
        questions = stages.broadcast("questions", partial(self.embed_questions, stages.benchmarks))
        layout = KeyLayout(hash_columns=0, extra_columns=len(FoundItems._fields) - 1)
        return stages.sign(questions.bind(self.judge, look_up), layout, _count_too_long)

    # The table

    def tabulate(self, benchmarks: Sequence[Benchmark]) -> ItemTable:
        return ItemTable.of(self._items(benchmarks), self._rule)

    def embed_questions(self, benchmarks: Sequence[Benchmark]) -> Questions:
        # Which questions are embedded must not depend on a preset's tokens and runs.
        plain = Decontaminate()
        return Questions.of(benchmarks, plain._splitter, plain._rule, load_embedder(self.model))

    def _items(self, benchmarks: Sequence[Benchmark]) -> Items:
        if self.find_query_ngrams and not self._rule.any_run:
            return Items.by_parts(benchmarks, self._splitter)
        lead = None if self.find_query_ngrams else self.n_grams - 1
        return Items.as_one_part(benchmarks, self._splitter, lead)

    @property
    def _splitter(self) -> Splitter:
        return Splitter(self.normalizing.normalizer(self.config), self.tokenizers)

    @property
    def _rule(self) -> Rule:
        return Rule(self.n_grams, self.min_overlap, self.count_boilerplate)

    @cached_property
    def _firsts(self) -> Counts:
        """The number of each benchmark's first item, followed by the count of all items."""
        return np.cumsum([0, *(items for _, items in self.usage.benchmarks)])

    # The documents

    def look_up(self, table: ItemTable, documents: Documents, threads: int = 1) -> Rows:
        """Search a batch for the items in `table`, and return sorted rows of `FoundItems`."""

        def find(some: Documents) -> Rows:
            found = table.find(self._splitter.turns(some, joined=self._rule.any_run), self._rule)
            return _verdicts(some, found, rephrased=False)

        return sort_rows(np.concatenate(documents.map(find, threads)))

    def judge(
        self, questions: Questions, look_up: OfBatch, documents: Documents, threads: int
    ) -> Rows:
        """The verdicts of `look_up`, and those for the other items that the documents reword."""
        both = [look_up(documents, threads), self._reworded(questions, documents, threads)]
        verdicts = np.concatenate(both)
        each = FoundItems(*verdicts.T)
        verdicts = verdicts[np.lexsort([~each.found, each.rephrased, each.item, each.document])]
        return verdicts[np.newaxis, run_starts(verdicts, 2)]

    def _reworded(self, questions: Questions, documents: Documents, threads: int) -> Rows:
        """A row of `FoundItems` for each turn and item, if the turn rewords its question."""
        texts, firsts = turns_of(documents)
        turns, items, products = questions.find(texts, load_embedder(self.model), threads).T
        rows = firsts.searchsorted(turns, side="right") - 1
        tokens = self._splitter.split(texts).starts
        starts, stops = tokens[[turns, turns + 1]] - tokens[firsts[rows]]
        found = np.column_stack([rows, items, products, np.full_like(rows, WHOLE), starts, stops])
        return _verdicts(documents, found, rephrased=True)

    def apply(self, documents: Documents, verdicts: Rows, threads: int = 1) -> Outcome:
        rows, best = self._best(documents, verdicts)
        keep = np.ones(len(documents), np.bool_)
        keep[rows] = False
        picks = pa.array(np.cumsum(~keep) - 1, mask=keep)
        benchmarks, items = self._places(best.item)
        names = pa.array([name for name, _ in self.usage.benchmarks]).take(benchmarks)
        overlaps = best.found / best.size
        marks = {"benchmark": names, "item": pa.array(items), "overlap": pa.array(overlaps)}
        if self.rephrased:
            marks["rephrased"] = pa.array(best.rephrased > 0)
        marks = {name: values.take(picks) for name, values in marks.items()}
        places = pc.binary_join_element_wise(names, pa.array(items).cast(pa.string()), ":")
        matches = Matches(rows, best.item, overlaps, places.cast(pa.large_string()))
        tally = self._tally(FoundItems(*documents.judged(verdicts)[1].T))
        if self.rephrased:
            tally |= Tally(Counter(documents_rephrased=int(best.rephrased.sum())))
        return Outcome(keep, None, marks, tally, matches, partial(_examples, rows, best))

    def _best(self, documents: Documents, verdicts: Rows) -> tuple[NDArray[np.intp], FoundItems]:
        """The positions of the documents that hold any item, and the best item of each.

        That is the item with the most overlap. Ties go to the longest, and then to the first.
        A reworded item counts only if there is no other.
        """
        rows, verdicts = documents.judged(verdicts)
        each = FoundItems(*verdicts.T)
        order = np.lexsort([~each.found, -(each.found / each.size), each.rephrased, rows])
        best = order[run_starts(verdicts, 1)]
        return rows[best], FoundItems(*verdicts[best].T)

    def _places(self, items: Rows | Counts) -> tuple[NDArray[np.intp], Counts]:
        """Return each item's benchmark and its row there. `items` count through all benchmarks."""
        benchmarks = self._firsts.searchsorted(items.astype(np.int64), side="right") - 1
        return benchmarks, items.astype(np.int64) - self._firsts[benchmarks]

    # The summary and the report

    def _tally(self, verdicts: FoundItems) -> Tally:
        """Count the documents that hold an item: for each benchmark, and for each item."""
        benchmarks, _ = self._places(verdicts.item)
        pairs = np.column_stack([verdicts.document, benchmarks.astype(np.uint64)])
        documents = histogram(benchmarks[run_starts(pairs, 2)])
        return Tally(histograms={"benchmarks": documents, "items": histogram(verdicts.item)})

    def _counts(self, tally: Tally, context: Context) -> ItemCounts:
        items, documents = np.array(tally.histogram("items"), np.int64).reshape(-1, 2).T
        return ItemCounts(context.benchmarks, *self._places(items), documents)

    def leaked_items(self, tally: Tally, context: Context) -> pa.Table:
        return self._counts(tally, context).table()

    def summarize(self, tally: Tally, context: Context) -> Summary:
        counts, flagged = self._counts(tally, context), dict(tally.histogram("benchmarks"))
        return {
            "benchmarks": {
                each.name: {
                    "documents": flagged.get(i, 0),
                    "items": each.items,
                    "items_found": int((counts.benchmark == i).sum()),
                    **context.sent[i],
                }
                for i, each in enumerate(context.benchmarks)
            },
            **counts.most_frequent(),
        }

    def _count_too_short(self, table: ItemTable) -> list[Summary]:
        """For each benchmark, how many items are never found, and how many only as a whole turn."""
        kinds = table.too_short, table.only_whole
        counts = (np.diff(items.searchsorted(self._firsts)).tolist() for items in kinds)
        return [
            {"items_too_short": short, "items_only_whole": whole}
            for short, whole in zip(*counts, strict=True)
        ]

    def annotate(self, examples: Examples, context: Context) -> Examples:
        return replace(examples, found=examples.found.map(partial(self._with_leak, context)))

    def _with_leak(self, context: Context, example: Example) -> Example:
        """Return `example` with a `Leak`, which says where in its text the item lies.

        Its verdict gives that place in tokens, and the report needs it in characters.
        """
        verdict = FoundItems(*np.array(example.verdict, np.uint64)[:, np.newaxis])
        [number], [item] = self._places(verdict.item)

        def tokens_before(end: int) -> int:
            return len(
                self._splitter.split(pa.array([example.text[:end]], pa.large_string())).values
            )

        start, stop = (
            bisect_right(range(len(example.text) + 1), int(token), key=tokens_before) - 1
            for [token] in (verdict.start, verdict.stop)
        )
        benchmark, overlap = context.benchmarks[number], float(verdict.found[0] / verdict.size[0])
        leak = Leak(
            benchmark.name,
            int(item),
            benchmark.text(item),
            overlap,
            start,
            stop,
            bool(verdict.rephrased[0]),
        )
        return replace(example, leak=leak)


def _verdicts(documents: Documents, found: Counts, rephrased: bool) -> Rows:
    """Make rows of `FoundItems` from rows like those that `ItemTable.find` returns."""
    flags = np.full(len(found), rephrased, np.uint64)
    return np.column_stack([documents.numbers[found[:, 0]], found[:, 1:].astype(np.uint64), flags])


def _count_too_long(documents: Documents, _: Rows) -> Counter[str]:
    return Counter(too_long_to_embed=int(np.count_nonzero(~is_prompt(turns_of(documents)[0]))))


def _examples(rows: NDArray[np.intp], best: FoundItems, picker: Picker) -> Examples:
    def example(at: NDArray[np.intp]) -> Example:
        verdict = tuple(int(column[at[0]]) for column in best)
        return replace(picker.example(rows[at[0]]), verdict=verdict)

    return Examples(found=Shortlist.of(SAMPLED, [picker.hashes[rows]], example))
