"""Cuts every byte that lies in a repeated window, without making a key for each window.

A window is `min_bytes` consecutive bytes of one text. Its anchor is a long part of it that is
chosen by content (a minimizer), so equal windows have equal anchors. A span is a run of
consecutive windows that share one anchor. The bytes on both sides of an anchor are its flanks.

1. Spans meet by anchor. A span that is alone there has no repeated window, and one that equals an
   earlier span is repeated as a whole. That settles nearly all spans.
2. Where different spans share an anchor, one copy of each is asked for its flanks. Those meet by
   anchor again, and show exactly which windows are equal.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from _daskdedup.keys.rows import run_starts, sort_rows
from _daskdedup.keys.sorted_keys import look_up
from _daskdedup.substrings.cuts import cut_ranges, without_ranges
from _daskdedup.substrings.flanks import equal_windows, flank_keys
from _daskdedup.substrings.spans import periodic, span_density, span_keys
from daskdedup.methods.core.by_key import ByKey, Round
from daskdedup.methods.core.documents import Documents, Mask, Rows
from daskdedup.methods.core.examples import (
    PASSAGES,
    CutText,
    Example,
    Examples,
    Picker,
    Shortlist,
)
from daskdedup.methods.core.method import Input
from daskdedup.methods.core.outcome import Matches, Outcome, Tally
from daskdedup.methods.core.references import REFERENCE, references_first
from daskdedup.methods.core.stages import Blocks, KeyLayout
from daskdedup.options import option

ASKED = 2**64 - 1  # in place of a match: the second round needs this span's flanks


class SpanKeys(NamedTuple):
    """The columns of the first round's key rows, with one row for each span."""

    anchor: Rows  # the hash of the anchor and of any group
    document: Rows
    place: Rows  # the first window, and how many there are
    # The hash of the span. A periodic span, which repeats the bytes just before it, has its period.
    content: Rows


class RepeatedSpans(NamedTuple):
    """The columns of the verdicts: one for each run of repeated windows."""

    document: Rows
    place: Rows
    match: Rows  # a document that has them too
    copies: Rows  # how often they occur, at least. In a periodic span, the period


class Copies(NamedTuple):
    """The columns of rows that each stand for some spans with the same bytes, and count them.

    They sort by anchor and content, and then in the order of the corpus, with references first.
    """

    anchor: Rows
    content: Rows
    order: Rows  # the document, as `references_first` gives it
    place: Rows
    copies: Rows


class Variants(NamedTuple):
    """The distinct spans among some key rows, each with its first two copies."""

    rows: Rows  # sorted `Copies`, with a row for the first copy of each different span
    second: Rows  # the `order` of the next copy, if there is one
    contested: Mask  # whether a different span has the same anchor
    referenced: Mask  # whether a span of a reference has the same anchor

    @classmethod
    def of(cls, blocks: Blocks) -> Self:
        """Find the distinct spans in blocks of `SpanKeys`. Memory does not grow with the copies."""
        rows = _first_two(np.concatenate([_first_two(_copies(keys)) for keys in blocks]))
        firsts = np.flatnonzero(run_starts(rows, 2))
        second = Copies(*rows.T).order.take(firsts + 1, mode="clip")
        rows = rows[firsts]
        anchors = run_starts(rows, 1).cumsum()
        references = np.bincount(anchors, Copies(*rows.T).order < REFERENCE)
        return cls(rows, second, np.bincount(anchors)[anchors] > 1, references[anchors] > 0)


class ByteRanges(NamedTuple):
    """The columns of the ranges of bytes that are cut from the texts of a batch."""

    row: NDArray[np.int64]
    start: NDArray[np.int64]
    stop: NDArray[np.int64]
    verdict: NDArray[np.int64]  # the position, among the batch's verdicts, of its most repeated one


