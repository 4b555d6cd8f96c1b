"""Removes the lines that many documents share, as Data-Juicer's DocumentLineDeduplicator does.

A place is `[key..., document, line]`, where the key is a 128-bit hash and any group.
A key row is `[key..., document, count]`: so many documents of a batch have the line.
A verdict is `[document, key..., total]`, and the document only routes it back to that batch.
"""

from collections import Counter
from dataclasses import asdict, dataclass, field
from hashlib import md5
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa

from _daskdedup.keys.rows import run_starts, sort_rows
from _daskdedup.keys.sorted_keys import look_up
from _daskdedup.lines.counts import count_documents
from _daskdedup.lines.cuts import cut_lines
from _daskdedup.lines.keys import digest_lines, drop_special
from daskdedup.config import LineDedupConfig
from daskdedup.methods.base import Mask, Method, Outcome, Rows
from daskdedup.methods.documents import Documents
from daskdedup.methods.samples import Samples
from daskdedup.text import normalize

CENSUS = 2**64 - 1  # the number of the line that `_census` makes up


@dataclass(frozen=True, kw_only=True)
class Lines(Method):
    """Its samples are the most frequent removed lines, with their totals as priorities."""

    name: ClassVar[str] = "lines"

    config: LineDedupConfig = field(default_factory=LineDedupConfig)

    @property
    def marks(self) -> dict[str, pa.DataType]:
        keep = {"keep": pa.bool_()} if self.config.drop_empty else {}
        return keep | {"text": pa.large_string(), "removed": pa.int64()}

    @property
    def hash_words(self) -> int:
        return 2

    def describe(self) -> dict[str, Any]:
        return asdict(self.config)

    def fingerprint(self) -> dict[str, str]:
        return normalize.fingerprint()

    def key_bytes(self, documents: int, text_bytes: int) -> int:
        return (documents + text_bytes // 24) * 8 * (self.key_words + 2)

    def sign(self, documents: Documents, threads: int = 1) -> Rows:
        places = np.concatenate(documents.unlabelled.map(self.places, threads))
        return self.count(places)[np.newaxis]

    def find(self, keys: Rows, indexed: Mask | None = None, index_only: bool = False) -> Rows:
        """Lines have no index: a count cannot be taken from one."""
        words = self.key_words
        starts = np.flatnonzero(run_starts(keys, words))
        totals = np.add.reduceat(keys[:, -1], starts).repeat(np.diff(starts, append=len(keys)))
        over = np.flatnonzero(totals > self.config.frequency_threshold)
        return np.column_stack([keys[over, words], keys[over, :words], totals[over]])

    def gather(self, verdicts: Rows) -> Rows:
        """One row `[key..., total]` for each frequent line, sorted."""
        frequent = sort_rows(verdicts[:, 1:])
        return frequent[run_starts(frequent, self.key_words)]

    def apply(self, documents: Documents, verdicts: Rows, threads: int = 1) -> Outcome:
        def judge(part: Documents) -> Rows:
            return self.judge(self.places(part), verdicts)

        return self.cut(documents, np.concatenate(documents.unlabelled.map(judge, threads)))

    def places(self, documents: Documents) -> Rows:
        """The place of every line that no rule spares, in order."""
        if not documents.present.all():
            documents = documents[np.flatnonzero(documents.present)]
        texts, numbers = documents.texts, documents.numbers
        places = digest_lines(texts, self._comparable(texts), numbers, self.config)
        if self.config.frequency_threshold == 0:
            places = np.concatenate([places, _census(documents)])
        if documents.groups is None:
            return places
        return np.insert(places, 2, documents.groups[numbers.searchsorted(places[:, 2])], axis=1)

    def count(self, places: Rows) -> Rows:
        """One key row for each distinct key among `places`, sorted."""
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

    def judge(self, places: Rows, frequent: Rows) -> Rows:
        """`[total, place...]` for those of `places` that go, given the result of `gather`."""
        found = look_up(frequent, places, self.key_words)
        hits = np.flatnonzero(found >= 0)
        doomed = np.column_stack([frequent[found[hits], -1], places[hits]])
        census = doomed[:, -1] == CENSUS
        alone = doomed[census & (doomed[:, 0] == 1), -2]
        return doomed.compress(~census & ~np.isin(doomed[:, -2], alone), axis=0)

    def cut(self, documents: Documents, doomed: Rows, sample: bool = True) -> Outcome:
        """Remove what `judge` chose among the places of these documents."""
        owners, lines = doomed[:, -2], np.ascontiguousarray(doomed[:, -1])
        removed = np.bincount(documents.numbers.searchsorted(owners), minlength=len(documents))
        left, taken, blank = cut_lines(documents.texts, removed, lines)
        emptied = blank & (removed > 0)
        keep = ~(emptied & self.config.drop_empty)
        text = documents.with_nulls(left)
        marks = {"keep": keep, "text": text, "removed": removed}
        counts = Counter(
            lines_removed=len(doomed),
            documents_edited=int(np.count_nonzero(removed)),
            documents_emptied=int(emptied.sum()),
        )
        samples = Samples.of(doomed[:, :-2], owners, taken) if sample else Samples()
        return Outcome(keep, text, {name: marks[name] for name in self.marks}, counts, samples)

    def md5s(self, documents: Documents) -> list[list[str]]:
        """Data-Juicer's own digest of each line, or "" where a rule spares it."""
        keys = self._comparable(documents.texts)
        lines = [text.split("\n") for text in keys.to_pylist()]
        digests = [[""] * len(each) for each in lines]
        rows = np.arange(len(documents), dtype=np.uint64)
        for row, line in digest_lines(documents.texts, keys, rows, self.config)[:, 2:].tolist():
            key = lines[row][line].strip().encode()
            digests[row][line] = md5(key, usedforsecurity=False).hexdigest()
        return digests

    def _comparable(self, texts: pa.LargeStringArray) -> pa.LargeStringArray:
        """The texts with each line as it is compared, once it is stripped."""
        if self.config.lowercase:
            texts = normalize.lower(texts)
        return drop_special(texts) if self.config.ignore_special_character else texts


def _census(documents: Documents) -> Rows:
    """A made-up line in every document, whose total is the size of the corpus, or of the group.

    Data-Juicer leaves a corpus of one document as it is. Any threshold but 0 does so anyway.
    """
    places = np.zeros((len(documents), 4), np.uint64)
    if documents.groups is not None:
        places[:, 0] = documents.groups  # so that many groups do not all go to one task
    places[:, 2], places[:, 3] = documents.numbers, CENSUS
    return places
