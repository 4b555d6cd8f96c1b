"""Cuts every byte that lies in a repeated window, without a key for each window.

A window is `min_bytes` bytes of one text. Its anchor is a long part of it that its content chooses,
so equal windows have equal anchors. A span is a run of windows that share one anchor.

1. Spans meet by anchor. One that is alone there has no repeated window, and one that equals an
   earlier span is repeated as a whole. That settles nearly all.
2. Where different spans share an anchor, one copy of each is asked for the bytes on both sides of
   the anchor. Those meet by anchor again, and tell exactly which windows are equal.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from _daskdedup.keys.rows import run_starts, sort_rows
from _daskdedup.keys.sorted_keys import look_up
from _daskdedup.substrings.cuts import cut_ranges, without_ranges
from _daskdedup.substrings.flanks import equal_windows, flank_keys
from _daskdedup.substrings.spans import periodic, span_density, span_keys
from daskdedup.methods.documents import Documents, Mask, Rows
from daskdedup.methods.examples import (
    PASSAGE_CHARS,
    PASSAGES,
    Example,
    Examples,
    Picker,
    Shortlist,
    Stretch,
)
from daskdedup.methods.outcome import Matches, Outcome, Tally
from daskdedup.methods.plans import ByKey, Round
from daskdedup.methods.references import REFERENCE, Referencing, turns
from daskdedup.options import option

ASKED = 2**64 - 1  # in place of a match: the second round needs this span's flanks


class Spans(NamedTuple):
    """The columns of the first round's keys."""

    anchor: Rows  # a hash of it and of any group
    document: Rows
    place: Rows  # the first window, and how many there are
    content: Rows  # a hash. In a periodic span, which repeats what is just before it, the period


class Repeats(NamedTuple):
    """The columns of the verdicts: one for each run of repeated windows."""

    document: Rows
    place: Rows
    match: Rows  # a document that has them too
    copies: Rows  # how often they occur, at least. In a periodic span, the period


class Copies(NamedTuple):
    """The columns of rows that stand for equal spans, and sort as the corpus does."""

    anchor: Rows
    content: Rows
    turn: Rows  # see `turns`
    place: Rows
    copies: Rows


class Variants(NamedTuple):
    """The different spans among some keys."""

    rows: Rows  # the sorted `Copies` of the first of each
    second: Rows  # the turn of the next copy, if there is one
    contested: Mask  # another has the same anchor
    referenced: Mask  # a span of a reference has the same anchor

    @classmethod
    def of(cls, blocks: Iterable[Rows]) -> Self:
        """The memory that this takes does not grow with the number of copies."""
        rows = _first_two(np.concatenate([_first_two(_copies(keys)) for keys in blocks]))
        firsts = np.flatnonzero(run_starts(rows, 2))
        second = Copies(*rows.T).turn.take(firsts + 1, mode="clip")
        rows = rows[firsts]
        anchors = run_starts(rows, 1).cumsum()
        references = np.bincount(anchors, Copies(*rows.T).turn < REFERENCE)
        return cls(rows, second, np.bincount(anchors)[anchors] > 1, references[anchors] > 0)


class Cuts(NamedTuple):
    """The columns of the ranges of bytes that go."""

    row: NDArray[np.int64]
    start: NDArray[np.int64]
    stop: NDArray[np.int64]
    verdict: NDArray[np.int64]  # the one with the most copies, among those on the same batch


