"""One pass over one partition, batch by batch, through the steps that are already decided."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import pyarrow as pa

from _daskdedup.common.errors import OtherTextError
from daskdedup.engine.progress import Tracker
from daskdedup.engine.scan.filtered import AppliedStep, ChecksumReader, FilteredBatch
from daskdedup.engine.scan.numbering import Segment
from daskdedup.engine.scan.verdicts import Ids, LookUp, Verdicts
from daskdedup.engine.step import Step
from daskdedup.errors import DataError
from daskdedup.files.batch import Partition
from daskdedup.inputs.values import plain, unite
from daskdedup.methods.core.documents import ROW_BITS


class Scan:
    """One task's part of a pass: an iterable over the batches of one partition.

    It reads each batch, applies the verdicts of the steps that are already decided, and yields the
    rows that are left as a `FilteredBatch`. Iterate over it only once.
    """

    def __init__(
        self,
        tracker: Tracker,
        number: int,
        partition: Partition,
        columns: Sequence[str] | None,
        steps: Sequence[Step],
        *verdicts: Verdicts | LookUp,
        first: int = 0,
        validated: Collection[str] = (),
    ) -> None:
        """Prepare to read `columns`, or all if None, of the partition with this `number`.

        `verdicts` has an entry for each of the `steps` to apply. `first` is added to the documents'
        numbers. The `validated` columns are known to be UTF-8.
        """
        self.tracker, self.number, self.partition = tracker, number, partition
        self.steps, self._verdicts = steps, verdicts
        self._columns, self._validated = columns, validated
        self._first = first + (number << ROW_BITS)
        self.threads = tracker.threads()
        self.segments: list[Segment] = []  # the files of the rows that have been read

    def __iter__(self) -> Iterator[FilteredBatch]:
        self.tracker.advance(self.number, 0)
        decided = zip(self.steps, self._verdicts, strict=True)
        appliers = [_Applier(step, verdicts, self.threads) for step, verdicts in decided]
        read = 0
        for batch in self.partition.read(self._columns, self._validated):
            path, rows = batch.origin.path, batch.table.num_rows
            filtered = FilteredBatch(batch, self._first + read, batch.table, np.arange(rows))
            if self.segments and (last := self.segments[-1]).path == path:
                self.segments[-1] = last._replace(rows=last.rows + rows)
            else:
                self.segments.append(Segment(path, batch.origin.input, filtered.first, rows))
            with self.expecting_the_same():
                for applier in appliers:
                    filtered = applier.apply(filtered)
            yield filtered
            read += rows
            self.tracker.advance(self.number, min(read / (self.partition.rows + 1), 0.99))
        if not all(applier.saw_the_same for applier in appliers):
            raise self.changed()
        self.tracker.advance(self.number)

    def skip(self) -> None:
        """Report the partition as done to the progress bar, without reading it."""
        self.tracker.advance(self.number)

    @contextmanager
    def expecting_the_same(self) -> Iterator[None]:
        """Turn a kernel's `OtherTextError` into the error that the input changed between passes.

        A kernel may notice that a verdict does not fit its text before the checksum is known.
        """
        try:
            yield
        except OtherTextError:
            raise self.changed() from None

    def changed(self) -> DataError:
        path = self.segments[-1].path if self.segments else ""
        end = f", which ends in {path}," if path else ""
        return DataError(
            f"The input changed between two passes: partition {self.number}{end} gave other "
            "documents. Leave the files alone while the job runs, or persist() a frame whose rows "
            "vary."
        )


class _Applier:
    """Applies one step's verdicts to the batches of one partition, and checksums their texts."""

    def __init__(self, step: Step, verdicts: Verdicts | LookUp, threads: int) -> None:
        self._step, self._verdicts, self._threads = step, verdicts, threads
        self._reader = ChecksumReader(step)
        self._ids = self._names = Ids.of(None)
        if isinstance(verdicts, Verdicts):
            self._rows = verdicts.rows(step.method)
            self._ids, self._names = Ids.of(verdicts.ids), Ids.of(verdicts.names)

    @property
    def saw_the_same(self) -> bool:
        """Whether the documents so far are exactly the ones that the verdicts were made for."""
        verdicts = self._verdicts
        return isinstance(verdicts, LookUp) or self._reader.checksum == verdicts.checksum

    def apply(self, batch: FilteredBatch) -> FilteredBatch:
        step, table = self._step, batch.table
        if isinstance(self._verdicts, LookUp):
            documents = batch.documents(step)
            verdicts = self._verdicts.judge(documents, self._threads)
        else:
            documents, verdicts = self._reader.read(batch)[0], self._rows
        outcome = step.method.apply(documents, verdicts, self._threads)
        applied = AppliedStep(step, table, documents, verdicts, self._ids, self._names, outcome)
        marks = {"keep": outcome.keep, "text": outcome.text} | outcome.marks
        for mark, column in step.added.items():
            values = _survivor_ids(applied) if mark == "survivor" else marks[mark]
            chunked = isinstance(values, pa.ChunkedArray)
            table = table.append_column(column.name, values if chunked else [values])
        if step.edits and outcome.tally.counts.get("documents_edited", True):
            table = step.reader.content.columns[0].put(table, outcome.text)
        batch = batch._replace(table=table, applied=(*batch.applied, applied))
        return batch if step.mark else batch.select(outcome.keep)


def _survivor_ids(applied: AppliedStep) -> pa.ChunkedArray:
    """For each document, the `id_column` value of its match, or its own if it has no match."""
    assert applied.step.id_column
    own, matches = plain(applied.step.id_column.get(applied.table)), applied.matches()
    picks = np.arange(len(own))
    picks[matches.rows] = len(own) + np.arange(len(matches.rows))
    ids = own, applied.ids.find(matches.documents)
    return unite(pa.table({"id": each}) for each in ids)["id"].take(picks)
