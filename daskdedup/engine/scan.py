"""One pass over one partition, batch by batch, through the steps that are decided already."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import xxhash
from numpy.typing import NDArray

from _daskdedup.common.errors import OtherTextError
from _daskdedup.hashing.digests import xxh128
from daskdedup.engine.numbering import Segment
from daskdedup.engine.progress import Stage
from daskdedup.engine.step import Step
from daskdedup.engine.values import plain, unite
from daskdedup.engine.verdicts import Checksum, Ids, Table, Verdicts
from daskdedup.errors import DataError
from daskdedup.files.batch import Batch, Partition
from daskdedup.files.tables import select_rows
from daskdedup.methods.documents import ROW_BITS, Documents, DocumentTooLargeError, Rows
from daskdedup.methods.outcome import Outcome
from daskdedup.methods.plans import Lookup
from daskdedup.text.arrow import InvalidTextError


class Applied(NamedTuple):
    """What one step was given of a batch, and what it decided."""

    step: Step
    table: pa.Table
    documents: Documents
    verdicts: Rows  # of these documents at least
    ids: Ids
    names: Ids
    outcome: Outcome


class Remains(NamedTuple):
    """What the steps so far have left of a batch."""

    batch: Batch
    first: int  # the number of the batch's first document
    table: pa.Table
    rows: NDArray[np.intp]  # where its rows are in the batch
    applied: tuple[Applied, ...] = ()

    @property
    def numbers(self) -> Rows:
        return self.rows.astype(np.uint64) + np.uint64(self.first)

    @property
    def rows_in_partition(self) -> NDArray[np.intp]:
        return self.rows + np.intp(self.first % 2**ROW_BITS)

    def select(self, rows: NDArray[np.bool_] | NDArray[np.intp]) -> "Remains":
        return self._replace(table=select_rows(self.table, rows), rows=self.rows[rows])

    def documents(self, step: Step) -> Documents:
        with self.locating_errors():
            documents = step.documents(self.table, self.numbers, self.batch.validated)
        return replace(documents, known_digests=self._digests(step, documents))

    def _digests(self, step: Step, documents: Documents) -> Rows | None:
        """Those that the step before had, if it read the same strings and left them alone."""
        if not self.applied or documents.fields:
            return None
        before = self.applied[-1]
        if before.step.edits or before.step.text.columns != step.text.columns:
            return None
        known, numbers = before.documents.known_digests, before.documents.numbers
        return None if known is None else known[numbers.searchsorted(documents.numbers)]

    @contextmanager
    def locating_errors(self) -> Iterator[None]:
        """Add the file and its row or line to an error about one of these rows."""
        try:
            yield
        except InvalidTextError as error:
            raise DataError(
                f"{self.batch.where(int(self.rows[error.row]))}: invalid UTF-8 at byte "
                f"{error.start}. Repair the text or leave that row out."
            ) from None
        except DocumentTooLargeError as error:
            raise DataError(f"{self.batch.where(int(self.rows[error.row]))}: {error}") from None


class Reader:
    """Turns the batches of a partition into a step's documents, and keeps their checksum."""

    def __init__(self, step: Step) -> None:
        step.check_versions()
        self._step = step
        self._count = 0
        self._digest = xxhash.xxh3_128()

    def read(self, remains: Remains) -> tuple[Documents, Rows]:
        """The documents, and for each a row that digests all that decides its keys."""
        documents = remains.documents(self._step)
        if documents.known_digests is None:
            documents = replace(documents, known_digests=documents.digests())
        parts = [documents.digests(), documents.present]
        if documents.groups is not None:
            parts.append(documents.groups)
        if documents.languages is not None:
            parts.append(xxh128(documents.languages))
        digests = np.column_stack(parts)
        self._count += len(documents)
        self._digest.update(digests.tobytes())
        return documents, digests

    @property
    def checksum(self) -> Checksum:
        return Checksum(self._count, self._digest.intdigest())


class _Decided:
    """Gives a batch's documents, and the verdicts that an earlier pass led to."""

    def __init__(self, step: Step, verdicts: Verdicts) -> None:
        self._reader, self._checksum = Reader(step), verdicts.checksum
        self._rows = verdicts.rows(step.method)
        self.ids, self.names = Ids.of(verdicts.ids), Ids.of(verdicts.names)

    def __call__(self, remains: Remains) -> tuple[Documents, Rows]:
        return self._reader.read(remains)[0], self._rows

    @property
    def saw_the_same(self) -> bool:
        return self._reader.checksum == self._checksum