@dataclass(frozen=True, kw_only=True)
class Substrings(Referencing, ByKey):
    """Cut long passages that were seen before, byte for byte.

    A byte goes if it lies in `min_bytes` bytes of a text that also occur earlier in the corpus. A
    document that is left with nothing but whitespace is dropped. `mark` adds `substrings_keep`,
    `substrings_text` and `substrings_removed`, which counts bytes.
    """

    name: ClassVar = "substrings"
    purpose: ClassVar = "long repeated passages"
    count_labels: ClassVar = {
        "passages_removed": "passages removed",
        "documents_edited": "documents edited",
    }

    min_bytes: int = option(
        500,
        "The shortest passage to cut, in bytes of UTF-8.",
        least=1,
        most=100_000,
        changes_keys=True,
    )
    all_copies: bool = option(False, "Cut the first copy of a passage too.")
    whole_words: bool = option(
        True, "Shrink each cut to whitespace, where there is some within 64 bytes."
    )

    @property
    def marks(self) -> dict[str, pa.DataType]:
        return {"keep": pa.bool_(), "text": pa.large_string(), "removed": pa.int64()}

    @property
    def hash_words(self) -> int:
        return 1

    @property
    def key_words(self) -> int:
        return 1

    @property
    def compresses(self) -> bool:
        return True

    @property
    def rounds(self) -> tuple[Round, ...]:
        return (Flanks(self),)

    def key_bytes(self, documents: int, text_bytes: int) -> int:
        spans = documents + int(text_bytes * span_density(self.min_bytes))
        return spans * 8 * len(Spans._fields)

    def sign(self, documents: Documents, threads: int = 1) -> Rows:
        def keys(part: Documents) -> Rows:
            return span_keys(part.texts, part.numbers, _groups(part), self.min_bytes)

        return np.concatenate(documents.map(keys, threads))[np.newaxis]

    def find(self, keys: Rows, known: Rows | None = None) -> Rows:
        starts = run_starts(keys, self.key_words)
        alone = starts & np.roll(starts, -1) & ~periodic(Spans(*keys.T).place)
        return np.concatenate(list(self.find_frequent([keys.compress(~alone, axis=0)], None)))

    def find_frequent(self, keys: Iterable[Rows], known: Rows | None) -> Iterator[Rows]:
        variants = Variants.of(keys)
        for block in keys:
            document, place, period = Spans(*block[periodic(Spans(*block.T).place)].T)[1:]
            verdicts = [Repeats(document, place, document, period), *self._judge(block, variants)]
            rows = np.concatenate([np.column_stack(each) for each in verdicts])
            found = Repeats(*rows.T)
            yield rows.compress((found.document < REFERENCE) | (found.match == ASKED), axis=0)

    def arrange(self, verdicts: Rows) -> Rows:
        return sort_rows(verdicts.compress(Repeats(*verdicts.T).match != ASKED, axis=0))

    def matches(self, verdicts: Rows) -> Rows:
        return Repeats(*verdicts.T).match

    def apply(self, documents: Documents, verdicts: Rows, threads: int = 1) -> Outcome:
        ranges = self._ranges(documents, verdicts)
        left, blank = without_ranges(documents.texts, ranges)
        removed = documents.sizes - Documents.of(left).sizes
        keep = ~blank | (removed == 0)
        counts = Counter(
            passages_removed=len(ranges),
            documents_edited=int(np.count_nonzero(removed)),
            documents_dropped=int((~keep).sum()),
        )
        return Outcome(keep, documents.with_nulls(left), {"removed": removed}, Tally(counts))

    def explain(self, documents: Documents, verdicts: Rows) -> Matches:
        """A document's match is that of its longest cut."""
        cuts = Cuts(*self._ranges(documents, verdicts).T)
        order = np.lexsort([cuts.start - cuts.stop, cuts.row])
        rows, firsts = np.unique(cuts.row[order], return_index=True)
        longest = cuts.verdict[order[firsts]]
        return Matches(rows, self.matches(documents.judged(verdicts)[1][longest]))

    @property
    def captions(self) -> dict[str, str]:
        return {
            "unit": "byte",
            "passages": "The most repeated passages",
            "passages_aside": "Each with the number of times, at least, that its most repeated "
            "part occurs, and a document that loses it.",
        }

    def examples(self, picker: Picker, verdicts: Rows, outcome: Outcome) -> Examples:
        """Cuts count as one passage if they are as frequent, and first seen in one document."""
        documents = picker.documents
        cuts = Cuts(*self._ranges(documents, verdicts).T)
        repeats = Repeats(*documents.judged(verdicts)[1][cuts.verdict].T)
        copies = np.where(periodic(repeats.place), np.uint64(2), repeats.copies)

        def passage(places: NDArray[np.intp]) -> Example:
            row, start, stop, _ = (int(column[places[0]]) for column in cuts)
            data = documents.texts[row].as_buffer()[start : min(stop, start + 5 * PASSAGE_CHARS)]
            text = data.to_pybytes().decode(errors="ignore")
            return picker.example(row, int(copies[places[0]]), text)

        first = np.minimum(turns(repeats.match), turns(repeats.document))
        passages = Shortlist.of(PASSAGES, [~copies, first], passage)
        return replace(super().examples(picker, verdicts, outcome), passages=passages)

    def stretches(self, document: Documents, verdicts: Rows, after: pa.Scalar) -> Iterator[Stretch]:
        cuts = Cuts(*self._ranges(document, verdicts).T)
        data, done = document.texts[0].as_py().encode(), 0
        for start, stop in zip(cuts.start.tolist(), cuts.stop.tolist(), strict=True):
            yield data[done:start].decode(), data[done:start].decode()
            yield data[start:stop].decode(), ""
            done = stop
        yield data[done:].decode(), data[done:].decode()

    def _judge(self, keys: Rows, variants: Variants) -> tuple[Repeats, Repeats]:
        """The spans that are repeated as a whole, and those to ask for their flanks."""
        rows = _copies(keys)
        at = look_up(variants.rows, rows, 2)
        span, first = Copies(*rows.T), Copies(*variants.rows[at].T)
        is_first = (span.turn == first.turn) & (span.place == first.place)
        asked, stands_for = variants.contested[at] & is_first, first.copies
        if self.references_only:
            # No copy speaks for another here, because none is cut for being later.
            repeated = first.turn < REFERENCE
            asked = variants.referenced[at] & np.where(repeated, asked, True)
            stands_for = np.where(repeated, first.copies, span.copies)
        else:
            repeated = first.copies > 1 if self.all_copies else ~is_first
        document = turns(span.turn)
        match = turns(np.where(is_first, variants.second[at], first.turn))
        questions = document, span.place, np.full_like(match, ASKED), stands_for
        return (
            Repeats(*(each[repeated] for each in (document, span.place, match, first.copies))),
            Repeats(*(each[asked] for each in questions)),
        )

    def _ranges(self, documents: Documents, verdicts: Rows) -> NDArray[np.int64]:
        """The `Cuts` in these documents."""
        rule = self.min_bytes, self.all_copies, self.references_only, self.whole_words
        rows, own = documents.judged(verdicts)
        return cut_ranges(documents.texts, rows, own, *rule)


