"""The tasks that make a step's keys, and those that get them: sign, find and save."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from time import time
from typing import NamedTuple

import numpy as np

from _daskdedup.keys.rows import sort_rows
from daskdedup.engine.numbering import Numbering, Segment
from daskdedup.engine.progress import Stage
from daskdedup.engine.scan import Reader, Scan
from daskdedup.engine.shuffle.groups import whole_keys
from daskdedup.engine.shuffle.pages import BLOCK_BYTES, Pages
from daskdedup.engine.shuffle.routing import Sending
from daskdedup.engine.step import Step
from daskdedup.engine.verdicts import Checksum
from daskdedup.errors import OptionError
from daskdedup.methods.documents import Rows
from daskdedup.methods.indexed import unnamed
from daskdedup.methods.plans import Keyed
from daskdedup.stored.index import Entry, IndexWriter


class Note(NamedTuple):
    """What signing has learnt of a partition."""

    checksum: Checksum
    digest: int  # the sum of its texts' digests
    segments: list[Segment]
    counts: Counter[str]
    signed: Counter[str]  # the documents whose keys were not stored already, by `Store.run`
    started: float


@dataclass(frozen=True)
class Statistics:
    """What signing has learnt of a step's whole input."""

    documents: int
    digest: str  # of the corpus, whatever its order and partitions
    numbering: Numbering
    counts: Counter[str]
    signed: Counter[str]
    started: float
    finished: float


def sign(scan: Scan, step: Step, method: Keyed, ranked: Pages | None, run: str) -> Sending:
    reader, started, digest = Reader(step), time(), 0
    ranks = None if ranked is None else sort_rows(ranked.rows()).T.copy()
    most = max(1, 2 * BLOCK_BYTES // method.key_bytes(1, 0))
    counts: Counter[str] = Counter()
    signed: Counter[str] = Counter()
    for remains in scan:
        documents, digests = reader.read(remains)
        digest += int(digests[documents.present, 0].sum())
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
            yield keys
    return Note(reader.checksum, digest, scan.segments, counts, signed, started)


def checksum_in(note: Note) -> Checksum:
    return note.checksum


def gather_statistics(notes: list[Note], finished: float) -> Statistics:
    counts: Counter[str] = Counter()
    signed: Counter[str] = Counter()
    for note in notes:
        counts.update(note.counts)
        signed.update(note.signed)
    return Statistics(
        documents=sum(note.checksum.documents for note in notes),
        digest=f"{sum(note.digest for note in notes) % 2**64:016x}",
        numbering=Numbering(note.segments for note in notes),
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
                "remove them all. Name only the indexes of other data."
            )


def find(received: Pages, step: Step, method: Keyed, stage: Stage, number: int) -> Sending:
    if number == 0:  # even if no task finds anything, the receivers must learn the columns
        yield method.find(np.empty((0, received.columns), np.uint64))
    for bucket, keys in reporting(received, method.key_words, stage, number):
        if isinstance(keys, Pages):
            yield from method.find_frequent(keys, _indexed(step, method, bucket, _first(keys)))
        else:
            yield method.find(keys, _indexed(step, method, bucket, keys))


def _indexed(step: Step, method: Keyed, bucket: int, keys: Rows) -> Rows | None:
    if not step.indexes:
        return None
    hashes = np.ascontiguousarray(keys[:, : method.hash_words])
    return unnamed(np.any([index.contains(bucket, hashes) for index in step.indexes], axis=0))


def save_index(
    received: Pages, method: Keyed, writer: IndexWriter, stage: Stage, number: int
) -> list[Entry]:
    entries: list[Entry] = []
    for bucket, keys in reporting(received, method.key_words, stage, number):
        hashes = (_first(keys) if isinstance(keys, Pages) else keys)[:, : method.hash_words]
        entries.append(writer.write(bucket, len(entries) * stage.tasks + number, hashes))
    return entries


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


def _first(keys: Pages) -> Rows:
    row: Rows = next(iter(keys))[:1]
    return row
