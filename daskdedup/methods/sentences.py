"""Cuts repeated sentences by the rule of the C4 corpus.

A window is a run of consecutive sentences. Of all equal windows, only the first stays. A key row
is `[hash, group, document, window]`, where the last column numbers the windows of the document.
"""

from collections import Counter
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from _daskdedup.keys.rows import run_starts, sort_rows
from _daskdedup.sentences.spaces import with_spaces
from _daskdedup.sentences.spared import shrink_runs
from _daskdedup.sentences.splitlines import splitlines
from _daskdedup.sentences.window_keys import window_keys
from daskdedup.config import SentDedupConfig
from daskdedup.methods.core.by_key import ByKey
from daskdedup.methods.core.documents import Documents, Mask, Rows, rows_about
from daskdedup.methods.core.examples import (
    PASSAGES,
    CutText,
    Example,
    Examples,
    Picker,
    Shortlist,
    Stretch,
)
from daskdedup.methods.core.indexed import Indexed
from daskdedup.methods.core.method import Input, preset_option
from daskdedup.methods.core.normalizing import AS_DATATROVE, DEFAULT_STEPS, Normalizing
from daskdedup.methods.core.outcome import Outcome, Tally
from daskdedup.methods.core.stages import Blocks, KeyLayout
from daskdedup.methods.core.tokenizing import Tokenizing, text_fingerprint
from daskdedup.methods.core.usage import Usage
from daskdedup.methods.core.windows import hash_windows
from daskdedup.options import option
from daskdedup.text.arrow import offsets_of
from daskdedup.text.languages.choice import TokenizerChoice
from daskdedup.text.located import spans_of_sentences
from daskdedup.text.pieces import between, join, owners, tiles
from daskdedup.text.tokenizer import Pieces, Tokenizer

INDEX_FILE = "{name}..c4_index"  # two dots, as datatrove has
PRESETS = {
    "datatrove": {
        "exact_cuts": False,
        "drop_empty": True,
        **AS_DATATROVE,
        "ambiguous_codes": "refuse",
    }
}


class RepeatedWindows(NamedTuple):
    """The columns of the verdicts: one for each window, or run of sentences, that is to be cut."""

    document: Rows
    window: Rows
    hash: Rows
    occurrences: Rows
    first: Rows  # the document that keeps the window


class SentenceCuts(NamedTuple):
    """Some documents of one language, split into sentences, and what is cut from them.

    Each mask has an entry for every sentence of all the documents.
    """

    sentences: Pieces  # each with the whitespace before it
    repeated: Mask  # in a window that was seen before
    removed: Mask  # repeated, and spared neither by `min_words_to_remove_span` nor by `shrink_runs`
    texts: pa.LargeStringArray  # what is left of each document

    @property
    def counts(self) -> NDArray[np.int64]:
        """The number of sentences removed from each document."""
        return np.bincount(owners(self.sentences.starts)[self.removed], minlength=len(self.texts))


class RemovedSentences(NamedTuple):
    """Which sentences were removed from some documents, without their text."""

    numbers: Rows  # of the documents
    starts: NDArray[np.int64]  # the position in `removed` of each document's first sentence
    removed: Mask

    def cut_by(self, verdicts: Rows, n_sentences: int) -> Rows:
        """Those of the sorted `verdicts` on these documents whose window lost a sentence."""
        rows, own = rows_about(self.numbers, verdicts)
        first = self.starts[rows] + RepeatedWindows(*own.T).window.astype(np.int64)
        bounds = np.minimum([first, first + n_sentences], self.starts[rows + 1])
        before, after = np.append(0, np.cumsum(self.removed))[bounds]
        return own.compress(before < after, axis=0)