@dataclass(frozen=True, kw_only=True)
class Substrings(ByKey):
    """Cut long passages that were seen before, byte for byte.

    A byte goes if it lies in `min_bytes` bytes of a text that also occur earlier in the corpus.
    Each cut shrinks to whole sentences, and leaves tables and fenced blocks whole. A document that
    is left with only a scrap is dropped. `mark` adds `substrings_keep`, `substrings_text` and
    `substrings_removed`, which counts bytes.
    """

    name: ClassVar = "substrings"
    purpose: ClassVar = "long repeated passages"
    reads: ClassVar = Input.STRING
    supports: ClassVar = "group_by", "against"

    min_bytes: int = option(
        500,
        "The shortest passage to cut, in bytes of UTF-8.",
        least=1,
        most=100_000,
        changes_keys=True,
        common=True,
    )
    all_copies: bool = option(False, "Cut the first copy of a passage too.")
    whole_words: bool = option(
        True,
        "Shrink each cut to whitespace. If not, cut the exact ranges, and ignore whole_sentences "
        "and min_doc_bytes.",
    )
    whole_sentences: bool = option(
        True, "Shrink each cut to whole sentences, and keep it out of tables and fenced blocks."
    )
    min_doc_bytes: int = option(
        200,
        "Drop a document that the cuts leave with fewer bytes, and under a third of its text.",
        least=0,
    )

    def settings(self) -> dict[str, Any]:
        unused = () if self.whole_words else ("whole_sentences", "min_doc_bytes")
        return {name: value for name, value in super().settings().items() if name not in unused}

    @property
    def marks(self) -> dict[str, pa.DataType]:
        return {"keep": pa.bool_(), "text": pa.large_string(), "removed": pa.int64()}

    @property
    def layout(self) -> KeyLayout:
        """The shape of the key rows: `[hash of the anchor, document, place, hash of the span]`.

        A document has one row for each span. There is no column for the value of `group_by`, since
        that is hashed together with the anchor.
        """
        density = span_density(self.min_bytes)
        return KeyLayout(hash_columns=1, extra_columns=2, keys_per_byte=density, compressed=True)

    @property
    def rounds(self) -> tuple[Round, ...]:
        return (Flanks(self),)

    def sign(self, documents: Documents, threads: int = 1) -> Rows:
        def keys(part: Documents) -> Rows:
            return span_keys(part.texts, part.numbers, _groups(part), self.min_bytes)

        return np.concatenate(documents.map(keys, threads))[np.newaxis]

    def find(self, keys: Rows, known: Rows | None = None) -> Rows:
        starts = run_starts(keys, self.key_words)
        alone = starts & np.roll(starts, -1) & ~periodic(SpanKeys(*keys.T).place)
        return np.concatenate(list(self.find_frequent([keys.compress(~alone, axis=0)], None)))

    def find_frequent(self, keys: Blocks, known: Rows | None) -> Iterator[Rows]:
        variants = Variants.of(keys)
        for block in keys:
            document, place, period = SpanKeys(*block[periodic(SpanKeys(*block.T).place)].T)[1:]
            verdicts = [
                RepeatedSpans(document, place, document, period),
                *self._judge(block, variants),
            ]
            rows = np.concatenate([np.column_stack(each) for each in verdicts])
            found = RepeatedSpans(*rows.T)
            yield rows.compress((found.document < REFERENCE) | (found.match == ASKED), axis=0)

    def arrange(self, verdicts: Rows) -> Rows:
        return sort_rows(verdicts.compress(RepeatedSpans(*verdicts.T).match != ASKED, axis=0))

    def matches(self, verdicts: Rows) -> Rows:
        return RepeatedSpans(*verdicts.T).match

    def ranges(self, documents: Documents, verdicts: Rows) -> NDArray[np.int64]:
        """A row of `ByteRanges` for each cut in a batch, given the verdicts of its partition."""
        rule = self.min_bytes, self.all_copies, self.usage.references_only
        rows, own = documents.judged(verdicts)
        return cut_ranges(documents.texts, rows, own, *rule, self.whole_words, self.whole_sentences)

    def apply(self, documents: Documents, verdicts: Rows, threads: int = 1) -> Outcome:
        ranges = self.ranges(documents, verdicts)
        left, blank = without_ranges(documents.texts, ranges)
        sizes = Documents.of(left).sizes
        removed = documents.sizes - sizes
        scraps = (sizes < self.min_doc_bytes) & (3 * sizes < documents.sizes) & self.whole_words
        keep = ~(blank | scraps) | (removed == 0)
        counts = Counter(
            passages_removed=len(ranges),
            documents_edited=int(np.count_nonzero(removed)),
        )
        outcome = Outcome(keep, documents.with_nulls(left), {"removed": removed}, Tally(counts))
        cuts = ByteRanges(*ranges.T)
        repeats = RepeatedSpans(*documents.judged(verdicts)[1][cuts.verdict].T)
        examples = partial(_examples, cuts, repeats, outcome)
        return replace(outcome, matches=_match_of_longest(cuts, repeats), examples=examples)

    def _judge(self, keys: Rows, variants: Variants) -> tuple[RepeatedSpans, RepeatedSpans]:
        """Return verdicts on the spans in `keys` that are repeated whole, and questions on others.

        A question is a verdict whose match is `ASKED`. It has the second round compare the span's
        flanks, because a different span among `variants` has the same anchor.
        """
        rows = _copies(keys)
        at = look_up(variants.rows, rows, 2)
        span, first = Copies(*rows.T), Copies(*variants.rows[at].T)
        is_first = (span.order == first.order) & (span.place == first.place)
        asked, stands_for = variants.contested[at] & is_first, first.copies
        if self.usage.references_only:
            # An earlier copy in the corpus justifies no cut here, so every copy is asked, and not
            # just the first.
            repeated = first.order < REFERENCE
            asked = variants.referenced[at] & np.where(repeated, asked, True)
            stands_for = np.where(repeated, first.copies, span.copies)
        else:
            repeated = first.copies > 1 if self.all_copies else ~is_first
        document = references_first(span.order)
        match = references_first(np.where(is_first, variants.second[at], first.order))
        questions = document, span.place, np.full_like(match, ASKED), stands_for
        return (
            RepeatedSpans(
                *(each[repeated] for each in (document, span.place, match, first.copies))
            ),
            RepeatedSpans(*(each[asked] for each in questions)),
        )


