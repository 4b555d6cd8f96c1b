"""A batch of rows on its way through the steps of a job."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import xxhash
from numpy.typing import NDArray

from _daskdedup.hashing.digests import xxh128
from daskdedup.engine.scan.verdicts import Checksum, Ids
from daskdedup.engine.step import Step
from daskdedup.errors import DataError
from daskdedup.files.batch import Batch
from daskdedup.files.tables import select_rows
from daskdedup.methods.core.documents import ROW_BITS, Documents, RowError, Rows
from daskdedup.methods.core.outcome import Matches, Outcome
from daskdedup.text.arrow import InvalidTextError


class AppliedStep(NamedTuple):
    """The rows of a batch that reached one step, and what the step decided about them."""

    step: Step
    table: pa.Table
    documents: Documents
    verdicts: Rows  # of these documents, and perhaps of others in the partition
    ids: Ids
    names: Ids
    outcome: Outcome
    marks: dict[str, pa.ChunkedArray]  # the columns that the step adds

    def matches(self) -> Matches:
        """The match of each document that has one."""
        if self.outcome.matches:
            return self.outcome.matches
        rows, verdicts = self.documents.judged(self.verdicts)
        rows, firsts = np.unique(rows, return_index=True)
        return Matches(rows, self.step.method.matches(verdicts)[firsts])


class FilteredBatch(NamedTuple):
    """A batch as it was read, and the rows of it that the steps so far have left."""

    batch: Batch
    first: int  # the number of the batch's first document
    table: pa.Table  # the rows that are left, with any edits and marks
    rows: NDArray[np.intp]  # their positions in the batch
    applied: tuple[AppliedStep, ...] = ()

    @property
    def numbers(self) -> Rows:
        return self.rows.astype(np.uint64) + np.uint64(self.first)

    @property
    def rows_in_partition(self) -> NDArray[np.intp]:
        return self.rows + np.intp(self.first % 2**ROW_BITS)

    @property
    def as_read(self) -> "FilteredBatch":
        """The batch with all its rows, before any step."""
        table = self.batch.table
        return FilteredBatch(self.batch, self.first, table, np.arange(len(table)))

    def select(self, rows: NDArray[np.bool_] | NDArray[np.intp]) -> "FilteredBatch":
        return self._replace(table=select_rows(self.table, rows), rows=self.rows[rows])

    def documents(self, step: Step) -> Documents:
        """The rows that are left, as the `Documents` that `step` reads from its columns."""
        with self.locating_errors():
            documents = step.reader.read(self.table, self.numbers, self.batch.validated)
        if documents.languages is not None and (tokenizers := step.method.tokenizers):
            tokenizers.validate_labels(documents.languages.unique().to_pylist())
        return replace(documents, known_digests=self._earlier_digests(step, documents))

    @contextmanager
    def locating_errors(self) -> Iterator[None]:
        """Add the file and the row or line to an error about one of these rows."""
        try:
            yield
        except InvalidTextError as error:
            raise DataError(
                f"{self.batch.where(int(self.rows[error.row]))}: invalid UTF-8 at byte "
                f"{error.start}. Repair the text or leave that row out."
            ) from None
        except RowError as error:
            raise DataError(f"{self.batch.where(int(self.rows[error.row]))}: {error}") from None

    def _earlier_digests(self, step: Step, documents: Documents) -> Rows | None:
        """The hashes of the documents' texts from the step before, or None if they do not apply.

        They apply if that step read the same columns as `step`, and did not edit them.
        """
        if not self.applied or documents.fields:
            return None
        before = self.applied[-1]
        if before.step.cuts or before.step.reader.content.columns != step.reader.content.columns:
            return None
        known, numbers = before.documents.known_digests, before.documents.numbers
        return None if known is None else known[numbers.searchsorted(documents.numbers)]


class ChecksumReader:
    """A reader of one step's documents in one partition, which keeps a checksum of them all."""

    def __init__(self, step: Step) -> None:
        step.require_same_versions()
        self._step = step
        self._count = 0
        self._digest = xxhash.xxh3_128()

    def read(self, batch: FilteredBatch) -> tuple[Documents, Rows]:
        """Return the batch's documents, and for each a hash of its text, group and language.

        Those hashes are one row for each document, and are added to the checksum.
        """
        documents = batch.documents(self._step)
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