@dataclass(frozen=True, kw_only=True)
class Sentences(ByKey):
    """Cut runs of sentences that were seen before.

    The first copy of each run stays, and a document that is cut down to too little is dropped. No
    cut starts or ends within a table or a fenced block.
    `mark` adds `sentences_keep`, `sentences_text` and `sentences_removed`.
    """

    name: ClassVar = "sentences"
    purpose: ClassVar = "repeated runs of sentences"
    presets: ClassVar = PRESETS
    reads: ClassVar = Input.STRING
    supports: ClassVar = "group_by", "language_column", "against", "index"

    preset: str | None = preset_option(
        PRESETS, "datatrove: its decisions as one task, bit for bit."
    )
    exact_cuts: bool = option(
        True,
        "Cut only sentences that matched, and change nothing else. If not, a cut can shift or "
        "break a table or a fenced block, and line breaks can change, as in datatrove.",
    )
    drop_empty: bool = option(False, "Drop the documents whose text is empty to begin with.")
    config: SentDedupConfig = SentDedupConfig(norm_config=DEFAULT_STEPS)
    normalizing: Normalizing = Normalizing()
    tokenizing: Tokenizing = Tokenizing()

    @classmethod
    def derive(cls, values: dict[str, Any], named: Collection[str], usage: Usage) -> dict[str, Any]:
        return Normalizing.derive(values)

    @cached_property
    def tokenizers(self) -> TokenizerChoice | None:
        config = self.config
        limits = config.min_doc_words, config.min_num_sentences, config.min_words_to_remove_span
        needed = config.split_sentences or max(limits) > 0
        return self.tokenizing.choice(self.usage) if needed else None

    def validate(self) -> None:
        if self.tokenizers and (self.config.split_sentences or self.config.min_num_sentences > 1):
            self.tokenizers.require_sentences()

    @property
    def marks(self) -> dict[str, pa.DataType]:
        return {"keep": pa.bool_(), "text": pa.large_string(), "removed": pa.int64()}

    @property
    def layout(self) -> KeyLayout:
        return KeyLayout(
            hash_columns=1, grouped=self.usage.grouped, extra_columns=1, keys_per_byte=1 / 32
        )

    @property
    def indexed(self) -> Indexed:
        return Indexed(
            layout=self.layout,
            file=INDEX_FILE,
            hash_bits=self.config.hash_config.precision,
            datatrove_file=r".*\.c4_index",
            tokenized=self.config.split_sentences,
        )

    def fingerprint(self) -> dict[str, str]:
        return text_fingerprint(self.tokenizers)

    def sign(self, documents: Documents, threads: int = 1) -> Rows:
        return np.concatenate(documents.map(self._sign, threads))[np.newaxis]

    def count_keys(self, documents: Documents, keys: Rows) -> Counter[str]:
        return Counter(windows=keys.shape[1])

    def find(self, keys: Rows, known: Rows | None = None) -> Rows:
        first = run_starts(keys, self.key_words)
        repeats = np.zeros_like(first) if self.usage.references_only else ~first
        rows = np.flatnonzero(repeats if known is None else repeats | (known != 0))
        bounds = np.flatnonzero(np.append(first, True))
        runs = bounds.searchsorted(rows, side="right") - 1
        documents, windows = keys[:, self.key_words :].T
        holders = documents[bounds[runs]]
        if known is not None:
            holders = np.where(known[rows], known[rows], holders)
        occurrences = (bounds[runs + 1] - bounds[runs]).astype(np.uint64)
        return np.column_stack(
            RepeatedWindows(documents[rows], windows[rows], keys[rows, 0], occurrences, holders)
        )

    def find_frequent(self, keys: Blocks, known: Rows | None) -> Iterator[Rows]:
        occurrences, first = sum(map(len, keys)), next(iter(keys))[:1]
        for i, block in enumerate(keys):
            rows = np.concatenate([first, block]) if i else block
            verdicts = self.find(rows, None if known is None else known.repeat(len(rows)))
            RepeatedWindows(*verdicts.T).occurrences[:] = occurrences
            yield verdicts[-len(block) :]  # the key's first row was judged with the first block

    def matches(self, verdicts: Rows) -> Rows:
        return RepeatedWindows(*verdicts.T).first

    def apply(
        self,
        documents: Documents,
        verdicts: Rows,
        threads: int = 1,
        watch: Callable[[Documents, SentenceCuts], None] | None = None,
    ) -> Outcome:
        """Cut the repeated sentences from a batch, and drop documents that become too short.

        The documents that have a verdict are cut in slices. `watch`, if given, is called with each
        slice and its cuts.
        """
        keep = (documents.sizes > 0) | ~documents.present | (not self.drop_empty)
        edited = np.zeros(len(documents), np.bool_)
        removed = np.zeros(len(documents), np.int64)
        slices: list[RemovedSentences] = []

        def edit(part: Documents) -> tuple[NDArray[np.intp], pa.LargeStringArray]:
            rows = documents.numbers.searchsorted(part.numbers)
            cuts = self.cut(part, verdicts)
            if watch:
                watch(part, cuts)
            slices.append(RemovedSentences(part.numbers, cuts.sentences.starts, cuts.removed))
            changed = pc.not_equal(cuts.texts, part.texts).to_numpy(zero_copy_only=False)
            removed[rows], edited[rows] = cuts.counts, changed
            left = cuts.texts.filter(changed)
            keep[rows[changed]] = self._long_enough(part, left)
            return rows[changed], left

        texts = documents.texts
        first, stop = _verdict_ranges(documents, verdicts)
        if len(judged := np.flatnonzero(first < stop)):
            rows, left = zip(*documents[judged].map(edit, threads), strict=True)
            in_order = pa.concat_arrays(left).take(np.concatenate(rows).argsort())
            texts = pc.replace_with_mask(texts, edited, in_order)
        counts = Counter(
            sentences_removed=int(removed.sum()),
            documents_edited=int(edited.sum()),
        )
        outcome = Outcome(keep, documents.with_nulls(texts), {"removed": removed}, Tally(counts))
        return replace(outcome, examples=partial(self._examples, verdicts, slices, outcome))

    def cut(self, documents: Documents, verdicts: Rows) -> SentenceCuts:
        """Cut from documents of one language the runs of sentences that `verdicts` name.

        `verdicts` are sorted rows that start with a document and the number of a run's first
        sentence. Whitespace may be stripped from the ends of a text, so pass only documents that
        have a verdict.
        """
        if self.exact_cuts:
            spans = spans_of_sentences(documents.texts, self.split(documents))
            sentences = tiles(documents.texts, spans)
        elif self.config.split_sentences:
            # As in datatrove, these include blank sentences, which `sign` did not count.
            sentences = between(documents.texts, self._tokenizer(documents).spans(documents.texts))
        else:
            sentences = Pieces(*splitlines(documents.texts))
        repeated = self._repeated(documents, sentences.starts, verdicts)
        removed = repeated.copy()
        if (least := self.config.min_words_to_remove_span) > 0:
            # datatrove counts, and restores, only the first sentence of a run.
            opens = np.diff(owners(sentences.starts), prepend=-1) > 0
            opens[1:] |= ~repeated[:-1]
            heads = np.flatnonzero(repeated & opens)
            words = self._tokenizer(documents).count_words(sentences.strings.take(heads), least)
            removed[heads] = words >= least
        if self.exact_cuts:
            removed = shrink_runs(documents.texts, *sentences, removed, self._trusts_splits)
        left = join(sentences, ~removed, self._separator)
        stripped = pc.utf8_ltrim_whitespace(left)
        if self.exact_cuts:  # only the whitespace that followed a cut
            stripped = pc.if_else(removed[sentences.starts[:-1]], stripped, left)
        return SentenceCuts(sentences, repeated, removed, stripped)

    @property
    def _trusts_splits(self) -> bool:
        """Whether the user has said where sentences end: at line breaks, or by a tokenizer."""
        return not (self.config.split_sentences and self.tokenizers) or self.tokenizers.has_object

    @property
    def _separator(self) -> str:
        return "" if self.exact_cuts or self.config.split_sentences else "\n"

    def split(self, documents: Documents) -> Pieces:
        """Split documents of one language into the sentences, or lines, that are compared."""
        if self.config.split_sentences:
            return self._tokenizer(documents).sentences(documents.texts)
        return Pieces(*splitlines(documents.texts))

    def _tokenizer(self, documents: Documents) -> Tokenizer:
        assert self.tokenizers
        return self.tokenizers.tokenizer(documents.language)

    def _examples(
        self, verdicts: Rows, slices: list[RemovedSentences], outcome: Outcome, picker: Picker
    ) -> Examples:
        def stretches(row: int) -> Iterator[Stretch]:
            return CutText.of_pieces(*self._pieces(picker, verdicts, row)).stretches()

        edited = picker.changes(outcome.text, stretches, outcome.marks["removed"])
        cut = [each.cut_by(verdicts, self.config.n_sentences) for each in slices]
        own = sort_rows(np.concatenate([verdicts[:0], *cut]))
        return replace(edited, passages=self._passages(picker, verdicts, own))

    def _pieces(self, picker: Picker, verdicts: Rows, row: int) -> tuple[list[bytes], list[bool]]:
        """The sentences of one document as UTF-8, and for each whether it is removed."""
        sentences, _, removed, _ = self.cut(picker.documents[row : row + 1], verdicts)
        pieces = [(each + self._separator).encode() for each in sentences.strings.to_pylist()]
        return pieces, removed.tolist()

    def _passages(self, picker: Picker, verdicts: Rows, cut: Rows) -> Shortlist[Example]:
        """Examples of the batch's most repeated passages. `cut` has the verdicts that led to a cut.

        A passage is made of consecutive windows of `n_sentences` that all occur equally often.
        """
        rows, own = picker.documents.judged(cut)
        documents, windows, hashes, counts, _ = RepeatedWindows(*own.T)
        runs = np.column_stack([documents, windows - np.arange(len(rows), dtype=np.uint64), counts])
        starts = np.flatnonzero(run_starts(runs, 3))
        lengths = np.diff(starts, append=len(windows)) + self.config.n_sentences - 1
        rows, groups = rows[starts], picker.documents.groups

        def passage(places: NDArray[np.intp]) -> Example:
            row, start, length = rows[places[0]], starts[places[0]], lengths[places[0]]
            pieces, removed = self._pieces(picker, verdicts, row)
            first, stop = int(windows[start]), int(windows[start]) + int(length)
            gone = first + np.flatnonzero(removed[first:stop])
            bounds = (sum(map(len, pieces[:at])) for at in (gone[0], gone[-1] + 1))
            return picker.passage(
                row, int(counts[start]), CutText.of_pieces(pieces, removed), *bounds
            )

        priorities = [~counts[starts], hashes[starts], *([] if groups is None else [groups[rows]])]
        return Shortlist.of(PASSAGES, priorities, passage)

    def _sign(self, documents: Documents) -> Rows:
        sentences, starts = self.split(documents)
        simple = with_spaces(self.normalizing.normalizer(self.config.norm_config).apply(sentences))
        n = self.config.n_sentences
        hashes, _ = hash_windows(Pieces(simple, starts), n, self.config.hash_config)
        groups = [] if documents.groups is None else [documents.groups]
        return window_keys(simple, starts, n, hashes, np.column_stack([*groups, documents.numbers]))

    def _repeated(self, documents: Documents, starts: NDArray[np.int64], verdicts: Rows) -> Mask:
        """A mask over all the documents' sentences, True for those in a run that a verdict names.

        `starts` has the position of each document's first sentence.
        """
        first, stop = _verdict_ranges(documents, verdicts)
        bounds = np.append(0, np.cumsum(stop - first))
        rows = owners(bounds)
        windows = verdicts[np.arange(len(rows)) + (first - bounds[:-1])[rows], 1].astype(np.int64)

        def edges(shift: int) -> NDArray[np.int64]:
            at = np.minimum(starts[rows] + windows + shift, starts[rows + 1])
            return np.bincount(at, minlength=starts[-1] + 1)

        return np.cumsum(edges(0) - edges(self.config.n_sentences))[:-1] > 0

    def _long_enough(self, documents: Documents, texts: pa.LargeStringArray) -> Mask:
        keep = np.diff(offsets_of(texts)) > 0
        if (words := self.config.min_doc_words) > 0:
            keep &= self._tokenizer(documents).count_words(texts, words) >= words
        # To datatrove every text has one sentence at least.
        if (sentences := self.config.min_num_sentences) > 1:
            spans = self._tokenizer(documents).spans(texts.filter(keep))
            keep[keep] = np.diff(spans.starts) >= sentences
        return keep


def _verdict_ranges(
    documents: Documents, verdicts: Rows
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """For each document, the start and the stop of its rows among the sorted `verdicts`."""
    judged = verdicts[:, 0]
    return judged.searchsorted(documents.numbers), judged.searchsorted(documents.numbers, "right")