class _LookedUp:
    """Gives a batch's documents, and judges them now."""

    saw_the_same = True

    def __init__(self, step: Step, table: Table, threads: int) -> None:
        step.check_versions()
        self._step, self._table, self._threads = step, table, threads
        self.ids = self.names = Ids.of(None)

    def __call__(self, remains: Remains) -> tuple[Documents, Rows]:
        documents, method = remains.documents(self._step), self._step.method
        assert isinstance(method, Lookup)
        return documents, method.look_up(documents, self._table.value, self._threads)


class Applier:
    """Carries out a step's verdicts on the batches of a partition."""

    def __init__(self, step: Step, verdicts: Verdicts | Table, threads: int) -> None:
        self._step, self._threads = step, threads
        self._judge = (
            _LookedUp(step, verdicts, threads)
            if isinstance(verdicts, Table)
            else _Decided(step, verdicts)
        )

    def __call__(self, remains: Remains) -> Remains:
        step, table = self._step, remains.table
        documents, verdicts = self._judge(remains)
        outcome = step.method.apply(documents, verdicts, self._threads)
        applied = Applied(
            step, table, documents, verdicts, self._judge.ids, self._judge.names, outcome
        )
        marks = {"keep": outcome.keep, "text": outcome.text} | outcome.marks
        for mark, column in step.added.items():
            values = self._survivors(applied) if mark == "survivor" else marks[mark]
            chunked = isinstance(values, pa.ChunkedArray)
            table = table.append_column(column.name, values if chunked else [values])
        if step.edits and outcome.tally.counts.get("documents_edited", True):
            table = step.text.columns[0].put(table, outcome.text)
        remains = remains._replace(table=table, applied=(*remains.applied, applied))
        return remains if step.method.mark else remains.select(outcome.keep)

    @property
    def saw_the_same(self) -> bool:
        """Whether the documents so far are all those that were judged."""
        return self._judge.saw_the_same

    def _survivors(self, applied: Applied) -> pa.ChunkedArray:
        """The id of each document's match, or else its own."""
        assert self._step.id_column
        own = plain(self._step.id_column.get(applied.table))
        matches = self._step.method.explain(applied.documents, applied.verdicts)
        picks = np.arange(len(own))
        picks[matches.rows] = len(own) + np.arange(len(matches.rows))
        ids = own, applied.ids.find(matches.documents)
        return unite(pa.table({"id": each}) for each in ids)["id"].take(picks)


class Scan:
    """Iterate over it once."""

    def __init__(
        self,
        stage: Stage,
        number: int,
        partition: Partition,
        columns: Sequence[str] | None,
        steps: Sequence[Step],
        *verdicts: Verdicts | Table,
        first: int = 0,
        checked: Collection[str] = (),
    ) -> None:
        self.stage, self.number, self.partition, self.columns = stage, number, partition, columns
        self.steps, self._verdicts, self._first = steps, verdicts, first + (number << ROW_BITS)
        self._checked = checked
        self.threads = stage.threads()
        self.segments: list[Segment] = []  # of what has been read

    def __iter__(self) -> Iterator[Remains]:
        self.stage.advance(self.number, 0)
        decided = zip(self.steps, self._verdicts, strict=True)
        appliers = [Applier(step, verdicts, self.threads) for step, verdicts in decided]
        read = 0
        for batch in self.partition.read(self.columns, self._checked):
            path, rows = batch.origin.path, batch.table.num_rows
            remains = Remains(batch, self._first + read, batch.table, np.arange(rows))
            if self.segments and (last := self.segments[-1]).path == path:
                self.segments[-1] = last._replace(rows=last.rows + rows)
            else:
                self.segments.append(Segment(path, batch.origin.input, remains.first, rows))
            with self.expecting_the_same():
                for applier in appliers:
                    remains = applier(remains)
            yield remains
            read += rows
            self.stage.advance(self.number, min(read / (self.partition.rows + 1), 0.99))
        if not all(applier.saw_the_same for applier in appliers):
            raise self.changed()
        self.stage.advance(self.number)

    @contextmanager
    def expecting_the_same(self) -> Iterator[None]:
        """A kernel may find that a text has changed before the checksum can."""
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
