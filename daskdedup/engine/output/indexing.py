"""Writes the index of one step: its keys, and what is stored of each document."""

from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc
from dask.task_spec import TaskRef

from daskdedup.engine.graph.builder import call
from daskdedup.engine.output.destination import Destination
from daskdedup.engine.progress import Tracker
from daskdedup.engine.scan.batches import Scan
from daskdedup.engine.scan.passes import JobGraph
from daskdedup.engine.shuffle.pages import Pages
from daskdedup.engine.stages import find, sign
from daskdedup.engine.stages.sign import Statistics
from daskdedup.engine.step import Step
from daskdedup.files.storage.location import Location
from daskdedup.inputs.values import as_strings
from daskdedup.methods.core.stages import KeyLayout
from daskdedup.stored.index_writer import IndexWriter, StagedPart


def save_index(
    graph: JobGraph,
    place: int,
    writer: IndexWriter,
    work: Location | None,
    everything: bool = False,
) -> TaskRef:
    """Add the tasks that write the index of the step at `place`. The result lists its files.

    A method that verifies its matches stores only the documents that it keeps, so that no later
    document is removed for one that is gone. `everything` stores them all, for a corpus that is
    indexed but not changed.
    """
    *earlier, last = graph.decisions[: place + 1]
    step, signing, indexed = last.step.for_tasks, last.signing, last.step.method.indexed
    assert signing and indexed
    ranges = signing.ranges
    if indexed.summaries and not everything:
        earlier.append(last)
        scans = graph.scans("index: sign", step.inputs, through=earlier)
        maker = sign.KeyMaker.of(step, signing.function, signing.layout, None, work)
        _, kept = sign.add_to(graph, replace(step, ranking=None), signing.function, maker, scans)
        ranges = kept.ranges
    index, tracker = Destination.of(writer, graph.store), Tracker("index: save keys", len(ranges))
    tasks = [
        call(_save_keys, each, indexed.layout, index, tracker, i) for i, each in enumerate(ranges)
    ]
    tasks += (
        call(_save_documents, scan, step, index, signing.statistics, graph.store.sizes.block_bytes)
        for scan in graph.scans("index: save documents", step.inputs, through=earlier)
    )
    return graph.concatenated("save-index", tasks)


def _save_keys(
    received: Pages,
    layout: KeyLayout,
    index: Destination[IndexWriter],
    tracker: Tracker,
    number: int,
) -> list[StagedPart]:
    files: list[StagedPart] = []
    for bucket, rows in find.tracked(received, layout.key_columns, tracker, number):
        for own in find.OwnRows(rows if isinstance(rows, Pages) else [rows], layout.key_columns):
            part = len(files) * tracker.tasks + number
            files += index.writer.write_keys(bucket, part, own[:, : layout.hash_columns + 1])
            break  # any further block has the same key
    return files


def _save_documents(
    scan: Scan, step: Step, index: Destination[IndexWriter], statistics: Statistics, file_bytes: int
) -> list[StagedPart]:
    summaries = step.method.indexed and step.method.indexed.summaries
    files: list[StagedPart] = []
    held: list[pa.Table] = []
    size = 0
    for batch in scan:
        no_ids = pa.chunked_array([pa.nulls(len(batch.rows))])
        ids = as_strings(step.id_column.get(batch.table) if step.id_column else no_ids)
        names = pc.coalesce(ids, statistics.numbering.names(batch.numbers))
        table = pa.table({"document": batch.numbers, "id": ids, "name": names})
        if summaries:
            table = table.append_column("summary", summaries(batch.documents(step), scan.threads))
        held.append(table)
        if (size := size + table.nbytes) >= file_bytes:
            files += index.writer.write_documents(pa.concat_tables(held))
            held, size = [], 0
    return files + (index.writer.write_documents(pa.concat_tables(held)) if held else [])
