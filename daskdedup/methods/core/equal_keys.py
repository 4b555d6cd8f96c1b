"""The plan of a method that keeps one document for each key, such as a hash of its text."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from xxhash import xxh3_128_intdigest

from _daskdedup.keys.rows import run_starts
from daskdedup.methods.core.documents import Documents, Rows
from daskdedup.methods.core.indexed import Indexed
from daskdedup.methods.core.outcome import Outcome
from daskdedup.methods.core.stages import Blocks, KeyLayout, Stages, Stream
from daskdedup.methods.core.survivors import KeepsOne, Members
from daskdedup.methods.core.usage import Usage

EMPTY = np.array(divmod(xxh3_128_intdigest(b""), 2**64), np.uint64)  # the key of an empty text


@dataclass(frozen=True)
class EqualKeys:
    """The stages and the `apply` of a method for which documents with equal keys are copies."""

    usage: Usage
    digest: Callable[[Documents], Rows]  # gives each document's key, as an XXH3-128 hash
    match_empty: bool = False  # whether documents with the key of an empty text are copies too
    empty_count: str = ""  # the summary's name for the number of those documents, if it has one

    @property
    def layout(self) -> KeyLayout:
        return KeyLayout(grouped=self.usage.grouped)

    @property
    def clusters(self) -> KeepsOne:
        return KeepsOne(self.usage, cluster_labels=self._labels)

    def indexed(self, method: str) -> Indexed:
        """How an index stores the keys, in files that are named after `method`."""
        return Indexed(layout=self.layout, file=f"{{name}}.{method}.index")

    def plan(self, stages: Stages) -> Stream:
        verdicts = stages.find(stages.sign(self.sign, self.layout, self.count_keys), self)
        ids = Members._fields.index("cluster_id")
        return stages.renumber(verdicts, ids) if self.usage.marked else verdicts

    def sign(self, documents: Documents, threads: int = 1) -> Rows:
        digests = np.concatenate(documents.unlabelled.map(self.digest, threads))
        return documents.key_rows(digests).compress(documents.present, axis=0)[np.newaxis]

    def count_keys(self, documents: Documents, keys: Rows) -> Counter[str]:
        if not self.empty_count:
            return Counter()
        return Counter({self.empty_count: int((keys[0, :, :2] == EMPTY).all(axis=1).sum())})

    def find(self, keys: Rows, known: Rows | None = None) -> Rows:
        """Return verdicts, as `Members`, that make a cluster of the documents with one key.

        A cluster's id is the number of its first document, so tasks need not agree on ids.
        """
        column = self.layout.key_columns  # the one with the document's number
        firsts = run_starts(keys, column)
        wanted = (
            np.zeros_like(firsts) if self.usage.references_only else ~(firsts & np.roll(firsts, -1))
        )
        if known is not None:
            wanted |= known != 0
        if not self.match_empty:
            wanted &= (keys[:, 0] != EMPTY[0]) | (keys[:, 1] != EMPTY[1])
        keys, starts = keys[wanted], np.flatnonzero(firsts[wanted])
        documents, sizes = keys[:, column], np.diff(starts, append=len(keys))
        survivors = first = documents[starts].repeat(sizes)
        if self.usage.ranked:
            ranks = keys[:, -1]
            best = ranks == np.minimum.reduceat(ranks, starts).repeat(sizes)
            survivors = documents[best].repeat(sizes)
        members = Members(documents, survivors, first, sizes.astype(np.uint64).repeat(sizes))
        if known is not None:
            old = known[wanted]
            members = members._replace(
                survivor=np.where(old, old, survivors),
                cluster_size=members.cluster_size + (old > 0),
            )
        return members.stacked()

    def find_frequent(self, keys: Blocks, known: Rows | None) -> Iterator[Rows]:
        column, old = self.layout.key_columns, 0 if known is None else int(known[0])
        empty = (next(iter(keys))[0, : len(EMPTY)] == EMPTY).all()
        if (self.usage.references_only and not old) or (empty and not self.match_empty):
            return
        survivor = first = int(next(iter(keys))[0, column])
        if self.usage.ranked:
            bests = (block[block[:, -1].argmin(), [-1, column]].tolist() for block in keys)
            _, survivor = min(bests)
        shared = np.array([old or survivor, first, sum(map(len, keys)) + bool(old)], np.uint64)
        for block in keys:
            yield np.column_stack([block[:, column], np.tile(shared, (len(block), 1))])

    def apply(self, documents: Documents, verdicts: Rows) -> Outcome:
        outcome = self.clusters.apply(documents, verdicts)
        assert outcome.matches
        ones = np.ones(len(outcome.matches.rows))
        return replace(outcome, matches=outcome.matches._replace(similarities=ones))

    def _labels(self, documents: Documents) -> Rows:
        labels: Rows = documents.key_rows(self.digest(documents))[:, :-1].sum(axis=1)
        return labels
