"""The tasks that decide one step: sign, find, cluster and elect, with shuffles between them."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from time import time
from typing import Any, NamedTuple

import numpy as np

from _daskdedup.keys.rows import sort_rows
from daskdedup.dataframe.parcels import Parcel
from daskdedup.dataframe.runtime import Stage
from daskdedup.dataframe.scan import ROW_BITS, Reader, Ruling, Scan, Seal
from daskdedup.dataframe.shuffle import Barrier, Receipt, Shuffle
from daskdedup.dataframe.step import Step
from daskdedup.errors import OptionError
from daskdedup.methods import clustering, election
from daskdedup.methods.base import Method, Rows
from daskdedup.methods.documents import Documents
from daskdedup.stored.index import IndexWriter

PARCEL_BYTES = 16 * 2**20  # of keys or verdicts that a task gathers before it sends them


class Signed(NamedTuple):
    """The note that signing leaves on a partition."""

    seal: Seal
    columns: int  # of a key row
    digest: int  # the sum of its texts' digests
    counts: Counter[str]
    started: float


@dataclass(frozen=True)
class Census:
    """The notes of all partitions."""

    seals: list[Seal]
    columns: int
    digest: str  # of the corpus, whatever its order and partitions
    counts: Counter[str]
    started: float
    finished: float

    @property
    def documents(self) -> int:
        return sum(seal.documents for seal in self.seals)

    def position(self, document: int) -> int:
        """A document's row in the step's whole input."""
        partition, row = divmod(document, 1 << ROW_BITS)
        return sum(seal.documents for seal in self.seals[:partition]) + row


def sign(scan: Scan, step: Step, by_key: Shuffle) -> Receipt:
    method, reader, started = step.method, Reader(step, scan.number), time()
    counts: Counter[str] = Counter()
    columns = digest = 0

    def keys() -> Iterator[Rows]:
        nonlocal columns, digest
        most = max(1, 2 * PARCEL_BYTES // method.key_bytes(1, 0))
        for remains in scan:
            documents, digests = reader.read(remains)
            digest += int(digests[documents.present, 0].sum())
            for start in range(0, max(len(documents), 1), most):
                rows = slice(start, start + most)
                signed = _sign(step, documents[rows], digests[rows], scan.threads, counts)
                columns = signed.shape[2]
                yield signed

    parcels = (_by_key(method, rows, by_key.width) for rows in _gathered(keys()))
    receipt = by_key.send(scan.number, parcels)
    return receipt._replace(note=Signed(reader.seal, columns, digest, counts, started))


def _sign(
    step: Step, documents: Documents, digests: Rows, threads: int, counts: Counter[str]
) -> Rows:
    if step.checkpoints and len(documents):
        keys, reused = step.checkpoints.sign(step.method, documents, digests, threads)
        counts["documents_reused"] += reused * len(documents)
    else:
        keys = step.method.sign(documents, threads)
    counts.update(step.method.tally(documents, keys))
    return keys


def _gathered(batches: Iterable[Rows]) -> Iterator[Rows]:
    """Join the keys of small batches."""
    held: list[Rows] = []
    size = 0
    for keys in batches:
        held.append(keys)
        if (size := size + keys.nbytes) >= PARCEL_BYTES:
            yield np.concatenate(held, axis=1)
            held, size = [], 0
    if held:
        yield np.concatenate(held, axis=1)


def _by_key(method: Method, keys: Rows, width: int) -> Parcel:
    """Route by bucket, then by range, so that the order of the tasks is the order of the keys."""
    ranges = width // method.buckets
    destinations = method.cuts(ranges).searchsorted(keys[:, :, 0], side="right")
    destinations += ranges * np.arange(method.buckets)[:, np.newaxis]
    return Parcel.of_rows(keys.reshape(-1, keys.shape[2]), destinations.ravel(), width)


def take_census(step: Step, barrier: Barrier) -> Census:
    notes: list[Signed] = barrier.notes
    counts: Counter[str] = Counter()
    for note in notes:
        counts.update(note.counts)
    census = Census(
        seals=[note.seal for note in notes],
        columns=notes[0].columns,
        digest=f"{sum(note.digest for note in notes) % 2**64:016x}",
        counts=counts,
        started=min(note.started for note in notes),
        finished=barrier.time,
    )
    for index in step.indexes:
        if index.digest == census.digest and census.documents:
            raise OptionError(
                f"The index {index.location} was made from these very documents, and would "
                "remove them all. Name only the indexes of other data."
            )
    return census


@dataclass(frozen=True)
class KeyRange:
    """The key rows that one task gets."""

    bucket: int
    part: int
    number: int
    keys: Rows  # sorted


def receive_keys(
    method: Method, by_key: Shuffle, barrier: Barrier, census: Census, number: int
) -> KeyRange:
    keys = sort_rows(by_key.receive(barrier, number).rows(census.columns))
    return KeyRange(*divmod(number, by_key.width // method.buckets), number, keys)


def find(received: KeyRange, step: Step, stage: Stage) -> Rows:
    indexed = None
    if step.indexes:
        hashes = np.ascontiguousarray(received.keys[:, : step.method.hash_words])
        found = [index.contains(received.bucket, hashes) for index in step.indexes]
        indexed = np.logical_or.reduce(found)
    verdicts = step.method.find(received.keys, indexed, step.index_only)
    stage.advance(received.number)
    return verdicts


def save_index(received: KeyRange, method: Method, writer: IndexWriter, stage: Stage) -> Any:
    entry = writer.write(received.bucket, received.part, received.keys[:, : method.hash_words])
    stage.advance(received.number)
    return entry


def thin(*pairs: Rows) -> Rows:
    return clustering.thin(pairs)


def cluster(stage: Stage, *pairs: Rows) -> Rows:
    stage.advance(0, 0)
    verdicts = clustering.cluster(pairs)
    stage.advance(0)
    return verdicts


def send_back(verdicts: Rows, back: Shuffle, sender: int) -> Receipt:
    most = PARCEL_BYTES // (verdicts.shape[1] * verdicts.itemsize)
    parts = (verdicts[start : start + most] for start in range(0, len(verdicts), most))
    parcels = (Parcel.of_rows(part, _partitions(part[:, 0]), back.width) for part in parts)
    return back.send(sender, parcels)._replace(note=verdicts.shape[1])


def _partitions(documents: Rows) -> Any:
    return (documents >> np.uint64(ROW_BITS)).astype(np.intp)


def receive_ruling(back: Shuffle, barrier: Barrier, census: Census, number: int) -> Ruling:
    return Ruling(census.seals[number], back.receive(barrier, number), barrier.notes[0])


def nominate(scan: Scan, step: Step, by_cluster: Shuffle, ruling: Ruling) -> Receipt:
    assert step.rule
    reader = Reader(step, scan.number)
    verdicts = step.method.gather(ruling.verdicts.rows(ruling.columns))
    nominees = []
    for remains in scan:
        columns = step.score_column, step.id_column
        scores, ids = (column and column.get(remains.table) for column in columns)
        nominees.append(step.rule.nominate(reader.read(remains)[0], verdicts, scores, ids))
    reader.verify(ruling.seal)
    table = election.unite(nominees)
    destinations = table["cluster"].to_numpy().astype(np.intp) % by_cluster.width
    return by_cluster.send(scan.number, [Parcel.of_table(table, destinations, by_cluster.width)])


def elect(step: Step, by_cluster: Shuffle, barrier: Barrier, back: Shuffle, number: int) -> Receipt:
    assert step.rule
    parcels: Sequence[Parcel] = ()
    if nominees := list(by_cluster.receive(barrier, number).tables()):
        answers = step.rule.elect(election.unite(nominees))
        parcels = [
            Parcel.of_table(answers, _partitions(answers["document"].to_numpy()), back.width)
        ]
    return back.send(number, parcels)


def receive_winners(back: Shuffle, barrier: Barrier, number: int, ruling: Ruling) -> Ruling:
    return ruling._replace(winners=back.receive(barrier, number))
