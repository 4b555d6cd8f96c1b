"""Removes the lines that many documents share.

A line's key is a 128-bit hash and any group. Each batch counts its own documents first, so a line
that is in every document costs one key row a batch, and one verdict that goes back to that batch.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from hashlib import md5
from itertools import islice
from typing import ClassVar, NamedTuple, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from _daskdedup.keys.rows import run_starts, sort_rows
from _daskdedup.keys.sorted_keys import look_up
from _daskdedup.lines.counts import count_documents
from _daskdedup.lines.cuts import cut_lines
from _daskdedup.lines.keys import digest_lines, drop_special
from _daskdedup.lines.running import in_running_sentence
from daskdedup.config import LineDedupConfig
from daskdedup.methods.base import Summary, preset_option
from daskdedup.methods.documents import Documents, Rows
from daskdedup.methods.examples import (
    PASSAGES,
    Example,
    Examples,
    Picker,
    Shortlist,
    Stretch,
    cut_pieces,
)
from daskdedup.methods.outcome import Matches, Outcome, Tally
from daskdedup.methods.plans import ByKey
from daskdedup.options import option
from daskdedup.text import normalize
from daskdedup.wording import clip, documents_among

COUNTER = 2**64 - 1  # the number of a made-up line in every document, which counts the documents

FREQUENT_LINES = 20
HOLDERS = 3  # the documents named for each of those
LINE_CHARS = 2000
TERMINAL_LINES, TERMINAL_CHARS = 5, 70
EMPTIED_SHARE = 0.01

PRESETS = {"data-juicer": {"spare_first": False, "spare_sentences": False}}


class Places(NamedTuple):
    """The columns of rows that each stand for one line of one document."""

    key: Rows
    document: Rows
    line: Rows

    @classmethod
    def of(cls, rows: Rows) -> Self:
        return cls(rows[:, :-2], rows[:, -2], rows[:, -1])


class Frequent(NamedTuple):
    """The columns of arranged verdicts: one for each frequent line."""

    key: Rows
    total: Rows  # the documents that have it
    first: Rows  # the first of them

    @classmethod
    def of(cls, rows: Rows) -> Self:
        return cls(rows[:, :-2], rows[:, -2], rows[:, -1])


class Removals(NamedTuple):
    """The columns of rows that each stand for a line to remove."""

    key: Rows
    total: Rows
    first: Rows
    document: Rows
    line: Rows

    @classmethod
    def of(cls, rows: Rows) -> Self:
        return cls(rows[:, :-4], *rows[:, -4:].T)


@dataclass(frozen=True, kw_only=True)
class Lines(ByKey):
    """Cut the lines that many documents share.

    The first document that has a line keeps it, and a line within a running sentence is spared.
    `mark` adds `lines_text` and `lines_removed`, and with `drop_empty` also `lines_keep`.
    """

    name: ClassVar = "lines"
    purpose: ClassVar = "lines that many documents share"
    presets: ClassVar = PRESETS
    count_labels: ClassVar = {
        "lines_removed": "lines removed",
        "documents_edited": "documents edited",
        "documents_emptied": "documents left empty",
    }

    preset: str | None = preset_option(PRESETS, "data-juicer: its decisions, bit for bit.")
    spare_first: bool = option(True, "Leave each line in the first document that has it.")
    spare_sentences: bool = option(True, "Spare a line that is part of a running sentence.")
    config: LineDedupConfig = LineDedupConfig()

    @property
    def marks(self) -> dict[str, pa.DataType]:
        keep = {"keep": pa.bool_()} if self.config.drop_empty else {}
        return keep | {"text": pa.large_string(), "removed": pa.int64()}

    def fingerprint(self) -> dict[str, str]:
        return normalize.fingerprint()

    def key_bytes(self, documents: int, text_bytes: int) -> int:
        return (documents + text_bytes // 24) * 8 * (self.key_words + 2)

    def sign(self, documents: Documents, threads: int = 1) -> Rows:
        """The counter is always among the keys, so that they hold for any threshold."""
        places = documents.unlabelled.map(lambda part: self.places(part, counter=True), threads)
        return self.count(np.concatenate(places))[np.newaxis]

    def find(self, keys: Rows, known: Rows | None = None) -> Rows:
        key, (documents, counts) = keys[:, : self.key_words], keys[:, self.key_words :].T
        starts = np.flatnonzero(run_starts(keys, self.key_words))
        sizes = np.diff(starts, append=len(keys))
        totals = np.add.reduceat(counts, starts).repeat(sizes)
        over = np.flatnonzero(totals > self.config.frequency_threshold)
        frequent = Frequent(key[over], totals[over], documents[starts].repeat(sizes)[over])
        return np.column_stack([documents[over], *frequent])

    def find_frequent(self, keys: Iterable[Rows], known: Rows | None) -> Iterator[Rows]:
        total, first = sum(block[:, -1].sum() for block in keys), next(iter(keys))[:1].copy()
        for block in keys:
            first[0, -1] = total - block[:, -1].sum()  # it stands for all the other blocks
            yield self.find(np.concatenate([first, block]))[1:]

    def arrange(self, verdicts: Rows) -> Rows:
        frequent = sort_rows(verdicts[:, 1:])
        return frequent[run_starts(frequent, self.key_words)]

    def apply(self, documents: Documents, verdicts: Rows, threads: int = 1) -> Outcome:
        return self.cut(documents, self._removals(documents, verdicts, threads))

    def matches(self, verdicts: Rows) -> Rows:
        return Frequent.of(verdicts).first

    def explain(self, documents: Documents, verdicts: Rows) -> Matches:
        removals = Removals.of(self._removals(documents, verdicts))
        numbers, firsts = np.unique(removals.document, return_index=True)
        return Matches(documents.numbers.searchsorted(numbers), removals.first[firsts])

    def places(self, documents: Documents, counter: bool = False) -> Rows:
        """The `Places` of the lines that no rule spares, in order, and then of any counter.

        Data-Juicer leaves a corpus of one document as it is. Any threshold but 0 does so anyway.
        """
        if not documents.present.all():
            documents = documents[np.flatnonzero(documents.present)]
        texts, numbers, groups = documents.texts, documents.numbers, documents.groups
        places = digest_lines(texts, self._comparable(texts), numbers, self.config)
        if counter or self.config.frequency_threshold == 0:
            key = np.zeros((len(documents), self.hash_words), np.uint64)
            key[:, 0] = 0 if groups is None else groups  # so that groups go to different tasks
            counters = Places(key, numbers, np.full_like(numbers, COUNTER))
            places = np.concatenate([places, np.column_stack(counters)])
        if groups is None:
            return places
        owners = numbers.searchsorted(Places.of(places).document)
        return np.insert(places, self.hash_words, groups[owners], axis=1)

    def count(self, places: Rows) -> Rows:
        """`[key..., first document, documents]` for each distinct key among `places`, sorted."""
        return count_documents(sort_rows(places))

    def suspects(self, places: list[Rows]) -> Rows:
        """Of all the places of a corpus, those whose line may be frequent, which are few.

        Places are counted by the top bits of their hash. No line has more documents than that.
        """
        bits = max(sum(map(len, places)).bit_length() - 1, 1)
        slots = [(part[:, 0] >> np.uint64(64 - bits)).view(np.int64) for part in places]
        crowded = np.bincount(np.concatenate(slots)) > self.config.frequency_threshold
        pairs = zip(places, slots, strict=True)
        return np.concatenate([part.compress(crowded[slot], axis=0) for part, slot in pairs])

    def judge(self, places: Rows, verdicts: Rows) -> Rows:
        """The `Removals` among `places`, given arranged verdicts."""
        found = look_up(verdicts, places, self.key_words)
        hits = np.flatnonzero(found >= 0)
        rows = np.column_stack([verdicts[found[hits]], *Places.of(places[hits])[1:]])
        removals = Removals.of(rows)
        counters = removals.line == COUNTER
        alone = removals.document[counters & (removals.total == 1)]
        return rows.compress(~counters & ~np.isin(removals.document, alone), axis=0)

    def cut(self, documents: Documents, rows: Rows, list_frequent: bool = True) -> Outcome:
        """Remove what `judge` chose among the places of these documents."""
        removals = Removals.of(rows)
        owners = documents.numbers.searchsorted(removals.document)
        removed = np.bincount(owners, minlength=len(documents))
        left, lines, blank = cut_lines(documents.texts, removed, removals.line.copy())
        emptied = blank & (removed > 0)
        counts = Counter(
            lines_removed=len(rows),
            documents_edited=int(np.count_nonzero(removed)),
            documents_emptied=int(emptied.sum()),
        )
        tally = Tally(counts, frequent=_frequent(removals, lines) if list_frequent else Shortlist())
        keep = ~(emptied & self.config.drop_empty)
        return Outcome(keep, documents.with_nulls(left), {"removed": removed}, tally)

    def md5s(self, documents: Documents) -> list[list[str]]:
        """Data-Juicer's own digest of each line, or "" where a rule spares it."""
        keys = self._comparable(documents.texts)
        lines = [text.split("\n") for text in keys.to_pylist()]
        digests = [[""] * len(each) for each in lines]
        rows = np.arange(len(documents), dtype=np.uint64)
        places = Places.of(digest_lines(documents.texts, keys, rows, self.config))
        for row, line in zip(places.document.tolist(), places.line.tolist(), strict=True):
            key = lines[row][line].strip().encode()
            digests[row][line] = md5(key, usedforsecurity=False).hexdigest()
        return digests

    def summarize(self, tally: Tally, position: Callable[[int], int]) -> Summary:
        return {
            "frequent_lines": [
                {
                    "line": holders[0].text,
                    "documents": holders[0].count,
                    "examples": [position(each.document) for each in holders],
                }
                for holders in map(list, tally.frequent)
            ]
        }

    def notes(self, summary: Summary) -> Iterator[str]:
        emptied, total = summary["documents_emptied"], summary["documents_in"]
        if not self.config.drop_empty and emptied >= EMPTIED_SHARE * max(total, 1):
            cure = "" if self.spare_first else " Run exact first, so that one copy of a page stays."
            left = documents_among(emptied, total)
            yield f"Cutting lines leaves {left} empty, which drop_empty would drop.{cure}"

    def details(self, summary: Summary) -> Iterator[str]:
        if summary["frequent_lines"]:
            yield "The most frequent removed lines, by the documents that held them:"
        for each in summary["frequent_lines"][:TERMINAL_LINES]:
            yield f"{each['documents']:>13,}  {each['line'][:TERMINAL_CHARS]}"

    @property
    def captions(self) -> dict[str, str]:
        return {
            "unit": "line",
            "passages": "The most repeated lines",
            "passages_aside": "Each with the number of documents that held it, and the first of "
            "them that loses it.",
        }

    def examples(self, picker: Picker, verdicts: Rows, outcome: Outcome) -> Examples:
        passages = {}
        for rank, (first, *_) in islice(outcome.tally.frequent.entries.items(), PASSAGES):
            row = int(picker.documents.numbers.searchsorted(np.uint64(first.document)))
            passages[rank] = picker.example(row, first.count, first.text)
        edited = super().examples(picker, verdicts, outcome)
        return replace(edited, passages=Shortlist(PASSAGES, passages))

    def stretches(self, document: Documents, verdicts: Rows, after: pa.Scalar) -> Iterator[Stretch]:
        lines = document.texts[0].as_py().split("\n")
        removed = np.zeros(len(lines), np.bool_)
        removed[Removals.of(self._removals(document, verdicts)).line] = True
        return cut_pieces(lines, removed, "\n")

    def _removals(self, documents: Documents, verdicts: Rows, threads: int = 1) -> Rows:
        def judge(part: Documents) -> Rows:
            return self._unspared(part, self.judge(self.places(part), verdicts))

        return np.concatenate(documents.unlabelled.map(judge, threads))

    def _unspared(self, documents: Documents, rows: Rows) -> Rows:
        removals = Removals.of(rows)
        spared = (removals.document == removals.first) & self.spare_first
        if self.spare_sentences:
            owners = documents.numbers.searchsorted(removals.document).astype(np.uint64)
            spared |= in_running_sentence(documents.texts, np.column_stack([owners, removals.line]))
        return rows.compress(~spared, axis=0)

    def _comparable(self, texts: pa.LargeStringArray) -> pa.LargeStringArray:
        """The texts with each line as it is compared, once it is stripped."""
        if self.config.lowercase:
            texts = normalize.lower(texts)
        return drop_special(texts) if self.config.ignore_special_character else texts


def _frequent(removals: Removals, lines: pa.LargeStringArray) -> Shortlist[Shortlist[Example]]:
    """The most frequent of the removed `lines`, each in the first documents that lose it."""

    def example(at: int) -> Example:
        text = clip(lines[at].as_py(), LINE_CHARS)
        return Example(int(removals.document[at]), text, int(removals.total[at]))

    def holders(places: NDArray[np.intp]) -> Shortlist[Example]:
        return Shortlist.of(HOLDERS, [removals.document[places]], lambda at: example(places[at[0]]))

    return Shortlist.of(FREQUENT_LINES, [~removals.total, *~removals.key.T], holders)
