"""The first scan of a step, which turns documents into key rows and learns about the corpus."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from time import time
from types import MethodType
from typing import NamedTuple, Self

import numpy as np
from dask.task_spec import Task

from _daskdedup.keys.rows import sort_rows
from daskdedup.engine.graph.builder import call
from daskdedup.engine.graph.routing import Sending, Shuffle
from daskdedup.engine.graph.tokens import token_of
from daskdedup.engine.scan.batches import Scan
from daskdedup.engine.scan.filtered import ChecksumReader
from daskdedup.engine.scan.numbering import Numbering, Segment
from daskdedup.engine.scan.passes import JobGraph, Signing
from daskdedup.engine.scan.verdicts import Checksum
from daskdedup.engine.shuffle.pages import Pages, Store
from daskdedup.engine.stages import languages
from daskdedup.engine.stages.key_cache import KeyCache
from daskdedup.engine.stages.ranks import rank
from daskdedup.engine.stages.vector_lengths import FirstVector, of_one_length
from daskdedup.engine.step import Step
from daskdedup.files.storage.location import Location
from daskdedup.methods.core.documents import Documents, Rows
from daskdedup.methods.core.stages import LONG_BYTES, KeyLayout, OfBatch


class PartitionStatistics(NamedTuple):
    """The counts and hashes from signing one partition. `Statistics` describes the fields."""

    checksum: Checksum
    digest: int
    segments: list[Segment]
    texts: int
    keys: int
    counts: Counter[str]
    signed: Counter[str]
    started: float
    long_documents: Rows  # the numbers of those with over `LONG_BYTES`
    first_vector: FirstVector | None


@dataclass(frozen=True)
class Statistics:
    """The counts, hashes and times from signing a step's whole input."""

    documents: int
    numbering: Numbering
    texts: int = 0  # the documents whose text is not empty
    keys: int = 0  # in each bucket
    all_keys: int = 0  # with those of the corpus in `against`
    digest: str = ""  # of all the texts, whatever their order and partitions
    counts: Counter[str] = field(default_factory=Counter)  # the method's own
    # For each `Store.run`, the documents that it had to sign because their keys were not cached.
    signed: Counter[str] = field(default_factory=Counter)
    started: float = 0.0
    finished: float = 0.0


@dataclass(frozen=True)
class KeyMaker:
    """The settings of a signing task: the key rows' layout, what to count, and the key cache."""

    layout: KeyLayout
    count: Callable[[Documents, Rows], Counter[str]] | None
    cache: KeyCache | None

    @classmethod
    def of(
        cls,
        step: Step,
        function: OfBatch,
        layout: KeyLayout,
        count: Callable[[Documents, Rows], Counter[str]] | None,
        work: Location | None,
    ) -> Self:
        """The settings for signing with `function`, with a key cache if there is a work folder.

        Of the method's options, only those that change keys go into the cache's token.
        """
        if work is None:
            return cls(layout, count, None)
        method = step.method
        signs = function.__func__ if isinstance(function, MethodType) else function
        token = token_of(type(method), method.key_settings(), step.versions, signs, layout)
        return cls(layout, count, KeyCache(work, step.name, token))


def add_to(
    graph: JobGraph, step: Step, function: OfBatch, maker: KeyMaker, scans: list[Task] | None = None
) -> tuple[Shuffle, Signing]:
    """Add the tasks that sign `scans`, or else the step's input and the corpus in `against`.

    Returns the shuffle of their key rows, and the tasks on which later stages build.
    """
    name, title, store = step.name, f"{step.name}: sign", graph.store
    ranks = rank(graph, step) if step.ranking else [False] * graph.partitions
    scans = scans or languages.guarded(graph, step, graph.scans(title, step.inputs))
    tasks = [
        call(_sign, scan, step.for_tasks, function, maker, ranked, store)
        for scan, ranked in zip(scans, ranks, strict=True)
    ]
    sources = [graph.source]
    if against := step.other.against:
        tasks += (
            call(_sign, scan, against.step, function, maker, bool(step.ranking), store)
            for scan in graph.scans_against(f"{title} the text", against, against.step.inputs)
        )
        sources.append(against.source)
    sent = Shuffle.of(graph, f"{name}-sign", tasks, compress=maker.layout.compressed)
    expected = sum(maker.layout.estimate_bytes(each.rows, each.bytes) for each in sources)
    returned = sent.return_value_of_each()
    checksums = [call(getattr, each, "checksum") for each in returned]
    long = [call(getattr, each, "long_documents") for each in returned[: graph.partitions]]
    statistics = call(_add_up, sent.return_values(), graph.partitions, sent.finished())
    total = graph.add_one(f"{name}-statistics", statistics)
    return sent, Signing(function, maker.layout, sent.by_key(expected), checksums, total, long)