@dataclass(frozen=True)
class Flanks(Round):
    """The second round, which compares the bytes on both sides of anchors that spans share.

    A key is the anchor's 128-bit hash, and its row holds those bytes, the flanks.
    """

    method: Substrings

    name: ClassVar = "flanks"
    key_words: ClassVar = 2

    def questions(self, verdicts: Rows) -> Rows:
        document, place, match, copies = RepeatedSpans(*verdicts.T)
        return sort_rows(np.column_stack([document, place, copies])[match == ASKED])

    def sign(self, documents: Documents, questions: Rows) -> Rows:
        rows, own = documents.judged(questions)
        return flank_keys(documents.texts, rows, own, _groups(documents), self.method.min_bytes)

    def find(self, keys: Rows) -> Rows:
        method = self.method
        rule = REFERENCE, method.all_copies, method.usage.references_only
        return equal_windows(keys, method.min_bytes, *rule)


def _match_of_longest(cuts: ByteRanges, repeats: RepeatedSpans) -> Matches:
    """For each edited document, the match of its longest cut. `repeats` has each cut's verdict."""
    order = np.lexsort([cuts.start - cuts.stop, cuts.row])
    rows, firsts = np.unique(cuts.row[order], return_index=True)
    return Matches(rows, repeats.match[order[firsts]])


def _examples(
    cuts: ByteRanges, repeats: RepeatedSpans, outcome: Outcome, picker: Picker
) -> Examples:
    """Choose a batch's examples of edited documents, and of the most repeated passages.

    Two cuts count as one passage if they are equally frequent and first seen in one document.
    """
    texts = picker.documents.texts
    copies = np.where(periodic(repeats.place), np.uint64(2), repeats.copies)

    def cut_text(row: int) -> CutText:
        own = slice(*cuts.row.searchsorted([row, row + 1]))
        ranges = zip(cuts.start[own].tolist(), cuts.stop[own].tolist(), strict=True)
        return CutText(texts[row].as_buffer().to_pybytes(), list(ranges))

    def passage(places: NDArray[np.intp]) -> Example:
        row, start, stop, _ = (int(column[places[0]]) for column in cuts)
        return picker.passage(row, int(copies[places[0]]), cut_text(row), start, stop)

    first = np.minimum(references_first(repeats.match), references_first(repeats.document))
    edited = picker.changes(
        outcome.text, lambda row: cut_text(row).stretches(), outcome.marks["removed"]
    )
    return replace(edited, passages=Shortlist.of(PASSAGES, [~copies, first], passage))


def _groups(documents: Documents) -> Rows:
    return np.zeros_like(documents.numbers) if documents.groups is None else documents.groups


def _copies(keys: Rows) -> Rows:
    """A row of `Copies`, with a count of 1, for each row of `SpanKeys` that is not periodic.

    A periodic span repeats the bytes just before it.
    """
    anchor, document, place, content = keys.compress(~periodic(SpanKeys(*keys.T).place), axis=0).T
    return np.column_stack(
        Copies(anchor, content, references_first(document), place, np.ones_like(place))
    )


def _first_two(rows: Rows) -> Rows:
    """Sort rows of `Copies`, and keep only the first two of each distinct span.

    The first gets the total count of the span's copies.
    """
    rows = sort_rows(rows)
    firsts, copies = run_starts(rows, 2), Copies(*rows.T).copies
    totals = np.add.reduceat(copies, np.flatnonzero(firsts))
    copies[:], copies[firsts] = 0, totals
    return rows.compress(firsts | np.roll(firsts, 1), axis=0)
