"""The tasks that make a step's keys, and those that get them: sign, find and save."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from time import time
from typing import Any, NamedTuple

import numpy as np

from _daskdedup.keys.rows import sort_rows
from daskdedup.engine.numbering import Numbering, Segment, partitions_of
from daskdedup.engine.runtime import Stage
from daskdedup.engine.scan import Reader, Scan
from daskdedup.engine.shuffle import Barrier, Sending
from daskdedup.engine.shuffle.blocks import BLOCK_BYTES, Block, Delivery
from daskdedup.engine.step import Step
from daskdedup.engine.verdicts import Checksum, Verdicts
from daskdedup.errors import OptionError
from daskdedup.methods.documents import Documents, Rows
from daskdedup.methods.indexed import unnamed
from daskdedup.methods.plans import Keyed
from daskdedup.stored.index import IndexWriter


class Signed(NamedTuple):
    """The note that signing leaves on a partition."""

    checksum: Checksum
    digest: int  # the sum of its texts' digests
    segments: list[Segment]
    counts: Counter[str]
    started: float


@dataclass(frozen=True)
class Statistics:
    """What signing has learnt of a step's whole input."""

    checksums: list[Checksum]
    digest: str  # of the corpus, whatever its order and partitions
    numbering: Numbering
    counts: Counter[str]
    started: float
    finished: float

    @property
    def documents(self) -> int:
        return sum(checksum.documents for checksum in self.checksums)


def sign(scan: Scan, step: Step, method: Keyed, ranked: Delivery | None, width: int) -> Sending:
    reader, started, digest = Reader(step), time(), 0
    ranks = None if ranked is None else sort_rows(ranked.rows()).T.copy()
    most = max(1, 2 * BLOCK_BYTES // method.key_bytes(1, 0))
    counts: Counter[str] = Counter()
    held: list[Rows] = []  # the keys of small batches are sent together
    size = 0
    for remains in scan:
        documents, digests = reader.read(remains)
        digest += int(digests[documents.present, 0].sum())
        for start in range(0, max(len(documents), 1), most):
            rows = slice(start, start + most)
            keys = _sign(step, method, documents[rows], digests[rows], scan.threads, counts)
            if ranks is not None:
                places = ranks[0].searchsorted(keys[:, :, method.key_words])
                keys = np.dstack([keys, ranks[1].take(places, mode="clip")])
            held.append(keys)
            if (size := size + keys.nbytes) >= BLOCK_BYTES:
                yield _by_key(method, held, width)
                held, size = [], 0
    if held:
        yield _by_key(method, held, width)
    return Signed(reader.checksum, digest, scan.segments, counts, started)


def _sign(
    step: Step,
    method: Keyed,
    documents: Documents,
    digests: Rows,
    threads: int,
    counts: Counter[str],
) -> Rows:
    if step.checkpoints and len(documents):
        keys, reused = step.checkpoints.sign(method, documents, digests, threads)
        counts["documents_reused"] += reused * len(documents)
    else:
        keys = method.sign(documents, threads)
    counts.update(method.count_keys(documents, keys))
    return keys


def _by_key(method: Keyed, batches: list[Rows], width: int) -> Block:
    """Route by bucket, then by range, so that the order of the tasks is the order of the keys."""
    keys, ranges = np.concatenate(batches, axis=1), width // method.buckets
    destinations = method.cuts(ranges).searchsorted(keys[:, :, 0], side="right")
    destinations += ranges * np.arange(method.buckets)[:, np.newaxis]
    return Block.of_rows(keys.reshape(-1, keys.shape[2]), destinations.ravel(), width)


def gather_statistics(barrier: Barrier, step: Step) -> Statistics:
    notes: list[Signed] = barrier.notes
    counts: Counter[str] = Counter()
    for note in notes:
        counts.update(note.counts)
    statistics = Statistics(
        checksums=[note.checksum for note in notes],
        digest=f"{sum(note.digest for note in notes) % 2**64:016x}",
        numbering=Numbering(note.segments for note in notes),
        counts=counts,
        started=min(note.started for note in notes),
        finished=barrier.time,
    )
    for index in step.indexes:
        if index.digest == statistics.digest and statistics.documents:
            raise OptionError(
                f"The index {index.location} was made from these very documents, and would "
                "remove them all. Name only the indexes of other data."
            )
    return statistics


def find(received: Delivery, step: Step, method: Keyed, stage: Stage, number: int) -> Rows:
    keys, indexed = sort_rows(received.rows()), None
    if step.indexes:
        bucket = number // (stage.tasks // method.buckets)
        hashes = np.ascontiguousarray(keys[:, : method.hash_words])
        indexed = unnamed(
            np.any([index.contains(bucket, hashes) for index in step.indexes], axis=0)
        )
    found = method.find(keys, indexed)
    stage.advance(number)
    return found


def save_index(
    received: Delivery, method: Keyed, writer: IndexWriter, stage: Stage, number: int
) -> Any:
    hashes = sort_rows(received.rows()[:, : method.hash_words])
    entry = writer.write(*divmod(number, stage.tasks // method.buckets), hashes)
    stage.advance(number)
    return entry


def to_partitions(verdicts: Rows, partitions: int) -> Iterator[Block]:
    most = BLOCK_BYTES // (verdicts.shape[1] * verdicts.itemsize)
    for start in range(0, max(len(verdicts), 1), most):
        part = verdicts[start : start + most]
        yield Block.of_rows(part, partitions_of(part[:, 0]), partitions)


def receive_verdicts(received: Delivery, statistics: Statistics, partition: int) -> Verdicts:
    return Verdicts(received, statistics.checksums[partition])