@dataclass(frozen=True)
class Flanks(Round):
    """The second round. A key is the anchor's 128-bit hash, and its row holds the flanks."""

    method: Substrings

    name: ClassVar = "flanks"
    key_words: ClassVar = 2

    def questions(self, verdicts: Rows) -> Rows:
        document, place, match, copies = Repeats(*verdicts.T)
        return sort_rows(np.column_stack([document, place, copies])[match == ASKED])

    def sign(self, documents: Documents, questions: Rows) -> Rows:
        rows, own = documents.judged(questions)
        return flank_keys(documents.texts, rows, own, _groups(documents), self.method.min_bytes)

    def find(self, keys: Rows) -> Rows:
        method = self.method
        rule = REFERENCE, method.all_copies, method.references_only
        return equal_windows(keys, method.min_bytes, *rule)


def _groups(documents: Documents) -> Rows:
    return np.zeros_like(documents.numbers) if documents.groups is None else documents.groups


def _copies(keys: Rows) -> Rows:
    """The `Copies` of the spans that are not periodic, one for each."""
    anchor, document, place, content = keys.compress(~periodic(Spans(*keys.T).place), axis=0).T
    return np.column_stack(Copies(anchor, content, turns(document), place, np.ones_like(place)))


def _first_two(rows: Rows) -> Rows:
    """The first two `Copies` of each different span, sorted. The first stands for all."""
    rows = sort_rows(rows)
    firsts, copies = run_starts(rows, 2), Copies(*rows.T).copies
    totals = np.add.reduceat(copies, np.flatnonzero(firsts))
    copies[:], copies[firsts] = 0, totals
    return rows.compress(firsts | np.roll(firsts, 1), axis=0)
