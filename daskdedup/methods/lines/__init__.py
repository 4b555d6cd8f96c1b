"""Removes the lines that many documents share.

A line's key is a hash of 128 bits. Each batch first counts how many of its own documents have each
line. So a line that is in every document costs one key row and one verdict for each batch.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from hashlib import md5
from typing import ClassVar

import numpy as np
import pyarrow as pa

from _daskdedup.keys.rows import run_starts, sort_rows
from _daskdedup.keys.sorted_keys import look_up
from _daskdedup.lines.counts import count_documents
from _daskdedup.lines.cuts import cut_lines
from _daskdedup.lines.keys import digest_lines, drop_special
from _daskdedup.lines.spared import belong_to_text
from daskdedup.config import LineDedupConfig
from daskdedup.methods.core.by_key import ByKey
from daskdedup.methods.core.documents import Documents, Rows, is_among
from daskdedup.methods.core.examples import Examples
from daskdedup.methods.core.method import Context, Input, Summary, preset_option
from daskdedup.methods.core.outcome import Matches, Outcome, Tally
from daskdedup.methods.core.stages import Blocks, KeyLayout
from daskdedup.methods.lines import listing
from daskdedup.methods.lines.columns import Frequent, Places, Removals
from daskdedup.options import option
from daskdedup.text import normalize

__all__ = ["Lines", "Places", "Removals"]

# Each document is given one made-up line with this number, so that the documents are counted too.
COUNTER = 2**64 - 1
HASH_COLUMNS = 2
PRESETS = {"data-juicer": {"spare_first": False, "spare_sentences": False, "drop_empty": False}}


@dataclass(frozen=True, kw_only=True)
class Lines(ByKey):
    """Cut the lines that many documents share.

    The first document that has a line keeps it, and a line that belongs to the text around it is
    spared. A document that loses all its lines is dropped. `mark` adds `lines_text` and
    `lines_removed`, and with `drop_empty` also `lines_keep`.
    """

    name: ClassVar = "lines"
    purpose: ClassVar = "lines that many documents share"
    presets: ClassVar = PRESETS
    reads: ClassVar = Input.STRING

    preset: str | None = preset_option(PRESETS, "data-juicer: its decisions, bit for bit.")
    spare_first: bool = option(True, "Leave each line in the first document that has it.")
    spare_sentences: bool = option(
        True,
        "Spare a line that belongs to the text around it: to a sentence, a list, a table or code, "
        "or as a heading.",
    )
    config: LineDedupConfig = LineDedupConfig(drop_empty=True)

    @property
    def marks(self) -> dict[str, pa.DataType]:
        keep = {"keep": pa.bool_()} if self.config.drop_empty else {}
        return keep | {"text": pa.large_string(), "removed": pa.int64()}

    def fingerprint(self) -> dict[str, str]:
        return normalize.fingerprint()

    @property
    def layout(self) -> KeyLayout:
        return KeyLayout(grouped=self.usage.grouped, extra_columns=1, keys_per_byte=1 / 24)

    def sign(self, documents: Documents, threads: int = 1) -> Rows:
        """A row `[key..., first document, count of documents]` for each distinct line of the batch.

        One row is for `COUNTER`, a made-up line that every document has. Only a threshold of 0
        needs it, but it is always there, so that cached keys serve for any threshold.
        """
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

    def find_frequent(self, keys: Blocks, known: Rows | None) -> Iterator[Rows]:
        total, first = sum(block[:, -1].sum() for block in keys), next(iter(keys))[:1].copy()
        for block in keys:
            first[0, -1] = total - block[:, -1].sum()  # this row counts for all the other blocks
            yield self.find(np.concatenate([first, block]))[1:]

    def arrange(self, verdicts: Rows) -> Rows:
        """One row of `Frequent` for each line, sorted by key, in which `apply` looks lines up."""
        frequent = sort_rows(verdicts[:, 1:])
        return frequent[run_starts(frequent, self.key_words)]

    def apply(self, documents: Documents, verdicts: Rows, threads: int = 1) -> Outcome:
        rows = self._removals(documents, verdicts, threads)
        outcome, removals = self.cut(documents, rows), Removals.of(rows)
        edited = np.flatnonzero(outcome.marks["removed"])
        firsts = removals.document.searchsorted(documents.numbers[edited])
        matches = Matches(edited, removals.first[firsts])
        examples = partial(listing.batch_examples, removals, outcome)
        return replace(outcome, matches=matches, examples=examples)

    def matches(self, verdicts: Rows) -> Rows:
        return Frequent.of(verdicts).first

    def places(self, documents: Documents, counter: bool = False) -> Rows:
        """A row of `Places` for each line that the options do not exempt from comparison.

        With `counter`, or a threshold of 0, they are followed by a made-up line `COUNTER` for each
        document, by which the documents are counted. That is needed because Data-Juicer leaves a
        corpus of one document as it is, which only a threshold of 0 would cut.
        """
        if not documents.present.all():
            documents = documents[np.flatnonzero(documents.present)]
        texts, numbers, groups = documents.texts, documents.numbers, documents.groups
        places = digest_lines(texts, self._comparable(texts), numbers, self.config)
        if counter or self.config.frequency_threshold == 0:
            key = np.zeros((len(documents), HASH_COLUMNS), np.uint64)
            key[:, 0] = 0 if groups is None else groups  # so that groups go to different tasks
            counters = Places(key, numbers, np.full_like(numbers, COUNTER))
            places = np.concatenate([places, np.column_stack(counters)])
        if groups is None:
            return places
        owners = numbers.searchsorted(Places.of(places).document)
        return np.insert(places, HASH_COLUMNS, groups[owners], axis=1)

    def count(self, places: Rows) -> Rows:
        """Count the documents that have each line, given rows of `Places`.

        Returns a sorted row `[key..., first document, count of documents]` for each distinct line.
        """
        return count_documents(sort_rows(places))

    def suspects(self, places: list[Rows]) -> Rows:
        """Of a whole corpus's rows of `Places`, return the few whose line may be frequent.

        Lines are counted by the top bits of their hash, which can only overstate a line's count.
        """
        bits = max(sum(map(len, places)).bit_length() - 1, 1)
        slots = [(part[:, 0] >> np.uint64(64 - bits)).view(np.int64) for part in places]
        crowded = np.bincount(np.concatenate(slots)) > self.config.frequency_threshold
        pairs = zip(places, slots, strict=True)
        return np.concatenate([part.compress(crowded[slot], axis=0) for part, slot in pairs])

    def judge(self, places: Rows, verdicts: Rows) -> Rows:
        """Return a row of `Removals` for each row of `Places` whose line is frequent.

        `verdicts` are the frequent lines, as `arrange` returned them.
        """
        found = look_up(verdicts, places, self.key_words)
        hits = np.flatnonzero(found >= 0)
        own = Places.of(places.take(hits, axis=0))
        rows = np.column_stack([verdicts.take(found[hits], axis=0), own.document, own.line])
        removals = Removals.of(rows)
        if not (counters := removals.line == COUNTER).any():
            return rows
        alone = removals.document[counters & (removals.total == 1)]
        return rows.compress(~counters & ~is_among(removals.document, np.sort(alone)), axis=0)

    def cut(self, documents: Documents, rows: Rows, list_frequent: bool = True) -> Outcome:
        """Cut from `documents` the lines in `rows`, which have the columns of `Removals`.

        With `list_frequent`, the outcome's tally lists the most frequent of those lines, each with
        the number of documents that lose it.
        """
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
        # Without `spare_sentences`, the most frequent lines are also those that are cut most often.
        limit = listing.COUNTED_LINES if self.spare_sentences else listing.FREQUENT_LINES
        tally = Tally(counts)
        if list_frequent:
            tally = replace(tally, frequent=listing.count_losses(removals, lines, limit))
        keep = ~(emptied & self.config.drop_empty)
        return Outcome(keep, documents.with_nulls(left), {"removed": removed}, tally)

    def md5s(self, documents: Documents) -> list[list[str]]:
        """For each document, Data-Juicer's MD5 of each line, or "" for a line that is exempt."""
        keys = self._comparable(documents.texts)
        lines = [text.split("\n") for text in keys.to_pylist()]
        digests = [[""] * len(each) for each in lines]
        rows = np.arange(len(documents), dtype=np.uint64)
        places = Places.of(digest_lines(documents.texts, keys, rows, self.config))
        for row, line in zip(places.document.tolist(), places.line.tolist(), strict=True):
            key = lines[row][line].strip().encode()
            digests[row][line] = md5(key, usedforsecurity=False).hexdigest()
        return digests

    def annotate(self, examples: Examples, context: Context) -> Examples:
        return replace(examples, passages=listing.passages(examples.lines))

    def summarize(self, tally: Tally, context: Context) -> Summary:
        return {"frequent_lines": listing.frequent_lines(tally.frequent, context)}

    def _removals(self, documents: Documents, verdicts: Rows, threads: int = 1) -> Rows:
        def judge(part: Documents) -> Rows:
            return self._unspared(part, self.judge(self.places(part), verdicts))

        return np.concatenate(documents.unlabelled.map(judge, threads))

    def _unspared(self, documents: Documents, rows: Rows) -> Rows:
        removals = Removals.of(rows)
        goes = (removals.document != removals.first) | (not self.spare_first)
        if self.spare_sentences:
            owners = documents.numbers.searchsorted(removals.document[goes]).astype(np.uint64)
            frequent = np.column_stack([owners, removals.line[goes]])
            goes[goes] = ~belong_to_text(documents.texts, frequent)
        return rows.compress(goes, axis=0)

    def _comparable(self, texts: pa.LargeStringArray) -> pa.LargeStringArray:
        """The texts with their lines in the form that is compared, but not yet stripped."""
        if self.config.lowercase:
            texts = normalize.lower(texts)
        return drop_special(texts) if self.config.ignore_special_character else texts