def _sign(
    scan: Scan, step: Step, function: OfBatch, maker: KeyMaker, ranked: Pages | bool, store: Store
) -> Sending:
    """Yields the key rows of one partition, and returns its `PartitionStatistics`.

    `ranked` has the documents' ranks. If it is just True, their numbers serve as ranks.
    """
    reader, started, digest, texts, rows = ChecksumReader(step), time(), 0, 0, 0
    ranks = sort_rows(ranked.rows()).T.copy() if isinstance(ranked, Pages) else None
    at_once = max(1, 2 * store.sizes.block_bytes // maker.layout.estimate_bytes(1, 0))
    column = maker.layout.key_columns  # the one with the document's number
    counts: Counter[str] = Counter()
    signed: Counter[str] = Counter()
    long, first_vector = [np.zeros(0, np.uint64)], None
    for batch in scan:
        documents, digests = reader.read(batch)
        first_vector = of_one_length([first_vector, FirstVector.of(documents, batch)])
        digest += int(digests[documents.present, 0].sum())
        texts += int(np.count_nonzero(documents.sizes))
        long.append(documents.numbers[documents.sizes > LONG_BYTES])
        for start in range(0, max(len(documents), 1), at_once):
            part, reused = documents[start : start + at_once], False
            if maker.cache and len(part):
                known = digests[start : start + at_once]
                keys, reused = maker.cache.sign(function, column, part, known, scan.threads)
            else:
                keys = function(part, scan.threads)
            counts.update(maker.count(part, keys) if maker.count else {})
            signed[store.run] += 0 if reused else len(part)
            if ranks is not None:
                places = ranks[0].searchsorted(keys[:, :, column])
                keys = np.dstack([keys, ranks[1].take(places, mode="clip")])
            elif ranked:
                keys = np.dstack([keys, keys[:, :, column]])
            rows += keys.shape[1]
            yield keys
    return PartitionStatistics(
        reader.checksum,
        digest,
        scan.segments,
        texts,
        rows,
        counts,
        signed,
        started,
        np.concatenate(long),
        first_vector,
    )


def _add_up(partitions: list[PartitionStatistics], own: int, finished: float) -> Statistics:
    """Add up the statistics of the first `own` partitions, which are the corpus's.

    Any others are of the corpus in `against`. They go only into the numbering and `all_keys`, and
    their vectors must be as long as the corpus's. `finished` is the time at which signing ended.
    """
    numbering = Numbering(segment for each in partitions for segment in each.segments)
    of_one_length(each.first_vector for each in partitions)
    all_keys, partitions = sum(each.keys for each in partitions), partitions[:own]
    counts: Counter[str] = Counter()
    signed: Counter[str] = Counter()
    for each in partitions:
        counts.update(each.counts)
        signed.update(each.signed)
    return Statistics(
        documents=sum(each.checksum.documents for each in partitions),
        numbering=numbering,
        texts=sum(each.texts for each in partitions),
        keys=sum(each.keys for each in partitions),
        all_keys=all_keys,
        digest=f"{sum(each.digest for each in partitions) % 2**64:016x}",
        counts=counts,
        signed=signed,
        started=min(each.started for each in partitions),
        finished=finished,
    )
