"""Writes the index of a job's last step: its keys, and what it keeps of each document."""

from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc
from dask.task_spec import TaskRef

from daskdedup.engine import keys, plans
from daskdedup.engine.builder import call
from daskdedup.engine.graph import Graph
from daskdedup.engine.keys import Statistics
from daskdedup.engine.progress import Stage
from daskdedup.engine.references import OwnRows
from daskdedup.engine.scan import Scan
from daskdedup.engine.shuffle.pages import BLOCK_BYTES, Pages
from daskdedup.engine.step import Step
from daskdedup.engine.values import spelt
from daskdedup.methods.indexed import Indexed
from daskdedup.stored.index import Entry, IndexWriter


def save_index(graph: Graph, writer: IndexWriter, everything: bool = False) -> TaskRef:
    """A task that gives the index's files, once they are written.

    A method that checks its matches stores only the documents that it keeps, so that no later
    one goes for a document that is gone. `everything` is for a corpus that stays as it is.
    """
    *earlier, last = graph.decisions
    step, method, ranges = last.step, last.step.method, last.keys
    assert isinstance(method, Indexed) and last.statistics
    if method.checks_matches and not everything:
        unmarked = replace(step, method=replace(method, mark=False))
        earlier.append(replace(last, step=unmarked))
        graph.depend_on("kept documents")
        scans = graph.scans("index: sign", step.inputs, through=earlier)
        ranges = plans.sign(method, replace(step, ranking=None), graph, scans).keys
    graph.write_to(writer.folder)
    stage = graph.stage("index: save keys", len(ranges))
    scans = graph.scans("index: save documents", step.inputs, through=earlier)
    saves = [call(_save_keys, each, method, writer, stage, i) for i, each in enumerate(ranges)]
    saves += (call(_save_documents, scan, step, writer, last.statistics) for scan in scans)
    return graph.joined("save-index", saves)


def _save_keys(
    received: Pages, method: Indexed, writer: IndexWriter, stage: Stage, number: int
) -> list[Entry]:
    entries: list[Entry] = []
    for bucket, rows in keys.reporting(received, method.key_words, stage, number):
        for own in OwnRows(rows if isinstance(rows, Pages) else [rows], method.key_words):
            part = len(entries) * stage.tasks + number
            entries += writer.write_keys(bucket, part, own[:, : method.hash_words + 1])
            break  # any further block has the same key
    return entries


def _save_documents(
    scan: Scan, step: Step, writer: IndexWriter, statistics: Statistics
) -> list[Entry]:
    method = step.method
    assert isinstance(method, Indexed)
    entries: list[Entry] = []
    held: list[pa.Table] = []
    size = 0
    for remains in scan:
        ids = (
            pa.nulls(len(remains.rows))
            if step.id_column is None
            else step.id_column.get(remains.table)
        )
        ids = spelt(pa.chunked_array(ids) if isinstance(ids, pa.Array) else ids)
        names = pc.coalesce(ids, statistics.numbering.names(remains.numbers))
        table = pa.table({"document": remains.numbers, "id": ids, "name": names})
        if method.checks_matches:
            summaries = method.summaries(remains.documents(step), scan.threads)
            table = table.append_column("summary", summaries)
        held.append(table)
        if (size := size + table.nbytes) >= BLOCK_BYTES:
            entries += writer.write_documents(pa.concat_tables(held))
            held, size = [], 0
    return entries + (writer.write_documents(pa.concat_tables(held)) if held else [])
