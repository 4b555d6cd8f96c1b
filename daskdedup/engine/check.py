"""Checks each distinct pair of a clustered plan once, beside its first document's partition.

The features of both documents are collected there. A request's address stands for a few
neighbouring documents, so the features of one that is paired with them all travel once. A pair
that the keys show to be of copies needs none.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa

from _daskdedup.keys.rows import run_starts
from daskdedup.engine.builder import call
from daskdedup.engine.collect import Answerer, collect, own_values, request
from daskdedup.engine.graph import Graph
from daskdedup.engine.progress import Stage
from daskdedup.engine.scan import Remains
from daskdedup.engine.shuffle.pages import Pages
from daskdedup.engine.shuffle.routing import Sending, Shuffle
from daskdedup.engine.step import Step
from daskdedup.methods.documents import Mask, Rows
from daskdedup.methods.lists import LIST, Lists
from daskdedup.methods.plans import Clustered

NEIGHBOURS = np.uint64(64)
PAIR_BYTES = 40


def check(
    graph: Graph, step: Step, method: Clustered, pairs: Shuffle, others: Sequence[Answerer]
) -> Shuffle:
    """Send on the pairs that pass, in ascending order. `others` have the references' features."""
    name, proposed = step.name, pairs.by_partition(graph.partitions)
    requests = graph.send(
        f"{name}-request-features", (call(_request, each, method) for each in proposed)
    )
    own = own_values(graph, step, "candidates", features, step.inputs)
    collected = collect(graph, f"{name}-send-features", requests, [own, *others])
    stage = graph.stage(f"{name}: check", graph.partitions)
    parts = enumerate(zip(collected.by_partition(graph.partitions), proposed, strict=True))
    checks = (call(_check, *each, method, stage, i) for i, each in parts)
    passed = graph.send(f"{name}-check", checks)
    if not step.ranking:  # the order of the partitions is that of the pairs
        return passed
    ranges = passed.by_key(PAIR_BYTES * graph.source.rows)
    return graph.send(f"{name}-order", (call(_ascending, each) for each in ranges), sort=False)


def _ascending(pages: Pages) -> Sending:
    yield from (block for _, block in pages.sorted())


def features(step: Step, remains: Remains, threads: int) -> pa.ChunkedArray:
    assert isinstance(step.method, Clustered)
    return step.method.features(remains.documents(step), threads)


def _distinct(proposed: Pages, method: Clustered) -> tuple[Rows, Mask]:
    """The sorted pairs, and which are of copies. Once they are distinct, they are cheap to hold."""
    pairs, starts, total = [np.empty((0, proposed.columns), np.uint64)], [np.empty(0, np.intp)], 0
    last = None
    for _, block in proposed.sorted():
        firsts = run_starts(block, proposed.columns)
        firsts[0] = (block[0] != last).any()
        pairs.append(block.compress(firsts, axis=0))
        starts.append(total + np.flatnonzero(firsts))
        total, last = total + len(block), block[-1]
    return np.concatenate(pairs), method.are_copies(np.diff(np.concatenate([*starts, [total]])))


def _request(proposed: Pages, method: Clustered) -> Sending:
    pairs, copies = _distinct(proposed, method)
    pairs = pairs.compress(~copies, axis=0)
    yield request(pairs[:, :2].ravel(), (pairs[:, 0] // NEIGHBOURS * NEIGHBOURS).repeat(2))


def _check(
    collected: Pages, proposed: Pages, method: Clustered, stage: Stage, number: int
) -> Sending:
    (pairs, copies), done = _distinct(proposed, method), 0
    firsts = np.ascontiguousarray(pairs[:, 0])
    for features in _whole_addresses(collected):
        stage.advance(number, done / len(pairs))
        start, done = done, int(firsts.searchsorted(features.keys[-1, 0] + NEIGHBOURS))
        yield method.passing(pairs[start:done], copies[start:done], features.keys[:, 1], features)
    if done < len(pairs):
        yield method.passing(pairs[done:], copies[done:], firsts[:0], Lists.of(pa.array([], LIST)))
    stage.advance(number)


def _whole_addresses(collected: Pages) -> Iterator[Lists]:
    held = None
    for _, block in collected.sorted():
        if held:
            complete = held.keys[:, 0].searchsorted(block.keys[0, 0])
            if complete:
                yield held[:complete]
            block = Lists.joined([held[complete:], block])
        held = block
    if held:
        yield held
