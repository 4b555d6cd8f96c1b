"""One pass over one partition, batch by batch, through the steps that are already decided."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager

import numpy as np
from dask.task_spec import Task

from _daskdedup.common.errors import OtherTextError
from daskdedup.engine.graph.builder import nested_arguments
from daskdedup.engine.progress import Tracker
from daskdedup.engine.scan.filtered import AppliedStep, ChecksumReader, FilteredBatch
from daskdedup.engine.scan.marks import marks_of, with_marked_rows
from daskdedup.engine.scan.numbering import Segment
from daskdedup.engine.scan.verdicts import Ids, LookUp, Verdicts
from daskdedup.engine.step import Step
from daskdedup.errors import DataError
from daskdedup.files.batch import Partition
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
        for_output: bool = False,
    ) -> None:
        """Prepare to read `columns`, or all if None, of the partition with this `number`.

        `verdicts` has an entry for each of the `steps` to apply. `first` is added to the documents'
        numbers. The `validated` columns are known to be UTF-8. Only a scan `for_output` yields the
        rows and texts that a step with `mark` would take away.
        """
        self.tracker, self.number, self.partition = tracker, number, partition
        self.steps, self._verdicts = steps, verdicts
        self._columns, self._validated, self._for_output = columns, validated, for_output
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
                input, split = batch.origin.input, batch.origin.split
                self.segments.append(Segment(path, input, filtered.first, rows, split))
            with self.expecting_the_same():
                filtered = self._through(appliers, filtered)
            yield filtered
            read += rows
            self.tracker.advance(self.number, min(read / (self.partition.rows + 1), 0.99))
        if not all(applier.saw_the_same for applier in appliers):
            raise self.changed()
        self.tracker.advance(self.number)

    def _through(self, appliers: list["_Applier"], batch: FilteredBatch) -> FilteredBatch:
        keeps_marked = self._for_output and any(step.mark for step in self.steps)
        for applier in appliers:
            batch = applier.decide(batch)
            if keeps_marked and applier is appliers[-1]:
                return with_marked_rows(batch)
            batch = _carried_out(batch)
        return batch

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


def scan_in(task: Task) -> Task | None:
    """The task within `task` that gives a `Scan`, if it reads the corpus."""
    nested = (each for each in nested_arguments(task) if isinstance(each, Task))
    return next((each for each in nested if each.func is Scan), None)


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

    def decide(self, batch: FilteredBatch) -> FilteredBatch:
        """Add to `batch.applied` what the step does with the batch's rows."""
        step, numbering = self._step, None
        if isinstance(self._verdicts, LookUp):
            documents = batch.documents(step)
            verdicts = self._verdicts.judge(documents, self._threads)
        else:
            documents, verdicts = self._reader.read(batch)[0], self._rows
            numbering = self._verdicts.numbering
        outcome = step.method.apply(documents, verdicts, self._threads)
        applied = AppliedStep(
            step, batch.table, documents, verdicts, self._ids, self._names, outcome, {}
        )
        applied = applied._replace(marks=marks_of(applied, numbering))
        return batch._replace(applied=(*batch.applied, applied))


def _carried_out(batch: FilteredBatch) -> FilteredBatch:
    """The rows that the last of `batch.applied` leaves for the next step, even if it only marks."""
    table, (step, *_, outcome, marks) = batch.table, batch.applied[-1]
    for name, values in marks.items():
        table = table.append_column(name, values)
    if step.cuts and outcome.tally.counts.get("documents_edited", True):
        table = step.reader.content.columns[0].put(table, outcome.text)
    return batch._replace(table=table).select(outcome.keep)
