"""The tasks that make a step's keys, and those that get them: sign and find."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from time import time
from typing import NamedTuple

import numpy as np

from _daskdedup.keys.rows import sort_rows
from daskdedup.engine.numbering import Numbering, Segment
from daskdedup.engine.progress import Stage
from daskdedup.engine.references import OwnRows, split_off
from daskdedup.engine.scan import Reader, Scan
from daskdedup.engine.shuffle.groups import whole_keys
from daskdedup.engine.shuffle.pages import BLOCK_BYTES, Pages
from daskdedup.engine.shuffle.routing import Sending
from daskdedup.engine.step import Step
from daskdedup.engine.verdicts import Checksum
from daskdedup.errors import OptionError
from daskdedup.methods.documents import Rows
from daskdedup.methods.plans import ByKey, Keyed
from daskdedup.wording import percent

OVERLAP_SHARE, OVERLAP_DOCUMENTS = 0.9, 100


class Note(NamedTuple):
    """What signing has learnt of a partition."""

    checksum: Checksum
    digest: int  # the sum of its texts' digests
    segments: list[Segment]
    texts: int  # the documents whose text is not empty
    keys: int  # in each bucket
    counts: Counter[str]
    signed: Counter[str]  # the documents whose keys were not stored already, by `Store.run`
    started: float


@dataclass(frozen=True)
class Statistics:
    """What signing has learnt of a step's whole input."""

    documents: int
    texts: int  # the documents whose text is not empty
    keys: int  # in each bucket
    digest: str  # of the corpus, whatever its order and partitions
    numbering: Numbering
    counts: Counter[str]
    signed: Counter[str]
    started: float
    finished: float


def sign(scan: Scan, step: Step, method: Keyed, ranked: Pages | bool, run: str) -> Sending:
    """`ranked` has the documents' ranks. If it is just True, their numbers stand in for those."""
    reader, started, digest, texts, rows = Reader(step), time(), 0, 0, 0
    ranks = sort_rows(ranked.rows()).T.copy() if isinstance(ranked, Pages) else None
    most = max(1, 2 * BLOCK_BYTES // method.key_bytes(1, 0))
    counts: Counter[str] = Counter()
    signed: Counter[str] = Counter()
    for remains in scan:
        documents, digests = reader.read(remains)
        digest += int(digests[documents.present, 0].sum())
        texts += int(np.count_nonzero(documents.sizes))
        for start in range(0, max(len(documents), 1), most):
            part, reused = documents[start : start + most], False
            if step.checkpoints and len(part):
                known = digests[start : start + most]
                keys, reused = step.checkpoints.sign(method, part, known, scan.threads)
            else:
                keys = method.sign(part, scan.threads)
            counts.update(method.count_keys(part, keys))
            signed[run] += 0 if reused else len(part)
            if ranks is not None:
                places = ranks[0].searchsorted(keys[:, :, method.key_words])
                keys = np.dstack([keys, ranks[1].take(places, mode="clip")])
            elif ranked:
                keys = np.dstack([keys, keys[:, :, method.key_words]])
            rows += keys.shape[1]
            yield keys
    return Note(reader.checksum, digest, scan.segments, texts, rows, counts, signed, started)


def checksum_in(note: Note) -> Checksum:
    return note.checksum


def gather_statistics(notes: list[Note], partitions: int, finished: float) -> Statistics:
    """The notes beyond the corpus's own `partitions` are those of another corpus."""
    numbering = Numbering(segment for note in notes for segment in note.segments)
    notes = notes[:partitions]
    counts: Counter[str] = Counter()
    signed: Counter[str] = Counter()
    for note in notes:
        counts.update(note.counts)
        signed.update(note.signed)
    return Statistics(
        documents=sum(note.checksum.documents for note in notes),
        texts=sum(note.texts for note in notes),
        keys=sum(note.keys for note in notes),
        digest=f"{sum(note.digest for note in notes) % 2**64:016x}",
        numbering=numbering,
        counts=counts,
        signed=signed,
        started=min(note.started for note in notes),
        finished=finished,
    )


def refuse_own_index(step: Step, statistics: Statistics) -> None:
    for index in step.indexes:
        if index.digest == statistics.digest and statistics.documents:
            raise OptionError(
                f"The index {index.location} was made from these very documents, and would "
                "remove them all. Name only the indexes of other data, or pass --expect-overlap "
                "(expect_overlap=True)."
            )


def refuse_overlap(matches: list[Counter[tuple[str, str]]], statistics: Statistics) -> None:
    """So much overlap is nearly always the corpus itself, in another version.

    Both shares must be high. One long document can have most of the keys, and one notice that
    every document carries can give them all a match.
    """
    counts = sum(matches, Counter[tuple[str, str]]())
    for label in sorted({label for label, _ in counts}):
        share = min(
            counts[label, "keys"] / statistics.keys,
            counts[label, "documents"] / max(statistics.texts, 1),
        )
        if statistics.documents >= OVERLAP_DOCUMENTS and share > OVERLAP_SHARE:
            raise OptionError(
                f"{label} matches {percent(share)} of this corpus, so nearly "
                "nothing would stay. If it holds another version of the same data, leave it out. "
                "Otherwise pass --expect-overlap (expect_overlap=True)."
            )


def find(received: Pages, step: Step, method: Keyed, stage: Stage, number: int) -> Sending:
    if number == 0:  # even if no task finds anything, the receivers must learn the columns
        yield method.find(np.empty((0, received.columns), np.uint64))
    apart = step.has_references and not (isinstance(method, ByKey) and method.rounds)
    for bucket, keys in reporting(received, method.key_words, stage, number):
        if apart:
            yield from _find_with_references(step, method, bucket, keys)
        elif isinstance(keys, Pages):
            yield from method.find_frequent(keys, None)
        else:
            yield method.find(keys)


def _find_with_references(
    step: Step, method: Keyed, bucket: int, keys: Rows | Pages
) -> Iterator[Rows]:
    def known(rows: Rows, against: Rows) -> Rows:
        """For each row the first reference with its key: of the other corpus, or of an index."""
        hashes = np.ascontiguousarray(rows[:, : method.hash_words])
        for index in step.indexes:
            against = np.where(against, against, index.holders(bucket, hashes))
        return against

    if not isinstance(keys, Pages):
        own, against = split_off(keys, method.key_words)
        yield method.find(own, known(own, against))
    elif (first := next(iter(blocks := OwnRows(keys, method.key_words)), None)) is not None:
        against = np.array([blocks.first_reference()], np.uint64)
        yield from method.find_frequent(blocks, known(first[:1], against))


def reporting(
    received: Pages, words: int, stage: Stage, number: int
) -> Iterator[tuple[int, Rows | Pages]]:
    """`whole_keys`, which tells a stage how far it is."""
    done, total = 0, received.nbytes + 1
    for bucket, keys in whole_keys(received, words):
        stage.advance(number, done / total)
        done += keys.nbytes
        yield bucket, keys
    stage.advance(number)
