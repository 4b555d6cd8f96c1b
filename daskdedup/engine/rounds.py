"""The rounds of a method after its first: a pass that answers questions, and a shuffle by key."""

import numpy as np
from dask.task_spec import Task

from daskdedup.engine.builder import call
from daskdedup.engine.graph import Graph
from daskdedup.engine.keys import reporting
from daskdedup.engine.progress import Stage
from daskdedup.engine.references import scans_against
from daskdedup.engine.scan import Reader, Scan
from daskdedup.engine.shuffle.pages import Pages
from daskdedup.engine.shuffle.routing import Sending, Shuffle
from daskdedup.engine.shuffle.scratch import allocate
from daskdedup.engine.step import Against, Step
from daskdedup.engine.verdicts import Checksum
from daskdedup.methods.documents import ROW_BITS, Rows
from daskdedup.methods.plans import ByKey, Round
from daskdedup.methods.references import REFERENCE


def next_round(
    graph: Graph,
    step: Step,
    method: ByKey,
    round: Round,
    verdicts: Shuffle,
    checksums: list[Task],
    against: Against | None,
) -> tuple[list[Task], Shuffle]:
    """Each partition's `Pages` of the `verdicts` of the round before, and the verdicts of this."""
    name, stage = f"{step.name}-{round.name}", f"sign the {round.name}"
    scans = graph.scans(f"{step.name}: {stage}", step.inputs)
    readers = {i: (step, scan) for i, scan in enumerate(scans)}
    if against:
        scans = scans_against(graph, against, stage, against.step.inputs)
        readers |= {i: (against.step, scan) for i, scan in enumerate(scans, REFERENCE >> ROW_BITS)}
    asked = verdicts.by_partition(list(readers))
    parts = zip(readers.values(), asked, checksums, strict=True)
    signs = (call(_sign, round, *reader, *rest) for reader, *rest in parts)
    sent = graph.send(f"{name}-sign", signs, compress=method.compresses)
    keys = sent.by_key(method.key_bytes(graph.source.rows, graph.source.bytes))
    finding = graph.stage(f"{step.name}: compare the {round.name}", len(keys))
    finds = (call(_find, each, round, finding, i) for i, each in enumerate(keys))
    return asked[: graph.partitions], graph.send(f"{name}-find", finds, compress=method.compresses)


def _sign(round: Round, step: Step, scan: Scan, asked: Pages, checksum: Checksum) -> Sending:
    if not asked.nbytes or not len(questions := round.questions(asked.rows())):
        scan.stage.advance(scan.number)
        return
    reader = Reader(step)
    for remains in scan:
        with scan.expecting_the_same():
            keys = round.sign(reader.read(remains)[0], questions)
        yield keys
    if reader.checksum != checksum:
        raise scan.changed()


def _find(received: Pages, round: Round, stage: Stage, number: int) -> Sending:
    for _, keys in reporting(received, round.key_words, stage, number):
        yield round.find(_matrix(keys) if isinstance(keys, Pages) else keys)


def _matrix(keys: Pages) -> Rows:
    """All the rows of a frequent key, on disk if they are many."""
    rows, done = allocate((keys.nbytes // (8 * keys.columns), keys.columns), np.uint64), 0
    for block in keys:
        rows[done : done + len(block)] = block
        done += len(block)
    return rows
